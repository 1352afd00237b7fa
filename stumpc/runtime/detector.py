"""A built model, as Python sees it."""

import hashlib
import math
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.arrays import as_rows, as_samples
from stumpc.formats.files import PathLike, naming, write_atomically
from stumpc.formats.images import ImageLike, in_rgb_order, rgb
from stumpc.formats.native import VERSION, dumps_earlier, loads
from stumpc.formats.outputs import claim, kinds
from stumpc.model import CellWindow, Columns, PixelPatch, Threshold, Window
from stumpc.model.reference import Outcome, evaluate
from stumpc.runtime.angles import detect_at_angles
from stumpc.runtime.cell_scan import CellScan, least_score, own_hits, suppressed
from stumpc.runtime.description import read_description
from stumpc.runtime.ensemble import EnsembleCalls
from stumpc.runtime.findings import Detections, Extras
from stumpc.runtime.library import Library, ffi, open_saved
from stumpc.runtime.rows import classify_rows
from stumpc.runtime.scan import Hits, Scan, Size, grouped, is_number, whole_number
from stumpc.runtime.segment import segment_image
from stumpc.runtime.threads import scratch

__all__ = ["Detections", "Detector", "is_library", "load"]

# Gives a function and its arguments that make the detector again, in any process.
Recipe = Callable[[], tuple[Callable[..., "Detector"], tuple[str | bytes, ...]]]

_TO_DECIDE, _TO_COUNT, _TO_SCORE = range(3)
_RESULTS = np.dtype("u1"), np.dtype("i8"), np.dtype("f8")
_LARGEST_EXPONENT = 709.0
_fill_pair: Any = struct.Struct("dd").pack_into  # quicker than NumPy's indexing


