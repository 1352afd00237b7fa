"""PNG files of 16-bit colour, and animations a frame at a time. Pillow writes neither."""

import re
import struct
import zlib
from collections.abc import Iterator
from fractions import Fraction
from itertools import count
from typing import IO

import numpy as np

from stumpc.formats.decoding import Page
from stumpc.formats.decoding.opening import content, png_chunks
from stumpc.formats.encoding.pictures import Picture

_COLOUR_TYPES = {"L": 0, "RGB": 2, "LA": 4, "RGBA": 6}
_ABOUT_COLOUR = b"cHRM", b"cICP", b"cLLI", b"gAMA", b"iCCP", b"mDCV", b"sRGB"
_UP, _INCHES_A_METRE = 2, 39.37007874
_PAGE_MILLISECONDS = 1000


class PngWriter:
    def __init__(self, file: IO[bytes], exif: bytes) -> None:
        self._file, self._exif = file, exif.removeprefix(b"Exif\0\0")
        self._header, self._numbers = b"", count()
        self._frames, self._plays, self._count_at = 0, 0, 0

    def add(self, picture: Picture) -> None:
        if picture.mode == "CMYK" or picture.samples.dtype not in (np.uint8, np.uint16):
            picture = picture.in_srgb()
        samples, page = picture.samples, picture.page
        height, width, _ = samples.shape
        kind = 8 * samples.itemsize, _COLOUR_TYPES[picture.mode]
        header = struct.pack(">2I2B3x", width, height, *kind)
        if is_first := not self._header:
            self._begin(header, picture)
        elif header != self._header:
            raise ValueError("its pages differ in size or kind")
        if self._count_at and not (is_first and page.info.get("default_image")):
            shown = _PAGE_MILLISECONDS if page.milliseconds is None else page.milliseconds
            seconds = Fraction(shown / 1000).limit_denominator(65535 // int(shown / 1000 + 1))
            frame = next(self._numbers), width, height, *seconds.as_integer_ratio()
            self._write(b"fcTL", struct.pack(">3I8x2H2x", *frame))
            self._frames += 1
        rows = np.ascontiguousarray(samples, samples.dtype.newbyteorder(">")).view(np.uint8)
        filtered = np.insert(rows.reshape(height, -1), 0, _UP, axis=1)
        filtered[1:, 1:] -= rows.reshape(height, -1)[:-1]
        packed = zlib.compress(filtered.data, 1)
        if is_first:
            self._write(b"IDAT", packed)
        else:
            self._write(b"fdAT", next(self._numbers).to_bytes(4) + packed)

    def close(self) -> None:
        self._write(b"IEND", b"")
        if self._count_at:
            self._file.seek(self._count_at)
            self._write(b"acTL", struct.pack(">2I", self._frames, self._plays))

    def _begin(self, header: bytes, picture: Picture) -> None:
        page, self._header = picture.page, header
        self._file.write(b"\x89PNG\r\n\x1a\n")
        self._write(b"IHDR", header)
        self._write(b"eXIf", self._exif)
        if page.number is not None:
            self._count_at, self._plays = self._file.tell(), page.info.get("loop", 0)
            self._write(b"acTL", bytes(8))
        if density := page.density:
            has_unit = "dpi" in page.info
            pixels = (round(each * (_INCHES_A_METRE if has_unit else 1)) for each in density)
            self._write(b"pHYs", struct.pack(">2IB", *pixels, has_unit))
        for name, body in _colour_chunks(page, picture.profile):
            self._write(name, body)

    def _write(self, name: bytes, body: bytes) -> None:
        checksum = zlib.crc32(body, zlib.crc32(name))
        self._file.writelines([len(body).to_bytes(4), name, body, checksum.to_bytes(4)])


def _colour_chunks(page: Page, profile: bytes | None) -> Iterator[tuple[bytes, bytes]]:
    if page.info.get("icc_profile") and not profile:  # it has been applied
        return
    if page.format == "PNG":
        chunks = png_chunks(content(page.file))
        yield from ((name, chunk[8:-4]) for name, chunk in chunks if name in _ABOUT_COLOUR)
    elif profile:
        yield b"iCCP", b"profile\0\0" + zlib.compress(profile)
    elif page.format == "AVIF":  # Pillow does not pass on its primaries and transfer function
        codes = re.search(rb"colrnclx\0(.)\0(.)", content(page.file, 1 << 16), re.DOTALL)
        if codes and b"\2" not in codes.groups():  # which means unspecified
            yield b"cICP", codes[1] + codes[2] + b"\0\1"
