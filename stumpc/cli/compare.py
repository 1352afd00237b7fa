"""`stumpc compare`: the ways to ship a model side by side, and which to choose."""

import json
from pathlib import Path
from typing import Annotated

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
from stumpc.formats.outputs import claim, kinds


def compare(
    model: ModelFile,
    samples: Annotated[list[Path], typer.Argument(help=SAMPLES_HELP)],
    test: Annotated[
        list[Path] | None, typer.Option(help="Test on these, and not on half of the samples.")
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(help="One of shorten's, boosting, bounded-loss or coarser-scan; repeat it."),
    ] = None,
    shape: Annotated[
        list[str] | None,
        typer.Option(help="vector, portable, branches, small or integer; repeat it."),
    ] = None,
    max_loss: MaxLoss = None,
    max_extra: MaxExtra = None,
    max_changed: MaxChanged = None,
    positives: Positives = None,
    label: Label = None,
    groups: Groups = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    html: Annotated[Path | None, typer.Option(help="Also write a page with plots.")] = None,
) -> None:
    """Measure the time, changed answers and size of each way to ship a model, and recommend one.

    The bound is --max-loss 0.01, unless you give it or --max-changed.
    """
    from stumpc.formats.models import read
    from stumpc.formats.samples import read_bounds, read_samples
    from stumpc.tasks.compare import compare as run
    from stumpc.tasks.compare.advice import Sources

    claim((html, kinds.PAGE), inputs=[model, samples, test, positives])
    found = read(model)
    seen, unseen, known = (
        read_samples(paths, found.input, label, groups) for paths in (samples, test, positives)
    )
    loss = "auto" if max_loss is None else max_loss
    bounds = read_bounds(seen, known, loss, max_extra, max_changed)
    options = [word for path in positives or () for word in ("--positives", str(path))]
    options += ["--label", label] if label else []
    options += ["--groups", groups] if groups else []
    sources = Sources(str(model), list(map(str, samples)), options)
    with progress_bar(even_piped=True) as report:
        comparison = run(
            found,
            seen.values,
            (unseen if test else seen).labels,
            test=unseen.values,
            test_groups=unseen.groups,
            methods=method or None,
            shapes=shape or None,
            sources=sources,
            report=report,
            **bounds,
        )
    print_lines(json.dumps(comparison.as_dict()) if as_json else comparison)
    if html:
        comparison.write_html(html)
