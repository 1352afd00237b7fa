"""`stumpc predict`: classify the rows of a CSV file."""

import csv
import io
from pathlib import Path
from typing import Annotated

import typer

from stumpc.cli.display import print_lines
from stumpc.cli.options import Label
from stumpc.errors import Error


def predict(
    model: Annotated[Path, typer.Argument(help="A model of table columns, or its library.")],
    samples: Annotated[Path, typer.Argument(help="A CSV file with one sample in each row.")],
    label: Label = None,
) -> None:
    """Classify the rows of a CSV file. Prints label, probability and score as CSV."""
    from stumpc.compiler.pipeline import as_detector
    from stumpc.formats.tables import as_cell, read_rows
    from stumpc.model import Columns

    detector = as_detector(model)
    if not isinstance(detector.input, Columns):
        command = "segment" if detector.input.colour else "detect"
        raise Error(f"{model}: this model takes images, not table rows; use `stumpc {command}`")
    rows = read_rows(samples, detector.input, label)
    labels = map(as_cell, detector.predict(rows).tolist())
    chances, scores = detector.predict_proba(rows)[:, 1], detector.decision_function(rows)
    text = io.StringIO()  # an unbuffered output would take a system call for each row
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(("label", "probability", "score"))
    writer.writerows(zip(labels, chances.tolist(), scores.tolist(), strict=True))
    print_lines(text.getvalue().removesuffix("\n"))
