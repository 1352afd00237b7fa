"""`stumpc export`: write a model as standalone C, or as a built library."""

from pathlib import Path
from typing import Annotated

import typer

from stumpc.cli.display import messages, print_lines
from stumpc.cli.options import Label, ModelFile, size
from stumpc.compiler import pipeline
from stumpc.errors import Error
from stumpc.model import Columns, Model


def export(
    model: ModelFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")],
    name: Annotated[
        str | None,
        typer.Option(help="The prefix of every file and symbol; by default the model's name."),
    ] = None,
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
    label: Label = None,
) -> None:
    """Write a model as standalone C: NAME.c, NAME.h and NAME_example.c."""
    from stumpc.formats.models import read

    if check and shape != "integer":
        raise Error("--check is for --shape integer; the other shapes change no decision")
    if cc and not footprint:
        raise Error("--cc is used only with --footprint; CC names the compiler of a library")
    frame, source = size(footprint, "--footprint"), read(model)
    if library or target:
        print_lines(pipeline.export_library(source, output, name=name, shape=shape, target=target))
    print_lines(*pipeline.export(source, output, name=name, shape=shape))
    if frame:
        _show_footprint(source, frame, shape, cc)
    if check and isinstance(source.input, Columns):
        _show_row_changes(source, source.input, check, label)
    elif check:
        _show_changes(source, check)
    elif shape == "integer":
        messages.print("Integers may change a few decisions; --check SAMPLES counts them.")


def _show_footprint(model: Model, frame: tuple[int, int], shape: str, cc: str | None) -> None:
    from stumpc.compiler.footprint import footprint

    needs = footprint(model, frame, shape=shape, compiler=cc)
    print_lines(f"With {needs.compiler} -Os, for a {frame[0]}x{frame[1]} frame:")
    print_lines(f"  flash     {needs.flash:>9,} bytes")
    print_lines(f"  workspace {needs.workspace:>9,} bytes")
    print_lines(f"  stack     {needs.stack:>9,} bytes at most")


def _show_changes(model: Model, images: list[Path]) -> None:
    from stumpc.compiler.changes import integer_changes
    from stumpc.formats.images import find_images

    changes = integer_changes(model, find_images(images))
    print_lines(f"Integers beside floating point, on {changes.scanned:,} windows:")
    for what, tally in ("accepted windows", changes.windows), ("objects", changes.objects):
        print_lines(f"  {tally.exact:,} {what}: {tally.lost:,} lost, {tally.gained:,} gained")


def _show_row_changes(model: Model, columns: Columns, files: list[Path], label: str | None) -> None:
    import numpy as np

    from stumpc.compiler.changes import integer_answers, integer_row_changes
    from stumpc.formats.tables.rows import read_rows

    rows = np.concatenate([read_rows(file, columns, label) for file in files])
    print_lines(f"Integers beside floating point, on {len(rows):,} rows:")
    if len(model.head.labels) == 2:
        tally = integer_row_changes(model, rows)
        print_lines(
            f"  {tally.exact:,} accepted rows: {tally.lost:,} lost, {tally.gained:,} gained"
        )
        return
    rounded = integer_answers(model, rows)
    exact = pipeline.compile(model).predict(rows).reshape(rounded.shape)
    if model.head.labels:
        print_lines(f"  labels that change: {np.count_nonzero(rounded != exact):,}")
    else:
        print_lines(f"  the largest change of a value: {abs(rounded - exact).max(initial=0):.3g}")
