"""`stumpc export`: write a model as standalone C."""

from pathlib import Path
from typing import Annotated

import typer

from stumpc.compiler import pipeline


def export(
    model: Annotated[str, typer.Argument(help="Any model file that stumpc reads.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")],
    name: Annotated[str | None, typer.Option(help="The prefix of every file and symbol.")] = None,
    shape: Annotated[str, typer.Option(help=", ".join(pipeline.SHAPES) + ".")] = "auto",
) -> None:
    """Write NAME.c, NAME.h and NAME_example.c."""
    for path in pipeline.export(model, output, name=name, shape=shape):
        typer.echo(path)
