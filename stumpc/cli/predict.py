"""`stumpc predict`: classify the rows of a CSV file."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from stumpc.cli.display import printing
from stumpc.cli.options import Label
from stumpc.errors import Error


def predict(
    model: Annotated[Path, typer.Argument(help="A model of table columns.")],
    samples: Annotated[Path, typer.Argument(help="A CSV file with one sample in each row.")],
    label: Label = None,
) -> None:
    """Classify the rows of a CSV file. Prints label, probability and score as CSV."""
    from stumpc.compiler.pipeline import compile
    from stumpc.formats.models import read
    from stumpc.formats.tables import as_cell, read_rows
    from stumpc.model import Columns

    found = read(model)
    if not isinstance(found.input, Columns):
        command = "segment" if found.input.colour else "detect"
        raise Error(f"{model}: this model takes images, not table rows; use `stumpc {command}`")
    rows = read_rows(samples, found.input, label)
    detector = compile(found)
    labels = map(as_cell, detector.predict(rows).tolist())
    chances, scores = detector.predict_proba(rows)[:, 1], detector.decision_function(rows)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    with printing():
        writer.writerow(("label", "probability", "score"))
        writer.writerows(zip(labels, chances.tolist(), scores.tolist(), strict=True))
