"""Files that hold a stack of patches: NumPy's .npz and .npy, and OpenCV's .vec."""

import zipfile
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.parsing import brief
from stumpc.formats.training.marks import content, some

MAX_UNPACKED_BYTES = 4 << 30
_VEC_HEADER = 12


def read_vec(path: Path, width: int, height: int) -> NDArray[np.uint8]:
    """The file's length gives the count, since the header often overstates it."""
    data = content(path)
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
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            if sum(entry.file_size for entry in loaded.zip.infolist()) > MAX_UNPACKED_BYTES:
                raise Error(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB")
            known = [name for name in names if name in loaded] or loaded.files
            if len(known) != 1 and not set(known) & set(names):
                raise Error(f"expected an array named {names[0]!r}, but it has: {some(known)}")
            return np.asarray(loaded[known[0]])
    except Error:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise Error(f"this is not a NumPy file of plain arrays: {brief(error)}") from error
