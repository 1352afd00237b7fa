"""The kinds of output that are pictures or videos. Each carries a mark in its metadata."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image

from stumpc.formats.files import PathLike, replacing
from stumpc.formats.images import ImageLike
from stumpc.formats.outputs import unmarked
from stumpc.formats.outputs.rule import Kind

COPY_MARK, MASK_MARK, OVERLAY_MARK = "stumpc annotated copy", "stumpc mask", "stumpc overlay"
PLOT_MARK, VIDEO_MARK = "stumpc plot", "stumpc annotated video"
BLUR_MARK = "stumpc blurred copy"
_END_BYTES = 1 << 16
_SOFTWARE = 0x0131  # an EXIF tag, which editors drop or overwrite


def save_picture(picture: Image.Image, path: PathLike, mark: str) -> None:
    exif: Any = Image.Exif()
    exif[_SOFTWARE] = mark
    with replacing(path) as scratch:
        picture.save(scratch, exif=exif, quality=unmarked.QUALITY, compress_level=1)


def _kind(name: str, mark: str, looks_own: Callable[[Path], bool]) -> Kind:
    def is_own(path: Path) -> bool:
        try:
            return _is_marked(path, mark) or (not _is_marked(path, BLUR_MARK) and looks_own(path))
        except Exception:  # decoders raise many types, and what they cannot read is not stumpc's
            return False

    return Kind(name, is_own)


def _is_marked(path: Path, mark: str) -> bool:
    """Every format keeps its metadata near one end of the file."""
    with path.open("rb") as file:
        start = file.read(_END_BYTES)
        file.seek(max(path.stat().st_size - _END_BYTES, 0))
        return mark.encode() in start + file.read()


def copy_of(source: ImageLike) -> Kind:
    return _kind("an annotated copy", COPY_MARK, lambda path: unmarked.is_copy(path, source))


def video_of(source: PathLike) -> Kind:
    return _kind("an annotated video", VIDEO_MARK, lambda path: unmarked.is_video(path, source))


BLURRED = _kind("a blurred copy", BLUR_MARK, lambda path: False)
MASK = _kind("a mask", MASK_MARK, unmarked.is_of_a_segmented_pair)
OVERLAY = _kind("an overlay", OVERLAY_MARK, unmarked.is_of_a_segmented_pair)
PLOT = _kind("a plot", PLOT_MARK, unmarked.is_plot)
