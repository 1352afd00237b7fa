"""Measure what integer arithmetic changes, by running its exported C beside the exact code."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cffi
import numpy as np
from numpy.typing import NDArray

from stumpc.compiler import pipeline, toolchain
from stumpc.errors import Error
from stumpc.formats.arrays import as_samples
from stumpc.formats.images import ImageLike, grey
from stumpc.model import Ensemble, Model
from stumpc.model.rules import unshortened

_DECLARATIONS = """
typedef struct { const void *pixels; int32_t width, height; ptrdiff_t stride; } image;
typedef struct { int32_t scale_factor, min_neighbors, limits[5]; } options;
options probe_default_options(void);
size_t probe_workspace_size(int32_t, int32_t);
int probe_detect(const image *, const options *, void *, size_t, void *, size_t, size_t *);
int probe_classify_rows(const void *, size_t, ptrdiff_t, ptrdiff_t, void *, size_t, void *, void *);
int probe_predict_rows(const void *, size_t, ptrdiff_t, ptrdiff_t, void *, size_t, void *);
"""
_HIT_BYTES, _BOX_WORDS = 56, 8
_WORKSPACE_TOO_SMALL = 2


@dataclass
class Tally:
    """How many things the exact code accepts, and how many the integer code lacks or adds."""

    exact: int = 0
    lost: int = 0
    gained: int = 0

    def add(self, exact: NDArray[Any], rounded: NDArray[Any]) -> None:
        before, after = (Counter(map(tuple, boxes.tolist())) for boxes in (exact, rounded))
        self.exact += len(exact)
        self.lost += (before - after).total()
        self.gained += (after - before).total()


@dataclass
class Changes:
    """A window or an object that moves by one pixel counts as both lost and gained."""

    scanned: int
    windows: Tally
    objects: Tally


def integer_changes(model: Model, images: Iterable[ImageLike]) -> Changes:
    """Compares the accepted windows and the grouped objects, at the model's own settings."""
    changes = Changes(0, Tally(), Tally())
    with tempfile.TemporaryDirectory(prefix="stumpc-", ignore_cleanup_errors=True) as folder:
        rounded, exact = _IntegerDetector(model, Path(folder)), pipeline.compile(model)
        for image in map(grey, images):
            scan = exact.scan(image)
            changes.scanned += scan.windows
            for tally, least in (changes.windows, 0), (changes.objects, exact.policy.min_neighbors):
                tally.add(scan.detections(least).boxes, rounded.boxes(image, least, len(scan.hits)))
    return changes


def integer_row_changes(model: Model, rows: NDArray[Any]) -> Tally:
    """Compares the rows that are given the second label."""
    tally, second = Tally(), model.head.labels[1]
    exact = pipeline.compile(model).predict(rows) == second
    tally.add(np.argwhere(exact), np.argwhere(integer_answers(model, rows) == second))
    return tally


def integer_answers(model: Model, rows: NDArray[Any]) -> NDArray[Any]:
    """The label of each row, or a regressor's values as (N, outputs)."""
    rows, labels, plain = as_samples(model.input, rows), model.head.labels, unshortened(model.rule)
    with tempfile.TemporaryDirectory(prefix="stumpc-", ignore_cleanup_errors=True) as folder:
        detector = _IntegerDetector(model, Path(folder))
        if isinstance(plain, Ensemble) and not labels:
            return detector.values(rows, len(plain.biases))
        return np.take(labels, detector.classes(rows, "u1" if len(labels) == 2 else "i4"))


class _IntegerDetector:
    def __init__(self, model: Model, folder: Path) -> None:
        files = pipeline.export(model, folder, name="probe", shape="integer")
        source, self._header = (file.read_text() for file in files[:2])
        library = folder / f"probe{toolchain.SUFFIX}"
        library.write_bytes(toolchain.build([(source, [f"-I{folder}", "-fvisibility=default"])]))
        self._ffi = cffi.FFI()
        self._ffi.cdef(_DECLARATIONS)
        self._calls: Any = self._ffi.dlopen(str(library))

    def classes(self, rows: NDArray[Any], kind: str) -> NDArray[Any]:
        results = np.empty(len(rows), kind)
        self._calls.probe_classify_rows(*self._batch(rows, results), self._ffi.NULL)
        return results

    def values(self, rows: NDArray[Any], outputs: int) -> NDArray[np.float64]:
        results = np.empty((len(rows), outputs), np.int32)
        self._calls.probe_predict_rows(*self._batch(rows, results))
        return results / int(re.findall(r"_SCORE_UNIT (\d+)", self._header)[0])

    def _batch(self, rows: NDArray[Any], results: NDArray[Any]) -> tuple[Any, ...]:
        ffi = self._ffi
        size = ffi.cast("size_t (*)(void)", self._calls.probe_workspace_size)()
        room = ffi.new("char[]", size), size, ffi.from_buffer(results)
        return ffi.from_buffer(rows), *rows.shape, 1, *room

    def boxes(self, pixels: NDArray[np.uint8], min_neighbors: int, hits: int) -> NDArray[np.int32]:
        """`hits` is about how many windows to make room for."""
        ffi, (height, width) = self._ffi, pixels.shape
        buffer = ffi.from_buffer(np.ascontiguousarray(pixels))
        image, count = ffi.new("image *", (buffer, width, height, width)), ffi.new("size_t *")
        options = ffi.new("options *", self._calls.probe_default_options())
        options.min_neighbors = min_neighbors
        size = self._calls.probe_workspace_size(width, height) + _HIT_BYTES * (4 * hits + 10_000)
        boxes = np.empty((size // _HIT_BYTES, _BOX_WORDS), np.int32)
        room = ffi.new("char[]", size), size, ffi.from_buffer(boxes), len(boxes)
        if status := self._calls.probe_detect(image, options, *room, count):
            crowded = status == _WORKSPACE_TOO_SMALL
            raise Error(f"the integer scan {'accepts far more' if crowded else 'refuses an image'}")
        return boxes[: count[0], :4]
