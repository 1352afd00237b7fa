"""`stumpc compare`: the shortening methods side by side."""

import json
from pathlib import Path
from typing import Annotated

import typer

from stumpc.cli.display import print_lines, progress_bar
from stumpc.cli.options import SAMPLES_HELP, Label, MaxExtra, MaxLoss, ModelFile, Positives
from stumpc.formats.outputs import claim, kinds


def compare(
    model: ModelFile,
    samples: Annotated[list[Path], typer.Argument(help=SAMPLES_HELP)],
    test: Annotated[
        list[Path] | None, typer.Option(help="Test on these, and not on half of the samples.")
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(help="One of shorten's, boosting or bounded-loss; repeat for more."),
    ] = None,
    shape: Annotated[
        list[str] | None, typer.Option(help="vector, portable or branches; by default all.")
    ] = None,
    max_loss: MaxLoss = 0.01,
    max_extra: MaxExtra = None,
    positives: Positives = None,
    label: Label = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    html: Annotated[Path | None, typer.Option(help="Also write a page with plots.")] = None,
) -> None:
    """Shorten a model by each method, and measure path, changed decisions, size and time."""
    from stumpc.formats.models import read
    from stumpc.formats.samples import read_bounds, read_samples
    from stumpc.tasks.compare import METHODS, SHAPES
    from stumpc.tasks.compare import compare as run

    claim((html, kinds.PAGE), inputs=[model, samples, test, positives])
    found = read(model)
    seen, unseen = (read_samples(paths, found.input, label) for paths in (samples, test))
    bounds = read_bounds(seen, positives, found.input, label, max_loss, max_extra)
    with progress_bar() as report:
        comparison = run(
            found, seen.values, (unseen if test else seen).labels, test=unseen.values,
            methods=method or METHODS, shapes=shape or SHAPES, report=report, **bounds,
        )  # fmt: skip
    print_lines(json.dumps(comparison.as_dict()) if as_json else comparison)
    if html:
        comparison.write_html(html)
