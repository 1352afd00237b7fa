"""The answers of a built ensemble: classes, chances or values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.arrays import as_rows, as_samples
from stumpc.model import Columns, Identity, Softmax
from stumpc.runtime.library import Library, ffi
from stumpc.runtime.rows import classify_rows

_CLASS, _SCORES, _LINKED = 0, 2, 3  # as in `library/ensemble.h`


class EnsembleCalls:
    """Results are (N, outputs). One value, and the score of two classes, are (N,)."""

    def __init__(
        self, library: Library, columns: Columns, head: Softmax | Identity, outputs: int
    ) -> None:
        self._library, self._columns, self._classes = library, columns, np.array(head.labels)
        shape, are_two = (
            () if outputs == 1 and not head.labels else (outputs,),
            len(head.labels) == 2,
        )
        self._shapes = {_LINKED: shape, _SCORES: () if are_two else shape}
        self._class_type = "u1" if are_two else "i4"
        self._one_label = [self._classes[index : index + 1] for index in range(len(head.labels))]
        self._row_shapes = (1, columns.count), (columns.count,)
        self._row_type = np.dtype(columns.precision)
        self._classify_row, self._fill_row = library.calls.classify_row, library.calls.fill_row

    def predict(self, X: object, threads: int | None) -> NDArray[Any]:
        if not self._one_label:
            return self._results(X, _LINKED, threads)
        if row := self._one_row(X):
            return self._one_label[int(self._classify_row(ffi.NULL, row, _CLASS))].copy()
        rows = as_rows(self._columns, X)
        places = np.empty(len(rows), self._class_type)
        classify_rows(self._library, rows, _CLASS, places, threads)
        return self._classes.take(places)

    def scores(self, X: object, threads: int | None) -> NDArray[np.float64]:
        return self._results(X, _SCORES, threads)

    def chances(self, X: object, threads: int | None) -> NDArray[np.float64]:
        if not self._one_label:
            raise Error("a regressor has no classes and no chances; predict gives its values")
        return self._results(X, _LINKED, threads)

    def _results(self, X: object, why: int, threads: int | None) -> NDArray[np.float64]:
        shape = self._shapes[why]
        if not (row := self._one_row(X)):
            rows = as_rows(self._columns, X)
            results = np.empty((len(rows), *shape))
            classify_rows(self._library, rows, why, results, threads)
        elif shape:
            self._fill_row(row, why, ffi.from_buffer(results := np.empty((1, *shape))))
        else:
            results = np.array([self._classify_row(ffi.NULL, row, why)])
        return results

    def _one_row(self, X: Any) -> bytes | None:
        """The bytes of an array of one row, which skips all that a batch needs."""
        if type(X) is not np.ndarray or X.shape not in self._row_shapes:
            return None
        return (X if X.dtype is self._row_type else as_samples(self._columns, X)).tobytes()
