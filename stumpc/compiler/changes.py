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
from stumpc.formats.images import ImageLike, grey, pixels
from stumpc.model import CellWindow, Columns, Ensemble, Model
from stumpc.model.rules import unshortened

_DECLARATIONS = """
typedef struct {
    int32_t format, width, height; const void *planes[3]; ptrdiff_t strides[3]; int full_range;
} frame;
typedef struct { int32_t scale_factor, min_neighbors, limits[5]; } options;
options probe_default_options(void);
size_t probe_workspace_size(int32_t, int32_t);
size_t probe_find_bytes(int32_t, int32_t, int32_t), probe_object_size(void);
size_t probe_label_offset(void);
int probe_find(const frame *, const options *, int32_t, void *, size_t, void *, size_t, size_t *);
void probe_classify_patches(const void *, size_t, int32_t, int32_t, void *, size_t, void *);
int probe_classify_rows(const void *, size_t, ptrdiff_t, ptrdiff_t, void *, size_t, void *, void *);
int probe_predict_rows(const void *, size_t, ptrdiff_t, ptrdiff_t, void *, size_t, void *);
"""
_FOR_OBJECTS = """
size_t probe_object_size(void) { return sizeof(probe_object); }
size_t probe_label_offset(void) { return offsetof(probe_object, label); }
"""
_FOR_PATCHES = """
void probe_classify_patches(const uint8_t *pixels, size_t count, int32_t height, int32_t width,
                            void *workspace, size_t size, int *accepted)
{
    for (; count--; pixels += height * width)
        probe_classify(pixels, width, workspace, size, accepted++, NULL);
}
"""
_OWN_ANGLES = -1
_WORKSPACE_TOO_SMALL, _TOO_MANY_BOXES = 2, 3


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
    rounded, exact = IntegerDetector(model), pipeline.compile(model)
    for image in map(pixels if isinstance(model.input, CellWindow) else grey, images):
        scan = exact.scan(image)
        changes.scanned += scan.windows
        for tally, least in (changes.windows, 0), (changes.objects, exact.policy.min_neighbors):
            tally.add(scan.detections(least).boxes, rounded.boxes(image, least))
    return changes


def integer_row_changes(model: Model, rows: NDArray[Any]) -> Tally:
    """Compares the rows that are given the second label."""
    tally, second = Tally(), model.head.labels[1]
    exact = pipeline.compile(model).predict(rows) == second
    tally.add(np.argwhere(exact), np.argwhere(integer_answers(model, rows) == second))
    return tally


def integer_answers(model: Model, rows: NDArray[Any]) -> NDArray[Any]:
    """The label of each row, or a regressor's values as (N, outputs)."""
    detector, plain = IntegerDetector(model), unshortened(model.rule)
    if isinstance(plain, Ensemble) and not model.head.labels:
        return detector.values(as_samples(model.input, rows), len(plain.biases))
    return detector.labels(rows)


class IntegerDetector:
    """A model's exported C in the integer shape, built for this machine."""

    def __init__(self, model: Model) -> None:
        self._model, self._ffi = model, cffi.FFI()
        self._ffi.cdef(_DECLARATIONS)
        with tempfile.TemporaryDirectory(prefix="stumpc-", ignore_cleanup_errors=True) as folder:
            files = pipeline.export(model, folder, name="probe", shape="integer")
            source, self._header = (file.read_text() for file in files[:2])
            if not isinstance(model.input, Columns):
                source += _FOR_OBJECTS + _FOR_PATCHES * (not isinstance(model.input, CellWindow))
            library = Path(folder, f"probe{toolchain.SUFFIX}")
            flags = [f"-I{folder}", "-fvisibility=default"]
            library.write_bytes(toolchain.build([(source, flags)]))
            self._calls: Any = self._ffi.dlopen(str(library))

    def labels(self, given: NDArray[Any]) -> NDArray[Any]:
        """Of rows, or of grey patches."""
        samples, labels, ffi = (
            as_samples(self._model.input, given),
            self._model.head.labels,
            self._ffi,
        )
        if isinstance(self._model.input, Columns):
            return np.take(labels, self._classes(samples, "u1" if len(labels) == 2 else "i4"))
        size, accepted = self._calls.probe_workspace_size(0, 0), np.empty(len(samples), np.intc)
        room = ffi.new("char[]", size), size, ffi.from_buffer(accepted)
        self._calls.probe_classify_patches(ffi.from_buffer(samples), *samples.shape, *room)
        return np.take(labels, accepted)

    def _classes(self, rows: NDArray[Any], kind: str) -> NDArray[Any]:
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

    def boxes(
        self, image: NDArray[np.uint8], min_neighbors: int, scale_factor: float | None = None
    ) -> NDArray[np.int32]:
        return self.objects(image, min_neighbors, scale_factor)[0]

    def objects(
        self, image: NDArray[np.uint8], min_neighbors: int, scale_factor: float | None = None
    ) -> tuple[NDArray[np.int32], NDArray[np.str_]]:
        """The boxes and the classes, in a grey or an RGB image."""
        ffi, calls, (height, width) = self._ffi, self._calls, image.shape[:2]
        packed = np.ascontiguousarray(image if image.ndim == 2 else image[..., :3])
        first, count = ffi.from_buffer(packed), ffi.new("size_t *")
        frame = ffi.new("frame *", (packed.ndim - 2, width, height, [first], [packed.strides[0]]))
        options = ffi.new("options *", calls.probe_default_options())
        options.min_neighbors = min_neighbors
        options.scale_factor = round(1000 * scale_factor) if scale_factor else options.scale_factor
        size, capacity = calls.probe_find_bytes(width, height, _OWN_ANGLES), 1024
        while size < 1 << 31:
            objects = np.empty((capacity, calls.probe_object_size() // 4), np.int32)
            room = ffi.new("char[]", size), size, ffi.from_buffer(objects), capacity
            status = calls.probe_find(frame, options, _OWN_ANGLES, *room, count)
            if status == _WORKSPACE_TOO_SMALL:
                size = max(count[0], 2 * size)
            elif status == _TOO_MANY_BOXES:
                capacity = count[0]
            elif status:
                raise Error("the integer scan refuses an image")
            else:
                found, classes = objects[: count[0]], self._model.classes or [self._model.label]
                return found[:, :4], np.take(classes, found[:, calls.probe_label_offset() // 4])
        raise Error("the integer scan accepts too many windows")
