"""Arguments and options that several commands take."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from stumpc.errors import Error

ModelFile = Annotated[Path, typer.Argument(help="Any model file that stumpc reads, or: face")]
SAMPLES_HELP = "CSV, .npz, .npy or .vec files, or images and folders of them."
SCALE_HELP = "The step between sizes; by default the model's."
MaxLoss = Annotated[
    float | None, typer.Option(help="The share of acceptances, or of each class, that may be lost.")
]
MaxExtra = Annotated[
    float | None, typer.Option(help="The share of rejected rows or patches that may be accepted.")
]
MaxChanged = Annotated[
    float | None,
    typer.Option(help="The share of table rows whose label may change, such as 0.002."),
]
Positives = Annotated[
    list[Path] | None, typer.Option(help="The rows or patches that --max-loss is about.")
]
Groups = Annotated[
    str | None,
    typer.Option(help="The heading or number of a CSV's column of groups, such as a customer."),
]
Label = Annotated[str | None, typer.Option(help="The heading or number of a CSV's label column.")]


def panel(title: str) -> Any:
    """Gives a maker of options, from their help and names, that `--help` shows under a title."""
    return lambda help, *names: typer.Option(*names, help=help, rich_help_panel=title)


def size(text: str | None, option: str) -> tuple[int, int] | None:
    """The width and height in an option's value."""
    if text is None:
        return None
    if not (sides := re.fullmatch(r"\s*(\d{1,9})(?:\s*[xX\u00d7, ]\s*(\d{1,9}))?\s*", text)):
        raise Error(f"{option} must be WIDTHxHEIGHT or one side, such as 32x24 or 24, not {text!r}")
    return int(sides[1]), int(sides[2] or sides[1])
