"""Open a built library through cffi."""

import copy
import struct
import tempfile
from pathlib import Path
from typing import Any, Self

import cffi
import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.files import PathLike, naming

# The number is the version of `interface.h`, of the structures below and of the description.
_ENTRY_STEM = "stumpc_interface_v"
ENTRY = f"{_ENTRY_STEM}1"

_LEVEL_INTEGERS = "width height columns rows step box_width box_height"
LEVEL = np.dtype([("scale", "f4")] + [(name, "i4") for name in _LEVEL_INTEGERS.split()])

_TEMPLATES = Path(__file__).parent.parent / "templates"

ffi = cffi.FFI()
ffi.cdef("typedef double score_type;" + (_TEMPLATES / "scan/hit.h").read_text(encoding="utf-8"))
ffi.cdef(
    (_TEMPLATES / "library/interface.h").read_text(encoding="utf-8")
    + f"const stumpc_interface *{ENTRY}(void);"
    + """
    int32_t stumpc_group(void *hits, int32_t count, int32_t threshold, double eps);
    typedef struct { uintptr_t pixels; int32_t width, height; ptrdiff_t stride; } image;
    typedef struct {
        uintptr_t red; int32_t width, height; ptrdiff_t stride, pixel_stride, channel_stride;
    } colour_image;
    typedef struct {
        double scale_factor;
        int32_t min_neighbors, min_width, min_height, max_width, max_height, nearest_size;
    } options;
    """
)
_NUMBERS = {"double": "f8", "float": "f4", "int32_t": "i4"}
HIT = np.dtype([(name, _NUMBERS[at.type.cname]) for name, at in ffi.typeof("hit").fields], True)


class Library:
    """`calls` is the library's `stumpc_interface`, and `tables` the model to pass to its calls."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._handle = ffi.dlopen(str(path))
            self.calls = getattr(self._handle, ENTRY)()
        except (OSError, AttributeError) as error:
            raise Error(f"the library cannot be loaded on this system: {error}") from error
        if not self.calls:
            raise Error("the library was built for instructions that this CPU lacks")
        self.description: bytes = ffi.string(self.calls.description)
        self.tables = self.calls.tables

    def with_model(self, description: bytes, groups: list[list[NDArray[Any]]]) -> Self:
        """This library, with tables of the caller's in place of its own."""
        library = copy.copy(self)
        buffers = [[ffi.from_buffer(table) for table in group] for group in groups]
        pointers = [ffi.new("void *[]", group) for group in buffers]
        library.description, library.tables = description, ffi.new("void *[]", pointers)
        library._handle = (self._handle, buffers, pointers)
        return library


class Grouping:
    def __init__(self, path: Path) -> None:
        self._handle: Any = ffi.dlopen(str(path))

    def __call__(self, hits: NDArray[np.void], threshold: int, eps: float) -> NDArray[np.void]:
        return hits[: self._handle.stumpc_group(ffi.from_buffer(hits), len(hits), threshold, eps)]


def open_saved(path: PathLike) -> tuple[Library, bytes]:
    """Check a user's file, and open a private copy: the loader would reuse old code by its path."""
    with naming(path):
        content = Path(path).read_bytes()
        if _ENTRY_STEM.encode() not in content:
            raise Error("not a library built by stumpc")
        if ENTRY.encode() + b"\0" not in content:
            raise Error("built by a version of stumpc with another interface; compile it again")
        if _is_cut_short(content):
            raise Error("the library is cut short")
        with tempfile.TemporaryDirectory(prefix="stumpc-", ignore_cleanup_errors=True) as folder:
            private = Path(folder, "saved.library")
            private.write_bytes(content)
            return Library(private), content


def _is_cut_short(content: bytes) -> bool:
    """The ELF loader crashes on a short file. A whole one ends with its table of sections."""
    if not content.startswith(b"\x7fELF\x02\x01"):
        return False
    start, entry_size, entries = struct.unpack_from("<Q10xHH", content.ljust(64, b"\xff"), 0x28)
    return bool(start + entry_size * entries > len(content))
