"""`stumpc evaluate`: measure detectors on annotated images."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stumpc.cli.display import print_lines, print_table, progress_bar
from stumpc.cli.options import SCALE_HELP
from stumpc.errors import Error

if TYPE_CHECKING:
    from stumpc.data.metrics import Evaluation

_FALSE_POSITIVES = (10, 50, 100)
_WIDEST_MATRIX = 6  # classes; with more, the commonest confusions are listed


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
    confidence: Annotated[
        float | None,
        typer.Option(help="From 0 to 1: the threshold for precision, recall and mistakes."),
    ] = None,
    scale_factor: Annotated[float | None, typer.Option(help=SCALE_HELP)] = None,
    min_neighbors: Annotated[
        int, typer.Option(help="A box needs more votes than this. Low gives the whole curve.")
    ] = 1,
    threads: Annotated[int | None, typer.Option(help="By default every usable core.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the curves to a PNG, SVG or PDF.")] = None,
    mistakes: Annotated[
        Path | None, typer.Option(help="Draw the worst mistakes of every class to a PNG or JPEG.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the whole curves as JSON.")
    ] = False,
) -> None:
    """Measure mAP, precision and recall on annotated images."""
    from stumpc.compiler.pipeline import as_detector
    from stumpc.tasks.evaluate import evaluate as measure
    from stumpc.tasks.held_out import held_out_samples

    if plot:
        from stumpc.tasks import curves  # Matplotlib is slow to import

        curves.claim_plot(plot, inputs=[models, boxes])
    if mistakes and len(models) > 1:
        raise Error("a sheet of mistakes is of one model; name just one")
    detectors = {str(path): as_detector(path) for path in models}
    samples = held_out_samples(images or boxes, images and boxes, split, unlisted)
    with progress_bar() as report:
        results = {
            name: measure(
                detector,
                samples,
                iou=iou,
                rank_by=rank_by,
                label=label,
                report=report,
                mistakes=mistakes,
                confidence=confidence,
                min_neighbors=min_neighbors,
                scale_factor=scale_factor,
                threads=threads,
            )
            for name, detector in detectors.items()
        }
    lines = {}
    for name, result in results.items():
        lines[name] = result
        lines |= {f"{name}: {kind}": own for kind, own in result.classes.items()}
    if as_json:
        print_lines(json.dumps({name: result.as_dict() for name, result in results.items()}))
    else:
        _print_figures(lines)
        for name, result in results.items():
            _print_confusion(name, result)
            for caveat in result.caveats:
                print_lines(f"{name}: {caveat}")
    if plot:
        curves.plot_curves(lines, plot)


def _print_figures(results: dict[str, "Evaluation"]) -> None:
    curves, means = [], []
    for name, result in results.items():
        recalls = (f"{result.recall_at(count):.1%}" for count in _FALSE_POSITIVES)
        curves.append(
            (name, *recalls, f"{result.equal_point:.1%}", f"{result.average_precision:.3f}")
        )
        maps = f"{result.map50:.3f}", f"{result.map50_95:.3f}"
        shipped = f"{result.shipped_precision:.1%}", f"{result.shipped_recall:.1%}"
        means.append((name, f"{result.objects:,}", *maps, *shipped))
    headings = (f"recall at {count} false" for count in _FALSE_POSITIVES)
    print_table(("model", *headings, "recall = precision", "AP"), curves)
    print_lines("")
    print_table(("model", "objects", "mAP50", "mAP50-95", "precision", "recall"), means)


def _print_confusion(model: str, result: "Evaluation") -> None:
    names, counts = result.names, result.confusion.tolist()
    if len(names) > _WIDEST_MATRIX:
        pairs = [
            (counts[row][column], f"{true} taken for {found}")
            for row, true in enumerate(names)
            for column, found in enumerate(names)
            if row != column and counts[row][column]
        ]
        commonest = ", ".join(
            f"{pair} ({count})" for count, pair in sorted(pairs, reverse=True)[:10]
        )
        print_lines(f"\n{model}: confusions: {commonest or 'none'}; --json has the whole matrix")
    elif len(names) > 1:
        print_lines(f"\n{model}: true classes down, and found classes across")
        rows = ((name, *row) for name, row in zip([*names, "background"], counts, strict=True))
        print_table(("", *names, "missed"), rows)
