"""Every page or frame of an image file."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stumpc.errors import Error
from stumpc.formats.decoding.opening import File, content, header, is_cut_short
from stumpc.formats.decoding.reading import as_pixels, attempt, upright_page
from stumpc.formats.media_files import RAW_SUFFIXES
from stumpc.formats.parsing import brief, some

_SUBFILE_TYPE, _THUMBNAIL_OR_MASK, _MPO_ENTRIES = 0x00FE, 0b101, 0xB002


@dataclass(frozen=True)
class Page:
    """An upright picture, as `pixels` to scan and as an `image` in its own mode.

    `number` is None for the only picture of a file. `place` is what Pillow calls it in the `file`,
    and `info` what Pillow says of it as stored. The `image` lasts until the next page is read.
    """

    pixels: NDArray[np.uint8]
    image: Image.Image
    info: dict[Any, Any]
    format: str = ""
    file: File = ""
    place: int = 0
    number: int | None = None
    total: int = 1
    orientation: int = 1

    @property
    def is_animated(self) -> bool:
        return self.number is not None and self.format in ("AVIF", "GIF", "PNG", "WEBP")

    @property
    def milliseconds(self) -> float | None:
        """For how long a frame of an animation shows."""
        return float(self.info.get("duration") or 0) if self.is_animated else None

    @property
    def density(self) -> tuple[float, float] | None:
        """Pixels to the inch if `info` has "dpi", or else to no unit; across and down."""
        stated = [self.info.get(key) for key in ("dpi", "aspect", "jfif_density", "resolution")]
        if shape := self.info.get("pixel_aspect_ratio"):
            stated.append(shape[::-1])
        across, down = map(float, next(filter(None, stated), (0, 0)))
        if not (1 <= across < 65536 and 1 <= down < 65536):
            return None
        return (down, across) if self.orientation > 4 else (across, down)

    @property
    def aspect(self) -> float:
        """A pixel's width over its height."""
        across, down = self.density or (1, 1)
        return down / across


def read_pages(file: File) -> Iterator[Page]:
    """All that can be read. If that is not the whole file, an error follows the last page."""
    suffix = Path(str(getattr(file, "name", file))).suffix.lower()
    if suffix in RAW_SUFFIXES:
        raise Error("a camera's raw file cannot be read; develop it into a JPEG or TIFF first")
    with ExitStack() as stack:

        def opened(source: File) -> tuple[File, Image.Image, list[int], Page]:
            image = stack.enter_context(header(source))
            places = _places(image, source, suffix)
            return source, image, places, _page(image, file, places, 0)

        source, image, places, first = attempt(opened, file)
        yield first
        if source is not file and is_cut_short(source):
            raise Error("the image ends early")
        lost, cause = [], ""
        for number in range(1, len(places)):
            try:
                page = _page(image, file, places, number)
            except Exception as error:  # Pillow's decoders raise many types
                lost.append(number)
                cause = cause or brief(error)
                if image.format not in ("TIFF", "MPO", "HEIF"):  # other frames build on the last
                    lost += range(number + 1, len(places))
                    break
            else:
                yield page
    if lost:
        raise Error(f"the image is damaged: frame {some(lost)} cannot be read: {cause}")


def _page(image: Image.Image, file: File, places: list[int], number: int) -> Page:
    place, several = places[number], len(places) > 1
    if place != image.tell():
        image.seek(place)
    info = dict(image.info)
    upright, orientation = upright_page(image, shared=several)
    return Page(
        as_pixels(upright, file, place),
        upright,
        info | upright.info,
        str(image.format),
        file,
        place,
        number if several else None,
        len(places),
        orientation,
    )


def _places(image: Any, file: File, suffix: str) -> list[int]:
    """Of the pictures that a viewer shows, and not of thumbnails, masks, layers or gain maps."""
    if image.format == "TIFF" and image.is_animated:
        return _tiff_pages(file) or [0]
    if image.format == "MPO":
        kinds = [entry["Attribute"]["MPType"] for entry in image.mpinfo[_MPO_ENTRIES]]
        shown = ("Multi-Frame", "Baseline", "Undefined") if suffix == ".mpo" else "Multi-Frame"
        return [place for place, kind in enumerate(kinds) if not place or kind.startswith(shown)]
    if image.format == "PSD":
        return [image.tell()]
    if image.format == "PNG" and image.n_frames > len(content(file)) // 12:
        raise Error("the image is damaged: it claims more frames than it can hold")
    return list(range(getattr(image, "n_frames", 1)))


def _tiff_pages(file: File) -> list[int]:
    """Ends with a page whose header is damaged, if there is one, to be named when it is read."""
    pages = []
    with header(file) as image:
        for place in count():
            try:
                image.seek(place)
            except EOFError:
                break
            except Exception:
                pages.append(place)
                break
            if not cast(Any, image).tag_v2.get(_SUBFILE_TYPE, 0) & _THUMBNAIL_OR_MASK:
                pages.append(place)
    return pages
