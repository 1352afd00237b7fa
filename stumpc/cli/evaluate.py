"""`stumpc evaluate`: measure detectors on annotated images."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from stumpc.cli.display import print_lines, print_table, progress_bar
from stumpc.cli.options import SCALE_HELP

_FALSE_POSITIVES = (10, 50, 100)


def evaluate(
    models: Annotated[list[Path], typer.Argument(help="Model files, saved libraries, or: face")],
    boxes: Annotated[
        Path,
        typer.Option(
            "--boxes", "--data", help="A data set's folder, or annotations in any known format."
        ),
    ],
    images: Annotated[
        Path | None, typer.Option(help="The folder of test images, if it is elsewhere.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="By default test, or else val, if there are splits.")
    ] = None,
    unlisted: Annotated[
        Literal["empty", "skip"] | None,
        typer.Option(help="What to make of images that the annotations do not name."),
    ] = None,
    label: Annotated[str | None, typer.Option(help="The class, if there are several.")] = None,
    iou: Annotated[float, typer.Option(help="The overlap that counts as a match.")] = 0.5,
    rank_by: Annotated[
        Literal["scores", "neighbors"], typer.Option(help="What orders the detections.")
    ] = "scores",
    scale_factor: Annotated[float | None, typer.Option(help=SCALE_HELP)] = None,
    min_neighbors: Annotated[
        int, typer.Option(help="A box needs more votes than this. Low gives the whole curve.")
    ] = 1,
    threads: Annotated[int | None, typer.Option(help="By default every usable core.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the curves to a PNG, SVG or PDF.")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the whole curves as JSON.")
    ] = False,
) -> None:
    """Measure recall against false positives, and average precision, on annotated images."""
    from stumpc.compiler.pipeline import as_detector
    from stumpc.tasks.evaluate import evaluate as measure
    from stumpc.tasks.held_out import held_out_samples

    if plot:
        from stumpc.tasks import curves  # Matplotlib is slow to import

        curves.claim_plot(plot, inputs=[models, boxes])
    detectors = {str(path): as_detector(path) for path in models}
    samples = held_out_samples(images or boxes, images and boxes, split, unlisted)
    with progress_bar() as report:
        results = {
            name: measure(
                detector, samples, iou=iou, rank_by=rank_by, label=label, report=report,
                min_neighbors=min_neighbors, scale_factor=scale_factor, threads=threads,
            )
            for name, detector in detectors.items()
        }  # fmt: skip
    lines = {}
    for name, result in results.items():
        lines[name] = result
        lines |= {f"{name}: {kind}": own for kind, own in result.classes.items()}
    if as_json:
        print_lines(json.dumps({name: result.as_dict() for name, result in results.items()}))
    else:
        rows = [
            (
                name,
                *(f"{result.recall_at(count):.1%}" for count in _FALSE_POSITIVES),
                f"{result.equal_point:.1%}",
                f"{result.average_precision:.3f}",
            )
            for name, result in lines.items()
        ]
        headings = (f"recall at {count} false" for count in _FALSE_POSITIVES)
        print_table(("model", *headings, "recall = precision", "AP"), rows)
    if plot:
        curves.plot_curves(lines, plot)
