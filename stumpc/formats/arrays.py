"""Arrays, lists and data frames, as the checked rows or patches that a model takes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.parsing import brief
from stumpc.formats.tables.headings import category_codes, locate
from stumpc.model import Columns, Input, Label

_DTYPES = {precision: np.dtype(precision) for precision in ("float32", "float64")}
_BYTE = np.dtype(np.uint8)
_NUMBERS = "biuf"  # NumPy's kinds


def as_samples(model_input: Input, X: Any) -> NDArray[Any]:
    """C-contiguous uint8 patches (N, height, width[, 3]), or rows (N, count) in their precision.

    One patch or one row becomes a batch of one. An array that is ready is returned as it is.
    """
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
    if columns.names and hasattr(X, "to_frame") and X.index.dtype.kind == "O":
        X = X.to_frame().T  # one row of a data frame
    if hasattr(X, "columns"):
        return _frame(columns, X)
    array = _array(X)
    if array.shape in ((columns.count,), (0,)):
        array = array.reshape(-1, columns.count)
    if array.ndim != 2:
        raise Error(
            f"the model takes rows of shape (N, {columns.count}), "
            f"but the samples have shape {array.shape}"
        )
    _check_count(columns, array.shape[1])
    return array if array.dtype.kind in _NUMBERS else _stacked(columns, list(array.T))


def _frame(columns: Columns, frame: Any) -> NDArray[Any]:
    header = list(frame.columns)
    if columns.names and any(isinstance(heading, str) for heading in header):
        if tuple(header) != columns.names:
            header = [header[place] for place in locate(columns.names, header)]
            frame = frame[header]
    else:
        _check_count(columns, len(header))
    if not any(columns.categories) and (array := np.asarray(frame)).dtype.kind in _NUMBERS:
        return array
    if len(set(header)) < len(header):
        raise Error("two columns of the data frame have the same name")
    return _stacked(columns, [np.asarray(frame[heading]) for heading in header])


def _stacked(columns: Columns, values: list[NDArray[Any]]) -> NDArray[Any]:
    rows = np.empty((len(values[0]), columns.count), columns.precision)
    for index, column in enumerate(values):
        try:
            rows[:, index] = _numbers(
                column, columns.categories[index] if columns.categories else ()
            )
        except (TypeError, ValueError, OverflowError) as error:
            name = repr(columns.names[index]) if columns.names else index
            raise Error(f"column {brief(name)} must hold numbers: {brief(error)}") from error
    return rows


def _numbers(column: NDArray[Any], categories: Sequence[Label]) -> NDArray[Any] | list[float]:
    if categories:
        codes = category_codes(categories)
        return [codes.get(value, math.nan) for value in column.tolist()]
    if column.dtype.kind in _NUMBERS:
        return column
    if column.dtype.kind != "O":
        raise TypeError(f"it holds {column.dtype}")
    missing = ("NoneType", "NAType")  # the second is pandas'
    return [math.nan if type(value).__name__ in missing else float(value) for value in column]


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


def _check_count(columns: Columns, count: int) -> None:
    if count != columns.count:
        raise Error(f"the model takes {columns.count} columns, but the samples have {count}")
