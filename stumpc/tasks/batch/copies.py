"""Where annotated copies go: apart from each other, and never onto an input."""

import os
from collections.abc import Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from stumpc.errors import Error
from stumpc.formats.files import naming, replacing
from stumpc.formats.images import Pixels

_KEPT_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def place_copies(images: Sequence[Path], folder: Path) -> list[Path]:
    """Each copy keeps its image's path below the folder that all the images share."""
    whole = [os.path.abspath(image) for image in images]  # noqa: PTH100 (links keep their names)
    root = os.path.commonpath([Path(image).parent for image in whole])
    copies = [folder / os.path.relpath(image, root) for image in whole]
    copies = [c if c.suffix.lower() in _KEPT_SUFFIXES else Path(f"{c}.png") for c in copies]
    inputs = {image.resolve() for image in images}
    for copy in copies:
        if copy.resolve() in inputs:
            raise Error(f"{copy}: a copy would overwrite this input; draw into another folder")
    with naming(folder):
        folder.mkdir(parents=True, exist_ok=True)
    return copies


def save_copy(image: Pixels, boxes: ArrayLike, path: Path) -> None:
    from stumpc.tasks.drawing import draw_boxes

    with replacing(path) as scratch:
        draw_boxes(image, boxes).save(scratch, quality=90)
