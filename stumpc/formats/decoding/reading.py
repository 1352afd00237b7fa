"""From a file or a Pillow image to upright pixels, with errors in one line."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from stumpc.errors import Error
from stumpc.formats.decoding import deep_colour
from stumpc.formats.decoding.opening import File, has_late_exif, header, load, mended
from stumpc.formats.depth import eight_bits, strips
from stumpc.formats.parsing import brief

Result = TypeVar("Result")

_ORIENTATION, _SAMPLE_FORMAT = 0x0112, 0x0153
_EXIF, _XMP = ("exif", "Raw profile type exif"), ("xmp", "XML:com.adobe.xmp")
_MODES = {"1": "L", "La": "LA", "LA": "RGBA", "P": "RGBA", "PA": "RGBA"}


def decoded(source: File | Image.Image) -> NDArray[np.uint8]:
    """As (height, width) or (height, width, 3). With any transparency, it is RGBA."""

    def read(source: File | Image.Image) -> NDArray[np.uint8]:
        return as_pixels(_upright(source), None if isinstance(source, Image.Image) else source)

    return attempt(read, _unread(source))


def upright_image(source: File | Image.Image) -> Image.Image:
    """In its own mode and depth."""
    return attempt(_upright, _unread(source))


def stored_shape(file: File) -> tuple[tuple[int, int], int]:
    """The width and height before any rotation, and the EXIF orientation, from 1 to 8."""

    def shape(file: File) -> tuple[tuple[int, int], int]:
        with header(file) as image:
            if tags := getattr(image, "tag_v2", None):  # a TIFF, whose `size` may be turned
                return (tags[0x0100], tags[0x0101]), _valid(tags.get(_ORIENTATION))
            if image.format == "PNG" and has_late_exif(file):
                load(image)
            return image.size, _orientation(image)

    return attempt(shape, file)


def attempt(read: Callable[[Any], Result], source: File | Image.Image) -> Result:
    """Read a source or, failing that, its mended form."""
    try:
        return read(source)
    except Image.DecompressionBombError as error:
        raise Error(f"the image is too large: {error}") from error
    except Exception as error:  # Pillow's decoders raise many types
        if isinstance(error, Error | MemoryError) or getattr(error, "errno", None):
            raise
        try:
            if not isinstance(source, Image.Image) and (second := mended(source)):
                return read(second)
        except (Error, MemoryError):
            raise
        except Exception:  # the first complaint is the one about the user's file
            pass
        if isinstance(error, UnidentifiedImageError):
            raise Error("the file is not an image, or is empty or damaged") from None
        raise Error(f"the image is damaged: {brief(error)}") from error


def _unread(source: File | Image.Image) -> File | Image.Image:
    """The file behind an image that is only just opened, to be read as its path would be."""
    image: Any = source
    if not (getattr(image, "tile", None) and getattr(image, "fp", None)) or image.tell():
        return source
    is_draft = bool(image.decoderconfig)
    return image.fp if image.format in ("JPEG", "PNG", "PPM", "TIFF") and not is_draft else source


def _upright(source: File | Image.Image) -> Image.Image:
    if isinstance(source, Image.Image):
        source.load()
        return _turned(source.copy(), turn) if (turn := _orientation(source)) > 1 else source
    with header(source) as image:
        return upright_page(image)[0]


def upright_page(
    image: Image.Image, shared: bool = False, low_bytes: bool = False
) -> tuple[Image.Image, int]:
    """The current page, and the orientation that it was stored in.

    A `shared` image is not turned in place, since its later frames build on this one.
    """
    for key in _XMP:
        image.info.pop(key, None)
    deep_colour.aim_at_high_bytes(image)
    if low_bytes:
        deep_colour.aim_at_low_bytes(image)
    own = _valid(getattr(image, "tag_v2", {}).get(_ORIENTATION))  # a TIFF's, until it is loaded
    turn = _orientation(load(image))
    return _turned(image.copy() if shared and turn > 1 else image, turn), max(own, turn)


def _orientation(image: Image.Image) -> int:
    """By EXIF alone, as in OpenCV: Pillow would also heed XMP. It turns a TIFF as it loads it."""
    bare = Image.new("L", (0, 0))
    bare.info = {key: image.info[key] for key in _EXIF if key in image.info}
    with suppress(Exception):  # good pixels may come with a broken block
        return _valid(bare.getexif().get(_ORIENTATION))
    return 1


def _valid(orientation: Any) -> int:
    return int(orientation) if orientation in range(1, 9) else 1


def _turned(image: Image.Image, orientation: int) -> Image.Image:
    if orientation > 1:
        for key in _EXIF + _XMP:  # Pillow would write them anew, and fail on any odd tag
            image.info.pop(key, None)
        image.getexif()[_ORIENTATION] = orientation
        ImageOps.exif_transpose(image, in_place=True)
    return image


def as_pixels(image: Image.Image, file: File | None, page: int = 0) -> NDArray[np.uint8]:
    """Of an upright image. A dark one may be deep colour, whose low bytes are in the `file`."""
    if image.mode[0] in "IF":
        return eight_bits(deep_grey(image))
    has_clear_colour = image.mode in ("1", "L", "RGB") and image.has_transparency_data
    high = _array(image.convert("RGBA") if has_clear_colour else image)
    is_dark = high.ndim == 3 and high[::16, ::16, :3].max() < 64
    if file and is_dark and (deep := with_low_bytes(image, file, page)) is not None:
        return eight_bits(deep[:, :, :3])
    return high


def deep_grey(image: Image.Image) -> NDArray[Any]:
    values = np.asarray(image)
    is_unsigned = getattr(image, "tag_v2", {}).get(_SAMPLE_FORMAT, (1,)) == (1,)
    if image.mode == "I" and image.format == "TIFF" and is_unsigned:
        return values.view(np.uint32)
    return values


def with_low_bytes(image: Image.Image, file: File, page: int) -> NDArray[np.uint16] | None:
    """All 16 bits of a colour image, if its file has so many."""
    if image.format in ("PNG", "PPM", "TIFF") and (image.format == "TIFF" or not page):
        with suppress(LookupError, OSError, ValueError), header(file) as again:
            again.seek(page)
            low = _array(upright_page(again, low_bytes=True)[0])
            return np.asarray(_array(image).astype(np.uint16) << 8 | low, np.uint16)
    return None


def _array(image: Image.Image) -> NDArray[np.uint8]:
    """Converts a large image strip by strip, since Pillow makes two copies of what it exports."""
    width, height = image.size
    if len(parts := strips(height, width)) <= 1:
        return _plain(image)
    channels = _plain(image.crop((0, 0, 1, 1))).shape[2:]
    result = np.empty((height, width, *channels), np.uint8)
    for rows in parts:
        result[rows] = _plain(image.crop((0, rows.start, width, rows.stop)))
    return result


def _plain(image: Image.Image) -> NDArray[np.uint8]:
    while image.mode not in ("L", "RGB", "RGBA"):
        image = image.convert(_MODES.get(image.mode, "RGB"))
    return np.asarray(image)
