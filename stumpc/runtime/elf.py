"""The table of sections in an ELF file: the libraries and objects of Linux and of small targets."""

import struct
from typing import NamedTuple

from stumpc.errors import Error

MARK = b"\x7fELF"
_ALLOCATED, _NO_BITS = 2, 8  # a section's flag and type
# For 32 and 64 bits: where the table is, its step and length; a section's type, flags and size.
_LAYOUTS = ("32xI10xHH", "4xII8xI16x"), ("40xQ10xHH", "4xIQ16xQ24x")


class Section(NamedTuple):
    size: int
    stored: bool  # in the file, as opposed to starting as zeros


def sections(content: bytes) -> list[Section]:
    """Those that take memory. The table ends the file, so reading it shows the file to be whole."""
    try:
        order, (header, entry) = "<>"[content[5] - 1], _LAYOUTS[content[4] - 1]
        first, step, count = struct.unpack_from(order + header, content)
        table = [struct.unpack_from(order + entry, content, first + i * step) for i in range(count)]
    except (struct.error, IndexError, OverflowError):
        raise Error("the file is cut short") from None
    return [Section(size, kind != _NO_BITS) for kind, flags, size in table if flags & _ALLOCATED]
