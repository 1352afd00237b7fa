"""`stumpc detect`: find objects in images."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer

from stumpc.cli.display import messages, print_table
from stumpc.errors import Error

_LIBRARIES = (".so", ".dll", ".dylib")


def detect(
    model: Annotated[Path, typer.Argument(help="A model file, 'face', or a saved library.")],
    images: Annotated[list[Path], typer.Argument(help="Image files and folders.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
    draw: Annotated[Path | None, typer.Option(help="A folder for annotated copies.")] = None,
    scale_factor: Annotated[float | None, typer.Option(help="By default the model's own.")] = None,
    min_neighbors: Annotated[int | None, typer.Option(help="0 gives every hit.")] = None,
    min_size: Annotated[str | None, typer.Option(help="The smallest box: 30 or 30x40.")] = None,
    max_size: Annotated[str | None, typer.Option(help="The largest box.")] = None,
    threads: Annotated[int | None, typer.Option(help="By default every usable core.")] = None,
) -> None:
    """Find objects in images."""
    from stumpc.compiler.pipeline import compile
    from stumpc.formats.images import find_images, pixels
    from stumpc.runtime.detector import load
    from stumpc.tasks.batch.copies import place_copies, save_copy

    least, most = _size(min_size, "--min-size"), _size(max_size, "--max-size")
    files = find_images(images)
    detector = load(model) if model.suffix.lower() in _LIBRARIES else compile(model)
    copies = place_copies(files, draw) if draw else []
    rows, failed = [], False
    for index, file in enumerate(files):
        try:
            image = pixels(file)
        except Error as error:
            messages.print(f"stumpc: {error}", soft_wrap=True)
            failed = True
            continue
        found = detector.detect(
            image, scale_factor, min_neighbors, min_size=least, max_size=most, threads=threads
        )
        boxes, scores = found.boxes.tolist(), found.scores.tolist()
        if as_json:
            print(json.dumps({"image": str(file), "boxes": boxes, "scores": scores}))
        rows += [(file, *box, f"{score:.2f}") for box, score in zip(boxes, scores, strict=True)]
        if copies:
            save_copy(image, found.boxes, copies[index])
    if not as_json:
        print_table(("image", "x", "y", "width", "height", "score"), rows)
    if failed:
        raise typer.Exit(1)


def _size(text: str | None, option: str) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"\s*(\d{1,9})(?:\s*[xX\u00d7, ]\s*(\d{1,9}))?\s*", text)):
        raise Error(f"{option} must be a side or WIDTHxHEIGHT, such as 30 or 30x40, not {text!r}")
    return int(sides[1]), int(sides[2] or sides[1])
