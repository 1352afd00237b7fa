"""A built model, as Python sees it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.arrays import as_samples
from stumpc.formats.files import PathLike, write_atomically
from stumpc.formats.images import ImageLike, pixels
from stumpc.model import Window
from stumpc.model.reference import Outcome
from stumpc.runtime.description import read_description
from stumpc.runtime.library import Library, ffi, open_saved
from stumpc.runtime.scan import Detections, Scan, Size
from stumpc.runtime.threads import scratch

__all__ = ["Detections", "Detector", "load"]

_TO_DECIDE, _TO_COUNT, _TO_SCORE = range(3)


class Detector:
    """Made by `stumpc.compile` and `stumpc.load`. Any number of threads may share one."""

    def __init__(self, library: Library, saved_form: Callable[[], bytes] | None = None) -> None:
        self._library, self._saved_form = library, saved_form
        self.name, self.input, self.output = read_description(library.description)
        self.classes_ = np.array(self.output.labels)

    def __repr__(self) -> str:
        return f"Detector({self.name!r}, {self.input})"

    @property
    def vector_bits(self) -> int:
        """The width of the vectors in use, or 0 for portable code."""
        return int(8 * self._library.calls.vector_bytes)

    def detect(
        self,
        image: ImageLike,
        scale_factor: float | None = None,
        min_neighbors: int | None = None,
        *,
        min_size: Size = None,
        max_size: Size = None,
        threads: int | None = None,
    ) -> Detections:
        """Find objects in a file, a Pillow image, or a grey or RGB array.

        Boxes lie within `min_size` and `max_size`, each (width, height). The scale factor and the
        neighbour count default to the model's; `min_neighbors=0` gives every accepted window.
        """
        scan = self.scan(image, scale_factor, min_size=min_size, max_size=max_size, threads=threads)
        return scan.detections(
            self.window.min_neighbors if min_neighbors is None else min_neighbors
        )

    def scan(
        self,
        image: ImageLike,
        scale_factor: float | None = None,
        *,
        min_size: Size = None,
        max_size: Size = None,
        threads: int | None = None,
        nearest_size: bool = False,
    ) -> Scan:
        """The scan behind `detect`, for those who need its windows and their pixels."""
        factor = self.window.scale_factor if scale_factor is None else scale_factor
        return Scan(
            self._library, self.window, pixels(image), factor, min_size, max_size, threads,
            nearest_size,
        )  # fmt: skip

    @property
    def window(self) -> Window:
        if not isinstance(self.input, Window):
            raise Error(f"the model {self.name!r} classifies table rows and cannot scan an image")
        return self.input

    def predict(self, X: object) -> NDArray[Any]:
        """The label of each row or patch."""
        return self.classes_.take(self._classify(X, _TO_DECIDE, "u1"))

    def decision_function(self, X: object) -> NDArray[np.float64]:
        """The score of each row or patch, which is at least 0 for the second class."""
        return self._classify(X, _TO_SCORE, "f8")

    def predict_proba(self, X: object) -> NDArray[np.float64]:
        """The chance of each class, as (N, 2)."""
        log_odds = self.output.link_scale * self.decision_function(X)
        return np.exp(-np.logaddexp(0, np.stack([log_odds, -log_odds], axis=1)))

    def path_lengths(self, X: object) -> NDArray[np.int64]:
        """The number of tests on the model's way to each decision."""
        return self._classify(X, _TO_COUNT, "i8")

    def outcome(self, X: object) -> Outcome:
        accepted = self._classify(X, _TO_DECIDE, "u1").view(bool)
        return Outcome(accepted, self.decision_function(X), self.path_lengths(X))

    def save(self, path: PathLike) -> None:
        """Write a library that `load` opens with no compiler, on any CPU of this family."""
        if self._saved_form is None:
            raise Error("this detector reads its model at run time; compile the model to save it")
        write_atomically(path, self._saved_form())

    def _classify(self, X: object, why: int, dtype: str) -> NDArray[Any]:
        samples, calls = as_samples(self.input, X), self._library.calls
        result = np.empty(len(samples), dtype)
        workspace = (
            ffi.from_buffer(scratch(calls.workspace_bytes)) if calls.workspace_bytes else ffi.NULL
        )
        calls.classify(
            self._library.tables, ffi.from_buffer(samples), len(samples), why, workspace,
            ffi.from_buffer(result),
        )  # fmt: skip
        return result


def load(path: PathLike) -> Detector:
    """Open a library that `Detector.save` wrote. It is machine code: load only what you trust."""
    library, content = open_saved(path)
    return Detector(library, lambda: content)
