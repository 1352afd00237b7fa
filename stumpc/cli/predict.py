"""`stumpc predict`: answer for the rows of a CSV file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stumpc.cli.display import messages, print_lines
from stumpc.cli.options import Label
from stumpc.errors import Error
from stumpc.model import PixelPatch

if TYPE_CHECKING:
    from stumpc.runtime.detector import Detector


def predict(
    model: Annotated[Path, typer.Argument(help="A model of table columns, or its library.")],
    samples: Annotated[Path, typer.Argument(help="A CSV file with one sample in each row.")],
    label: Label = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(help="The heading or number of a column to copy beside the answers."),
    ] = None,
    header: Annotated[
        bool | None, typer.Option(help="Whether the file has a header, where that is unclear.")
    ] = None,
) -> None:
    """Print the label and probabilities, or the value, for each row of a CSV file, as CSV."""
    from stumpc.compiler.pipeline import as_detector
    from stumpc.formats.files import naming
    from stumpc.formats.parsing import brief
    from stumpc.formats.tables.answers import as_csv, as_text
    from stumpc.formats.tables.rows import rows_of, table_for
    from stumpc.model import Columns

    detector = as_detector(model)
    if not isinstance(detector.input, Columns):
        command = "segment" if isinstance(detector.input, PixelPatch) else "detect"
        raise Error(f"{model}: this model takes images, not table rows; use `stumpc {command}`")
    table, keep = table_for(samples, detector.input, header, keep_empty=True), keep or []
    with naming(samples):
        rows = rows_of(table, detector.input, [*keep, label] if label else keep)
        places = {table.place(name): name for name in keep}
    kept = [
        (table.header[place] or name if table.header else name, table.verbatim(place))
        for place, name in places.items()
    ]
    words, numbers = _answers(detector, rows)
    if {name for name, _ in kept} & {name for name, _ in (*words, *numbers)}:
        words = [(f"predicted_{name}", cells) for name, cells in words]
        numbers = [(f"predicted_{name}", values) for name, values in numbers]
    for lines in as_csv([*kept, *words], numbers):
        print_lines(lines)
    for name, cells in (*kept, *words):
        if marked := sorted(cell for cell in set(cells) if as_text(cell) != cell):
            messages.print(
                f"column {brief(repr(name))}: a spreadsheet would run {brief(repr(marked[0]))}, "
                f"so such cells now begin with an apostrophe ({len(marked):,} different ones)"
            )
    if table.empty_at_end:
        messages.print(f"{samples}: empty rows below the last sample: {table.empty_at_end:,}")


def _answers(
    detector: "Detector", rows: object
) -> tuple[list[tuple[str, list[Any]]], list[tuple[str, Any]]]:
    """The columns of words and those of numbers, each with its heading."""
    classes = detector.head.labels
    if not classes:
        values = detector.predict(rows)
        if values.ndim == 1:
            return [], [("value", values)]
        return [], [(f"value_{number}", own) for number, own in enumerate(values.T, 1)]
    if len(classes) == 2:
        labels, chances, scores = detector.answers(rows)
        return [("label", labels.tolist())], [("probability", chances[:, 1]), ("score", scores)]
    headings = [f"probability_{label}" for label in classes]
    each = list(zip(headings, detector.predict_proba(rows).T, strict=True))
    return [("label", detector.predict(rows).tolist())], each
