"""`stumpc shorten`: write a model that decides in fewer tests."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from stumpc.cli.display import print_lines, progress_bar
from stumpc.cli.options import (
    SAMPLES_HELP,
    Groups,
    Label,
    MaxChanged,
    MaxExtra,
    MaxLoss,
    ModelFile,
    Positives,
)
from stumpc.errors import Error
from stumpc.formats.outputs import claim, kinds
from stumpc.model import Columns


def shorten(
    model: ModelFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="The .json file to write.")],
    samples: Annotated[list[Path] | None, typer.Argument(help=SAMPLES_HELP)] = None,
    method: Annotated[
        Literal["exact", "fast-exit", "region", "extended-region", "two-stage", "two-fast-exits"],
        typer.Option(help="The first two change no decision."),
    ] = "exact",
    max_loss: MaxLoss = None,
    max_extra: MaxExtra = None,
    max_changed: MaxChanged = None,
    positives: Positives = None,
    label: Label = None,
    groups: Groups = None,
    max_nodes: Annotated[int, typer.Option(help="The most nodes in the super trees.")] = 1000,
    dot: Annotated[Path | None, typer.Option(help="Also write the tree for Graphviz.")] = None,
) -> None:
    """Shorten a model's mean path, on unlabelled samples. By default no decision changes."""
    from stumpc.formats.files import write_atomically
    from stumpc.formats.images import SUFFIXES
    from stumpc.formats.models import read, write
    from stumpc.formats.samples import read_bounds, read_samples
    from stumpc.optimiser.graphs import to_dot, to_networkx
    from stumpc.optimiser.shorten import shorten as run
    from stumpc.optimiser.verdict import LABELS_ONLY, NOTHING_PAYS, caution, promise
    from stumpc.tasks.compare.samples import mean_paths

    if output.suffix.lower() != ".json":
        raise Error(f"{output}: only a .json file can hold a shortened model")
    if dot and dot.suffix.lower() in (*SUFFIXES, ".svg", ".pdf", ".ps", ".eps", ".html"):
        raise Error(
            f"{dot}: --dot writes Graphviz text; name it tree.dot, and draw it with "
            f"`dot -T{dot.suffix[1:].lower()} -O tree.dot`"
        )
    claim((output, kinds.MODEL), (dot, kinds.GRAPH), inputs=[model, samples, positives])
    original = read(model)
    loaded, known = (read_samples(p, original.input, label, groups) for p in (samples, positives))
    bounds = read_bounds(loaded, known, max_loss, max_extra, max_changed)
    with progress_bar() as report:
        short = run(
            original, loaded.values, method=method, max_nodes=max_nodes, report=report, **bounds
        )
    write(short, output)
    if dot:
        write_atomically(dot, to_dot(to_networkx(short)))
    lines = [f"Wrote {output}."]
    if samples:
        before, after = mean_paths((original, short), loaded.values)
        lines.append(f"The mean path on the samples went from {before:.2f} to {after:.2f} tests.")
    if isinstance(short.input, Columns) and caution(short) != NOTHING_PAYS:
        lines.append(LABELS_ONLY)
    print_lines(*lines, *promise(short))
