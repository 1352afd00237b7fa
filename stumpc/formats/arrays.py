"""Arrays, lists and data frames, as the checked rows or patches that a model takes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.frames import NUMBERS, Series, check_count, frame_rows, stacked
from stumpc.formats.tables.categories import is_worded
from stumpc.model import CellWindow, Columns, Input
from stumpc.model.channels import LARGEST
from stumpc.model.octaves import Octaves

_DTYPES = {precision: np.dtype(precision) for precision in ("float32", "float64")}
_BYTE = np.dtype(np.uint8)


def as_samples(model_input: Input, X: Any) -> NDArray[Any]:
    """C-contiguous uint8 patches (N, height, width[, 3]), or rows (N, count) in their precision.

    One patch or one row becomes a batch of one. An array that is ready is returned as it is.
    """
    if isinstance(model_input, CellWindow):
        return _cells(model_input, _array(X))
    shape = model_input.shape
    dtype = _DTYPES[model_input.precision] if isinstance(model_input, Columns) else _BYTE
    if type(X) is np.ndarray and X.dtype is dtype and (flags := X.flags).c_contiguous:
        if X.shape[1:] == shape and flags.aligned:
            return X
        if X.shape == shape and flags.aligned:
            return X[None]
    with np.errstate(over="ignore"):
        found = _rows(model_input, X) if isinstance(model_input, Columns) else _patches(shape, X)
        return np.require(found, dtype, ("C", "A"))


def as_rows(columns: Columns, X: Any) -> NDArray[Any]:
    """Aligned float32 or float64 rows (N, count). An array of either is never copied."""
    with np.errstate(over="ignore"):
        rows = _rows(columns, X)
        if rows.dtype in _DTYPES.values() and rows.flags.aligned:
            return rows
        return rows.astype(columns.precision)


def _cells(window: CellWindow, array: NDArray[Any]) -> NDArray[np.uint8]:
    """Cells as they are. Patches of pixels are each taken as a small image."""
    size = window.height, window.width
    if array.shape[-3:] == window.shape or not array.size:
        cells = np.ascontiguousarray(_patches(window.shape, array), _BYTE)
        if cells.max(initial=0) > LARGEST:
            raise Error(f"cells must hold whole numbers from 0 to {LARGEST}")
        return cells
    is_grey = array.shape[-2:] == size
    if is_grey and window.colour:
        raise Error("the model needs colour, but the patches are grey")
    patches = _patches(size, array)[..., None] if is_grey else _patches((*size, 3), array)
    whole = np.array([[0, 0, window.width, window.height]])
    batches = np.array_split(
        np.broadcast_to(patches, (len(patches), *size, 3)), 1 + len(patches) // 256
    )
    return np.concatenate([Octaves(batch, window).cells_at(whole)[0] for batch in batches])


def _patches(shape: tuple[int, ...], X: Any) -> NDArray[Any]:
    array, one = _array(X), (shape, (*shape, 1), (math.prod(shape),))
    if array.shape not in (*one, (0,)) and array.shape[1:] not in one:
        raise Error(
            f"the model takes {'grey' if len(shape) == 2 else 'RGB'} patches "
            f"of shape (N, {', '.join(map(str, shape))}), "
            f"but the samples have shape {array.shape}"
        )
    if array.dtype != _BYTE and not (
        array.dtype.kind in "iuf" and np.array_equal(array, np.rint(array.clip(0, 255)))
    ):
        raise Error(f"patches must hold whole numbers from 0 to 255; these {array.dtype} do not")
    return array.reshape(-1, *shape)


def _rows(columns: Columns, X: Any) -> NDArray[Any]:
    plain = type(X) is np.ndarray and X.dtype.kind in NUMBERS
    if not plain and (rows := frame_rows(columns, X)) is not None:
        return rows
    array = _array(X)
    if array.shape in ((columns.count,), (0,)):
        array = array.reshape(-1, columns.count)
    if array.ndim == 1 and columns.takes_wider:
        array = array[None]
    if array.ndim != 2:
        raise Error(
            f"the model takes rows of shape (N, {columns.count}), "
            f"but the samples have shape {array.shape}"
        )
    check_count(columns, array.shape[1])
    if array.shape[1] > columns.count:
        array = array[:, : columns.count]
    if array.dtype.kind in "iu" and columns.narrow_integers:
        return array.astype(np.float32)
    if array.dtype.kind in NUMBERS:
        return array
    if not is_worded(array.ravel()):  # numbers are codes, also beside a None
        columns = replace(columns, categories=(), unplaced=())
    return stacked(columns, list(map(Series, array.T)))


def _array(X: Any) -> NDArray[Any]:
    if hasattr(X, "toarray"):
        raise Error("sparse matrices are not supported; pass X.toarray(), with NaN where missing")
    if hasattr(X, "filled"):  # a masked array
        return np.asarray(X.astype(np.float64).filled(np.nan))
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise Error("the samples differ in length or shape") from error
    return np.asarray(X, object) if array.dtype.kind in "US" else array
