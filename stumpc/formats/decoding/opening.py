"""Opens a file with Pillow, up to OpenCV's limit of size and past the flaws that it forgives."""

import io
import os
import struct
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from PIL import Image, UnidentifiedImageError

from stumpc.errors import Error
from stumpc.formats.files import PathLike

File = PathLike | IO[bytes]

MAX_PIXELS = 1 << 30
_PILLOWS_LIMIT = (1 << 30) // 4 // 3
_JPEG, _JPEG_END, _PNG = b"\xff\xd8\xff", b"\xff\xd9", b"\x89PNG\r\n\x1a\n"
_JPEG_ESSENTIALS = b"Exif\0\0II*\0", b"Exif\0\0MM\0*", b"Adobe", b"JFIF", b"ICC_PROFILE"
_PNG_ESSENTIALS = b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT", b"IEND"
_FFMPEG_CODECS = {b"P7": "pam", b"PF": "pfm", b"#?": "hdr"}  # by the start of the file
_lifting = threading.Lock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lifting.acquire, after_in_parent=_lifting.release, after_in_child=_lifting.release
    )


def header(file: File) -> Image.Image:
    """An image whose pixels are not yet read."""
    try:
        with _own_limit():
            image = Image.open(file)
    except UnidentifiedImageError:
        if content(file, 8)[4:] != b"ftyp":
            raise
        from pillow_heif import HeifImageFile

        image = HeifImageFile(io.BytesIO(content(file)))
    image.filename = ""  # or Pillow maps the file, and scrambles a TIFF that lies on its side
    return image


def load(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise Error(
            f"the image is too large: {image.width}x{image.height} is over the limit of "
            f"{MAX_PIXELS:,} pixels"
        )
    if image.format == "TIFF" and image.width * image.height > _PILLOWS_LIMIT:
        with _own_limit():  # this format is checked a second time
            image.load()
    image.load()
    return image


def mended(file: File) -> IO[bytes] | None:
    """The picture in a form that Pillow may read, if there is a way to one."""
    start = content(file, 16)
    if start.startswith(_JPEG):
        return io.BytesIO(b"".join(_jpeg_essentials(content(file))))
    if start.startswith(_PNG):
        return io.BytesIO(b"".join(_png_essentials(content(file))))
    if codec := _FFMPEG_CODECS.get(start[:2]):
        return _through_ffmpeg(content(file), codec)
    return None


def has_late_exif(png: File) -> bool:
    """Whether an EXIF block may follow the pixels, where Pillow sees it only once it has them."""
    whole = content(png)
    return max(whole.rfind(b"eXIf"), whole.rfind(b"type exif")) > whole.find(b"IDAT")


def is_cut_short(repaired: File) -> bool:
    """Whether a mended JPEG lacked more than its end mark: then what follows its data shows."""
    whole = content(repaired)
    if not whole.startswith(_JPEG):
        return False
    padded = io.BytesIO(whole.removesuffix(_JPEG_END) + b"\x55" * 64 + _JPEG_END)
    with header(repaired) as image, header(padded) as other:
        return image.tobytes() != other.tobytes()


def content(file: File, size: int = -1) -> bytes:
    if isinstance(file, str | os.PathLike):
        with Path(file).open("rb") as opened:
            return opened.read(size)
    file.seek(0)
    return file.read(size)


def png_chunks(whole: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's name, and all of its bytes."""
    place = len(_PNG)
    while place + 8 <= len(whole):
        length, name = struct.unpack_from(">I4s", whole, place)
        yield name, whole[place : place + length + 12]
        place += length + 12


def _through_ffmpeg(whole: bytes, codec: str) -> IO[bytes]:
    try:
        import av
    except ImportError:
        raise Error("images of this format need PyAV: pip install av") from None
    # OpenCV's own PAM files name no type, and hold BGR.
    if is_bgr := codec == "pam" and b"TUPLTYPE" not in whole[:200]:
        whole = whole.replace(b"ENDHDR", b"TUPLTYPE BGR\nENDHDR", 1)
    decoder: Any = av.CodecContext.create(codec, "r")
    colour = decoder.decode(av.Packet(whole))[0].to_ndarray(format="bgra" if is_bgr else "rgba")
    channels = 3 if colour[:, :, 3].min() == 255 else 4
    Image.fromarray(colour[:, :, :channels]).save(plain := io.BytesIO(), "TIFF")
    return plain


def _jpeg_essentials(whole: bytes) -> Iterator[bytes]:
    """Of the metadata only what says how it looks, and an end for a file without one."""
    yield whole[:2]
    place = 2
    while whole[place] == 0xFF and 0xE0 <= whole[place + 1] <= 0xEF:
        segment = whole[place : place + 2 + struct.unpack_from(">H", whole, place + 2)[0]]
        if segment[4:].startswith(_JPEG_ESSENTIALS):
            yield segment
        place += len(segment)
    yield whole[place:] + _JPEG_END


def _png_essentials(whole: bytes) -> Iterator[bytes]:
    """Without the notes and profiles, which may be huge or have a wrong checksum."""
    yield _PNG
    for name, chunk in png_chunks(whole):
        is_exif = name == b"eXIf" and zlib.crc32(chunk[4:-4]).to_bytes(4) == chunk[-4:]
        if is_exif or name in _PNG_ESSENTIALS:
            yield chunk


@contextmanager
def _own_limit() -> Iterator[None]:
    """Pillow's limit is global, so it is lifted only briefly, and not if the program has set it."""
    with _lifting:
        limit = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = None if limit == _PILLOWS_LIMIT else limit
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit
