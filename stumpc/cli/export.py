"""`stumpc export`: write a model as standalone C, or as a built library."""

import re
from pathlib import Path
from typing import Annotated

import typer

from stumpc.compiler import pipeline
from stumpc.errors import Error
from stumpc.model import Columns, Model


def export(
    model: Annotated[str, typer.Argument(help="Any model file that stumpc reads.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")],
    name: Annotated[str | None, typer.Option(help="The prefix of every file and symbol.")] = None,
    shape: Annotated[str, typer.Option(help=", ".join(pipeline.EXPORT_SHAPES) + ".")] = "auto",
    library: Annotated[
        bool, typer.Option("--library", help="Also build a library for stumpc.load.")
    ] = False,
    target: Annotated[
        str | None, typer.Option(help="Build that library with Zig, as for aarch64-linux-gnu.")
    ] = None,
    footprint: Annotated[
        str | None, typer.Option(help="Report flash, workspace and stack for a frame: 320x240.")
    ] = None,
    cc: Annotated[
        str | None, typer.Option(help="The compiler and CPU flags that --footprint builds with.")
    ] = None,
    check: Annotated[
        list[Path] | None,
        typer.Option(help="Images or CSV rows on which to count what --shape integer changes."),
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="The heading or number of a CSV column to leave out.")
    ] = None,
) -> None:
    """Write NAME.c, NAME.h and NAME_example.c."""
    from stumpc.formats.models import read

    if check and shape != "integer":
        raise Error("--check is for --shape integer; the other shapes change no decision")
    if cc and not footprint:
        raise Error("--cc is used only with --footprint; CC names the compiler of a library")
    frame, source = _frame(footprint) if footprint else None, read(model)
    if library or target:
        typer.echo(pipeline.export_library(source, output, name=name, shape=shape, target=target))
    for path in pipeline.export(source, output, name=name, shape=shape):
        typer.echo(path)
    if frame:
        _show_footprint(source, frame, shape, cc)
    if check and isinstance(source.input, Columns):
        _show_row_changes(source, source.input, check, label)
    elif check:
        _show_changes(source, check)
    elif shape == "integer":
        typer.echo("Integers may change a few decisions; --check SAMPLES counts them.", err=True)


def _frame(text: str) -> tuple[int, int]:
    if sides := re.fullmatch(r"\s*(\d{1,9})\s*[xX]\s*(\d{1,9})\s*", text):
        return int(sides[1]), int(sides[2])
    raise Error(f"--footprint takes a frame size such as 320x240, not {text!r}")


def _show_footprint(model: Model, frame: tuple[int, int], shape: str, cc: str | None) -> None:
    from stumpc.compiler.footprint import footprint

    needs = footprint(model, frame, shape=shape, compiler=cc)
    typer.echo(f"With {needs.compiler} -Os, for a {frame[0]}x{frame[1]} frame:")
    typer.echo(f"  flash     {needs.flash:>9,} bytes")
    typer.echo(f"  workspace {needs.workspace:>9,} bytes")
    typer.echo(f"  stack     {needs.stack:>9,} bytes at most")


def _show_changes(model: Model, images: list[Path]) -> None:
    from stumpc.compiler.changes import integer_changes
    from stumpc.formats.images import find_images

    changes = integer_changes(model, find_images(images))
    typer.echo(f"Integers beside floating point, on {changes.scanned:,} windows:")
    for what, tally in ("accepted windows", changes.windows), ("objects", changes.objects):
        typer.echo(f"  {tally.exact:,} {what}: {tally.lost:,} lost, {tally.gained:,} gained")


def _show_row_changes(model: Model, columns: Columns, files: list[Path], label: str | None) -> None:
    import numpy as np

    from stumpc.compiler.changes import integer_row_changes
    from stumpc.formats.tables import read_rows

    rows = np.concatenate([read_rows(file, columns, label) for file in files])
    tally = integer_row_changes(model, rows)
    typer.echo(f"Integers beside floating point, on {len(rows):,} rows:")
    typer.echo(f"  {tally.exact:,} accepted rows: {tally.lost:,} lost, {tally.gained:,} gained")
