"""The kinds of output that are pictures or videos. Each carries a mark in its metadata."""

from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from stumpc.formats.files import PathLike, replacing
from stumpc.formats.outputs.rule import Kind

COPY_MARK, MASK_MARK, OVERLAY_MARK = "stumpc annotated copy", "stumpc mask", "stumpc overlay"
PLOT_MARK, VIDEO_MARK, BLUR_MARK = "stumpc plot", "stumpc annotated video", "stumpc blurred copy"
_END_BYTES = 1 << 16
_SOFTWARE = 0x0131  # an EXIF tag, which editors drop or overwrite


def save_picture(picture: Image.Image, path: PathLike, mark: str) -> None:
    exif: Any = Image.Exif()
    exif[_SOFTWARE] = mark
    with replacing(path) as scratch:
        picture.save(scratch, exif=exif, quality=90, compress_level=1)
        if scratch.suffix.lower() == ".bmp":  # it has no metadata, and readers stop at its pixels
            with scratch.open("ab") as file:
                file.write(mark.encode())


def marked(name: str, mark: str) -> Kind:
    return Kind(name, partial(_has_mark, mark))


def _has_mark(mark: str, path: Path) -> bool:
    """Every format keeps its metadata near one end of the file."""
    with path.open("rb") as file:
        start = file.read(_END_BYTES)
        file.seek(max(path.stat().st_size - _END_BYTES, 0))
        return mark.encode() in start + file.read()


COPY, VIDEO = marked("an annotated copy", COPY_MARK), marked("an annotated video", VIDEO_MARK)
MASK, OVERLAY = marked("a mask", MASK_MARK), marked("an overlay", OVERLAY_MARK)
BLURRED, PLOT = marked("a blurred copy", BLUR_MARK), marked("a plot", PLOT_MARK)
