"""Open a built library through cffi."""

import copy
import os
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any, Self

import cffi
import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.runtime import elf

# The number is the version of `interface.h`, of the structures below and of the description.
_ENTRY_STEM = "stumpc_interface_v"
ENTRY = f"{_ENTRY_STEM}1"

_LEVEL_INTEGERS = "width height columns rows step box_width box_height"
LEVEL = np.dtype([("scale", "f4")] + [(name, "i4") for name in _LEVEL_INTEGERS.split()])

_TEMPLATES = Path(__file__).parent.parent / "templates"
_CLOSE_ON_EXEC = 1
_HEADERS = "scan/hit.h", "planes/source.h", "scan/coarse/pass.h", "library/interface.h"

ffi = cffi.FFI()
ffi.cdef(
    "typedef double score_type;"
    + "".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in _HEADERS)
    + f"const stumpc_interface *{ENTRY}(void);"
    + """
    int32_t stumpc_group(void *hits, int32_t count, int32_t threshold, double eps);
    int stumpc_runs_avx512(void), stumpc_runs_avx2(void);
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
_NUMBERS = {"double": "f8", "float": "f4", "int32_t": "i4", "int64_t": "i8"}
HIT, SHEET = (
    np.dtype([(name, _NUMBERS[at.type.cname]) for name, at in ffi.typeof(kind).fields], True)
    for kind in ("hit", "stumpc_sheet")
)


class Library:
    """`calls` is the library's `stumpc_interface`, and `tables` the model to pass to its calls."""

    def __init__(self, path: Path) -> None:
        self._handle, self.file_bytes = open_code(path), path.stat().st_size
        try:
            self.calls = getattr(self._handle, ENTRY)()
        except AttributeError as error:
            raise Error("not a library built by stumpc") from error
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
        self._handle = open_code(path)

    def __call__(self, hits: NDArray[np.void], threshold: int, eps: float) -> NDArray[np.void]:
        return hits[: self._handle.stumpc_group(ffi.from_buffer(hits), len(hits), threshold, eps)]


@cache
def open_code(path: Path) -> Any:
    """Code is never unloaded, so each file is opened once. Its name must stand for its content."""
    try:
        try:
            return ffi.dlopen(str(path))
        except OSError:
            if sys.platform != "linux":
                raise
            return _open_from_memory(path.read_bytes())
    except OSError as error:
        raise Error(f"the library cannot be loaded on this system: {error}") from error


@cache
def open_saved(content: bytes) -> tuple[Library, bytes]:
    """Open a private copy of a user's file, since the loader would reuse old code by its path.

    Gives the content back as it was first seen, for all who load it to share.
    """
    if _ENTRY_STEM.encode() not in content:
        raise Error("not a library built by stumpc")
    if ENTRY.encode() + b"\0" not in content:
        raise Error("built by a version of stumpc with another interface; compile it again")
    if content.startswith(elf.MARK):
        elf.sections(content)  # the loader would crash on a file that is cut short
    with tempfile.TemporaryDirectory(prefix="stumpc-", ignore_cleanup_errors=True) as folder:
        private = Path(folder, "saved.library")
        private.write_bytes(content)
        return Library(private), content


def _open_from_memory(content: bytes) -> Any:
    """For folders mounted noexec. The link gives the loader a name that it has not seen."""
    import ctypes  # conda's Pythons have no os.memfd_create

    descriptor = ctypes.CDLL(None).memfd_create(b"stumpc", _CLOSE_ON_EXEC)
    with os.fdopen(descriptor, "wb") as file, tempfile.TemporaryDirectory() as folder:
        file.write(content)
        file.flush()
        link = Path(folder, "library")
        link.symlink_to(f"/proc/self/fd/{file.fileno()}")
        return ffi.dlopen(str(link))
