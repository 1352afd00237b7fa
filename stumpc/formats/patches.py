"""Files that hold a stack of patches: NumPy's .npz and .npy, and OpenCV's .vec."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.files import read_limited
from stumpc.formats.parsing import brief, some

MAX_VEC_BYTES = 1 << 30
MAX_UNPACKED_BYTES = 4 << 30
_VEC_HEADER = 12
_NOT_NUMPY = "this is not a NumPy file of plain arrays"


def read_vec(path: Path, width: int, height: int) -> NDArray[np.uint8]:
    """The file's length gives the count, since the header often overstates it."""
    data = read_limited(path, MAX_VEC_BYTES)
    if len(data) < _VEC_HEADER:
        raise Error("this is too short for a .vec file")
    pixels = int.from_bytes(data[4:8], "little")
    if pixels != width * height:
        raise Error(
            f"its samples have {pixels:,} pixels, not {width}x{height}; "
            "give the window that it was made with"
        )
    record = np.dtype([("gap", "u1"), ("pixels", "<i2", (height, width))])
    samples = np.frombuffer(data, record, (len(data) - _VEC_HEADER) // record.itemsize, _VEC_HEADER)
    if samples["gap"].any() or (samples["pixels"] >> 8).any():
        raise Error("this .vec file is damaged: it has pixels outside 0 to 255")
    return samples["pixels"].astype(np.uint8)


def read_stack(path: Path, names: tuple[str, ...]) -> NDArray[np.uint8]:
    """The first array that has one of the names, or else the file's only array."""
    with _opened(path, _NOT_NUMPY) as loaded:
        if isinstance(loaded, np.ndarray):
            return loaded
        known = [name for name in names if name in loaded] or loaded.files
        if len(known) != 1 and not set(known) & set(names):
            raise Error(f"expected an array named {names[0]!r}, but it has: {some(known)}")
        return np.asarray(loaded[known[0]])


def read_named(
    path: Path, names: Iterable[str], complaint: str = _NOT_NUMPY
) -> dict[str, NDArray[Any]]:
    """Those of these arrays that the file has, in this order."""
    with _opened(path, complaint) as loaded:
        if isinstance(loaded, np.ndarray):
            return {}
        return {name: np.asarray(loaded[name]) for name in names if name in loaded}


@contextmanager
def _opened(path: Path, complaint: str) -> Iterator[Any]:
    """An .npz file's arrays are read as the block asks for them, so its faults are the file's."""
    with path.open("rb") as file:
        try:
            loaded = np.load(file, allow_pickle=False)
            members = () if isinstance(loaded, np.ndarray) else loaded.zip.infolist()
            if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
                raise Error(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB")
            yield loaded
        except Error:
            raise
        except Exception as error:  # zipfile, its decompressors and NumPy raise many types
            raise Error(f"{complaint}: {brief(error)}") from error
