"""`stumpc predict`: classify the rows of a CSV file."""

from pathlib import Path
from typing import Annotated

import typer

from stumpc.cli.display import messages, print_lines
from stumpc.cli.options import Label
from stumpc.errors import Error
from stumpc.model import PixelPatch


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
    """Classify the rows of a CSV file. Prints label, probability and score as CSV, row for row."""
    from stumpc.compiler.pipeline import as_detector
    from stumpc.formats.files import naming
    from stumpc.formats.tables.answers import as_csv
    from stumpc.formats.tables.rows import rows_of, table_for
    from stumpc.model import Columns

    detector = as_detector(model)
    if not isinstance(detector.input, Columns):
        command = "segment" if isinstance(detector.input, PixelPatch) else "detect"
        raise Error(f"{model}: this model takes images, not table rows; use `stumpc {command}`")
    table, keep = table_for(samples, detector.input, header, keep_empty=True), keep or []
    with naming(samples):
        rows = rows_of(table, detector.input, [*keep, label] if label else keep)
        kept = [(name, table.column(table.place(name))) for name in keep]
    labels, chances, scores = detector.answers(rows)
    numbers = {"probability": chances[:, 1], "score": scores}
    for lines in as_csv([*kept, ("label", labels.tolist())], numbers):
        print_lines(lines)
    if table.empty_at_end:
        messages.print(f"{samples}: empty rows below the last sample: {table.empty_at_end:,}")