class Detector:
    """Made by `stumpc.compile` and `stumpc.load`. Any number of threads may share one."""

    def __init__(
        self,
        library: Library,
        recipe: Recipe,
        saved_form: Callable[[], bytes] | None = None,
        model_file: bytes = b"",
    ) -> None:
        self._model_file = model_file
        self._library, self._recipe, self._saved_form = library, recipe, saved_form
        self._described = described = read_description(library.description)
        self.name, self.input, self.head = described.name, described.input, described.head
        self.policy, self.stages = described.policy, described.stages
        self.extras = Extras.of(described)
        self._by_score = described.by_score
        self.classes_ = np.array(self.head.labels)
        self._row_shapes: tuple[tuple[int, ...], ...] = ()
        self._ensemble = None
        if isinstance(self.input, Columns) and not isinstance(self.head, Threshold):
            self._ensemble = EnsembleCalls(library, self.input, self.head, described.outputs)
        elif isinstance(self.input, Columns):
            self._row_shapes = (1, self.input.count), (self.input.count,)
            self._row_type = np.dtype(self.input.precision)
            self._classify_row = library.calls.classify_row
            self._one_label = self.classes_[:1], self.classes_[1:]

    def __repr__(self) -> str:
        return f"Detector({self.name!r}, {self.input})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Whoever receives a detector builds, or picks from a saved library, code for their CPU."""
        return self._recipe()

    def fingerprint(self, model_version: int = VERSION) -> str:
        """Differs between models, but not between machines. It is a digest of the model's text."""
        content, *options = self._recipe()[1]
        if model_version < VERSION and isinstance(content, str):
            content = dumps_earlier(loads(content), model_version, self._model_file)
        return hashlib.sha256(repr((content, *options)).encode()).hexdigest()

    @property
    def names(self) -> list[str]:
        """The classes that a detector of objects finds, in their order."""
        return list(self._described.names.tolist())

    @property
    def trained_on(self) -> str:
        """Fingerprints of its training images, by which `evaluate` knows them."""
        return self._described.trained_on

    @property
    def vector_bits(self) -> int:
        """The width of the vectors in use, or 0 for portable code."""
        return int(8 * self._library.calls.vector_bytes)

    @property
    def library_bytes(self) -> int:
        """The size of the library that is in use."""
        return self._library.file_bytes

    @property
    def workspace_bytes(self) -> int:
        """What each thread works in, beside an image and its hits."""
        return int(self._library.calls.workspace_bytes)

    def detect(
        self,
        image: ImageLike,
        scale_factor: float | None = None,
        min_neighbors: int | None = None,
        *,
        confidence: float | None = None,
        min_size: Size = None,
        max_size: Size = None,
        threads: int | None = None,
        order: str = "rgb",
        max_angle: float | None = None,
    ) -> Detections:
        """Find objects in a file, a Pillow image, or a grey or RGB array.

        `confidence`, from 0 to 1, keeps the objects of at least that chance. `min_neighbors` holds
        their scores to a threshold instead. It and the scale factor default to the model's.
        Boxes lie within `min_size` and `max_size`, each (width, height).
        `order="bgr"` takes the arrays of cv2. `max_angle`, up to 180, finds objects that lean by so
        many degrees either way; by default it is the model's own range.
        """
        colours = in_rgb_order(image, order)
        settings = scale_factor, min_size, max_size, threads, False
        least = self.threshold(min_neighbors, confidence)
        if max_angle is None:
            found = self._scan(colours, *settings).detections(least)
        else:
            self.window.check()

            def scan(turned: NDArray[np.uint8], angles: tuple[int, int]) -> Scan:
                return self._scan(turned, *settings, angles)

            library, described = self._library, self._described
            found = detect_at_angles(library, described, colours, max_angle, least, scan)
        return found[found.chances >= confidence] if confidence else found

    def threshold(self, min_neighbors: int | None, confidence: float | None) -> int:
        """The score that a box must pass, before any is dropped for its chance."""
        if confidence is None:
            least = self.policy.min_neighbors if min_neighbors is None else min_neighbors
            return least_score(self._described, least)
        if min_neighbors is not None:
            raise Error("give a confidence or min_neighbors, not both")
        if not (is_number(confidence) and 0 <= confidence <= 1):
            raise Error(f"the confidence must be from 0 to 1, not {confidence!r}")
        if not self.policy.calibration:
            raise Error(
                f"the model {self.name!r} gives no chances; "
                "hold its scores to a threshold with min_neighbors"
            )
        too_low = (score for score, chance in self.policy.calibration if chance < confidence)
        return max(math.floor(max(too_low, default=1)), 1)

    def scan(
        self,
        image: ImageLike,
        scale_factor: float | None = None,
        *,
        min_size: Size = None,
        max_size: Size = None,
        threads: int | None = None,
        nearest_size: bool = False,
        order: str = "rgb",
    ) -> Scan:
        """The scan behind `detect`, for those who need its windows and their pixels."""
        colours = in_rgb_order(image, order)
        return self._scan(colours, scale_factor, min_size, max_size, threads, nearest_size)

    def _scan(self, colours: NDArray[np.uint8], scale_factor: float | None, *settings: Any) -> Scan:
        kind = CellScan if isinstance(self.window, CellWindow) else Scan
        factor = self.policy.scale_factor if scale_factor is None else scale_factor
        return kind(self._library, self._described, colours, factor, *settings)

    def group(self, hits: Hits, min_neighbors: int) -> Hits:
        """Group any part of a scan's hits as `detect` groups them all."""
        if not isinstance(self.window, CellWindow):
            return grouped(self._library, hits, min_neighbors)
        least = whole_number(min_neighbors, "the neighbour count")
        return suppressed(self._library, own_hits(self._described, hits), least)

    @property
    def window(self) -> Window | CellWindow:
        if isinstance(self.input, Columns):
            raise Error(f"the model {self.name!r} classifies table rows and cannot scan an image")
        if isinstance(self.input, PixelPatch):
            raise Error(f"the model {self.name!r} marks pixels and finds no boxes; use segment")
        return self.input

    def segment(self, image: ImageLike, *, threads: int | None = None) -> NDArray[np.bool_]:
        """The mask (height, width) of the class in a file, a Pillow image or an RGB array."""
        return self._segment(image, _TO_DECIDE, threads).view(bool)

    def pixel_scores(self, image: ImageLike, *, threads: int | None = None) -> NDArray[np.float64]:
        """The score of each pixel, as (height, width)."""
        return self._segment(image, _TO_SCORE, threads)

    def predict(self, X: object, *, threads: int | None = None) -> NDArray[Any]:
        """The label of each row or patch, or a regressor's values. Threads share large batches."""
        if self._ensemble:
            return self._ensemble.predict(X, threads)
        if (accepted := self._one_row(X, _TO_DECIDE)) is not None:
            return self._one_label[accepted > 0].copy()
        return self.classes_.take(self._classify(X, _TO_DECIDE, threads))

    def decision_function(self, X: object, *, threads: int | None = None) -> NDArray[np.float64]:
        """The score of each row or patch, which is at least 0 for the second class.

        A model of more classes has a score for each. A regressor's come before its link.
        """
        if self._ensemble:
            return self._ensemble.scores(X, threads)
        if (score := self._one_row(X, _TO_SCORE)) is not None:
            return np.array([score])
        return self._classify(X, _TO_SCORE, threads)

    def predict_proba(self, X: object, *, threads: int | None = None) -> NDArray[np.float64]:
        """The chance of each class, as (N, classes)."""
        if self._ensemble:
            return self._ensemble.chances(X, threads)
        if (score := self._one_row(X, _TO_SCORE)) is None:
            with np.errstate(over="ignore"):
                return _chances(self.head.link_scale * self._classify(X, _TO_SCORE, threads))
        odds = math.exp(min(self.head.link_scale * score, _LARGEST_EXPONENT))
        chances = np.empty((1, 2))
        _fill_pair(chances, 0, 1 / (1 + odds), odds / (1 + odds))
        return chances

    def answers(self, X: object) -> tuple[NDArray[Any], NDArray[np.float64], NDArray[np.float64]]:
        """What `predict`, `predict_proba` and `decision_function` give."""
        scores = self.decision_function(X)
        if self._ensemble:
            return self.predict(X), self.predict_proba(X), scores
        labels = self.classes_.take(scores >= 0) if self._by_score else self.predict(X)
        with np.errstate(over="ignore"):
            return labels, _chances(self.head.link_scale * scores), scores

    def path_lengths(self, X: object) -> NDArray[np.int64]:
        """The number of tests on the model's way to each decision."""
        if model := self._described.counted_model:
            return evaluate(model, as_samples(self.input, X)).path
        return self._classify(X, _TO_COUNT)

    def outcome(self, X: object) -> Outcome:
        if len(self.classes_) != 2:
            raise Error("a model of many classes, or of values, gives no yes or no")
        accepted = self._classify(X, _TO_DECIDE).view(bool)
        return Outcome(accepted, self.decision_function(X), self.path_lengths(X))

    def save(self, path: PathLike) -> None:
        """Write a library that `load` opens with no compiler, on any CPU of this family."""
        if self._saved_form is None:
            raise Error("this detector reads its model at run time; compile the model to save it")
        claim((path, kinds.LIBRARY))
        write_atomically(path, self._saved_form())

    def _segment(self, image: ImageLike, why: int, threads: int | None) -> NDArray[Any]:
        if not isinstance(self.input, PixelPatch):
            raise Error(f"the model {self.name!r} is not a segmenter")
        colour = rgb(image)
        results = np.empty(colour.shape[:2], _RESULTS[why])
        segment_image(self._library, colour, why, results, threads)
        return results

    def _one_row(self, X: Any, why: int) -> float | None:
        """The result for an array of one row, which skips all that a batch needs; else None."""
        if type(X) is not np.ndarray or X.shape not in self._row_shapes:
            return None
        row = X if X.dtype is self._row_type else as_samples(self.input, X)
        result: float = self._classify_row(self._library.tables, row.tobytes(), why)
        return result

    def _classify(self, X: object, why: int, threads: int | None = None) -> NDArray[Any]:
        if isinstance(self.input, Columns) and why != _TO_COUNT:
            rows = as_rows(self.input, X)
            results = np.empty(len(rows), _RESULTS[why])
            classify_rows(self._library, rows, why, results, threads)
            return results
        samples, calls = as_samples(self.input, X), self._library.calls
        results = np.empty(len(samples), _RESULTS[why])
        calls.classify(
            self._library.tables, ffi.from_buffer(samples), len(samples), why,
            ffi.from_buffer(scratch(calls.workspace_bytes)), ffi.from_buffer(results),
        )  # fmt: skip
        return results


def _chances(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    odds = np.exp(np.minimum(log_odds, _LARGEST_EXPONENT, out=log_odds), out=log_odds)
    chances, whole = np.empty((len(odds), 2)), odds + 1
    np.divide(1, whole, out=chances[:, 0])
    np.divide(odds, whole, out=chances[:, 1])
    return chances


def is_library(path: PathLike) -> bool:
    """Whether the name is that of a saved library. Only such a name lets a file run as code."""
    return Path(path).suffix.lower() in (".so", ".dll", ".dylib")


def load(path: PathLike) -> Detector:
    """Open a library that `Detector.save` wrote. It is machine code: load only what you trust."""
    with naming(path):
        return _load_received(Path(path).read_bytes())


def _load_received(content: bytes) -> Detector:
    library, content = open_saved(content)
    return Detector(library, lambda: (_load_received, (content,)), lambda: content)
