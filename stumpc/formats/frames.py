"""Data frames of any kind, and arrays that hold text, as a model's rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.parsing import brief
from stumpc.formats.tables.categories import Categories, category_codes, is_worded, settled
from stumpc.formats.tables.headings import locate_columns
from stumpc.model import Columns
from stumpc.model.inputs import NONE_CODE

NUMBERS = "biuf"  # NumPy's kinds
_NULLS = ("NoneType", "NAType", "MaskedConstant")  # Python's, pandas' and NumPy's


class Series(NamedTuple):
    """A column's values or, for one of the category type, its categories and each row's code."""

    values: NDArray[Any]
    codes: NDArray[Any] | None = None

    @property
    def length(self) -> int:
        return len(self.values if self.codes is None else self.codes)


def frame_rows(columns: Columns, X: Any) -> NDArray[Any] | None:
    """The rows of anything whose columns have names; None for anything else."""
    if columns.names and hasattr(X, "to_frame") and hasattr(X, "iloc") and is_worded(X.index):
        X = X.to_frame().T  # one row of a data frame
    if hasattr(X, "iloc") and hasattr(X, "columns"):
        return _pandas_rows(columns, X.compute() if hasattr(X, "dask") else X)
    if not (found := _named_columns(X)):
        return None
    header, column = found
    return stacked(columns, [Series(column(place)) for place in _places(columns, header)])


def check_count(columns: Columns, count: int) -> None:
    if count < columns.count or (count > columns.count and not columns.takes_wider):
        raise Error(f"the model takes {columns.count} columns, but the samples have {count}")


def stacked(columns: Columns, series: Sequence[Series]) -> NDArray[Any]:
    """Categories go by value."""
    if len({column.length for column in series}) > 1:
        raise Error("the columns differ in length")
    typed = [index for index, column in enumerate(series) if column.codes is not None]
    columns = settled(columns, lambda index: _present(series[index].values), typed)
    found = []
    for index, column in enumerate(series):
        categories = columns.categories[index] if columns.categories else ()
        if index in columns.dropped:
            found.append(np.full(column.length, np.nan))
            continue
        try:
            found.append(_numbers(column, categories, columns.takes_codes))
        except (TypeError, ValueError, OverflowError) as error:
            name = repr(columns.names[index]) if columns.names else index
            wanted = "its categories" if categories else "numbers"
            raise Error(f"column {brief(name)} must hold {wanted}: {brief(error)}") from error
        if index in columns.with_none and column.codes is None:
            found[-1] = np.where([value is None for value in column.values], NONE_CODE, found[-1])
    return np.array(found, columns.precision).T


def _pandas_rows(columns: Columns, frame: Any) -> NDArray[Any]:
    if (places := _places(columns, list(frame.columns))) != list(range(frame.shape[1])):
        frame = frame.iloc[:, places]
    plain = all(isinstance(kind, np.dtype) and kind.kind in NUMBERS for kind in set(frame.dtypes))
    if plain and not columns.categories and not columns.unplaced:
        array = np.asarray(frame)
        return array if array.dtype.kind == "f" else np.asarray(frame, columns.precision)
    return stacked(columns, [_pandas_series(column) for _, column in frame.items()])


def _pandas_series(column: Any) -> Series:
    if column.dtype.name == "category":
        return Series(np.asarray(column.array.categories), column.array.codes)
    return Series(np.asarray(column))


def _named_columns(X: Any) -> tuple[list[Any], Callable[[int], NDArray[Any]]] | None:
    """The headings, and a way to the column at each place."""
    if hasattr(X, "collect"):
        raise Error(f"this {type(X).__name__} has not been computed; pass X.collect()")
    if hasattr(X, "__arrow_c_stream__") and hasattr(type(X), "columns"):
        import pyarrow as pa

        table = pa.table(X)
        return table.column_names, lambda place: _arrow_values(table.column(place))
    if fields := getattr(getattr(X, "dtype", None), "names", None):
        return list(fields), lambda place: np.atleast_1d(X[fields[place]])
    if isinstance(X, Mapping):
        cells = list(X.values())
        return list(X), lambda place: np.atleast_1d(np.asarray(cells[place], object))
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        if not all(isinstance(row, Mapping) for row in X):
            raise Error("the samples differ in length or shape")
        keys = list({key: None for row in X for key in row})
        return keys, lambda place: np.fromiter((row.get(keys[place]) for row in X), object)
    return None


def _arrow_values(column: Any) -> NDArray[Any]:
    if str(column.type).startswith(("int", "uint", "float", "double")):
        return np.asarray(column)
    return np.fromiter(column.to_pylist(), object)


def _places(columns: Columns, header: list[Any]) -> list[int]:
    named = is_worded(header) or set(map(str, header)).issuperset(columns.names)
    if named and columns.names and tuple(header) != columns.names:
        return locate_columns(columns, header)
    check_count(columns, len(header))
    return list(range(columns.count))


def _is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float | np.floating) and value != value
    return is_nan or type(value).__name__ in _NULLS


def _present(values: NDArray[Any]) -> set[object]:
    return {str(value) for value in set(values.tolist()) if not _is_missing(value)}


def _numbers(column: Series, categories: Categories, takes_codes: bool) -> NDArray[Any]:
    values, codes = column
    if codes is not None:
        if takes_codes:
            return np.where(codes < 0, np.nan, codes)
        if categories and is_worded(values) and not is_worded(categories):
            raise ValueError("they are numbers, but it holds text")
        return np.take(np.append(_numbers(Series(values), categories, False), np.nan), codes)
    if categories:
        return _codes(values.tolist(), categories)
    if values.dtype.kind in NUMBERS:
        return values
    if values.dtype.kind not in "OU":
        raise TypeError(f"it holds {values.dtype}")
    return np.array([math.nan if _is_missing(value) else float(value) for value in values])


def _codes(values: list[Any], categories: Categories) -> NDArray[np.float64]:
    """A value that the model does not know is missing, unless it looks like a code."""
    codes = category_codes(categories)
    if all(isinstance(category, str) for category in categories):
        for value in set(values).difference(codes):
            if not isinstance(value, str) and not _is_missing(value):
                raise ValueError(f"they are text, such as {categories[0]!r}, but it holds {value}")
    return np.array([codes.get(value, math.nan) for value in values])
