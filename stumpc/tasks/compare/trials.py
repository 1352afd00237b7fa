"""The test of a comparison: rows or patches to classify, photos to scan, or pixels to mark."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stumpc.data.overlap import overlaps
from stumpc.errors import Error
from stumpc.formats.images import ImageLike, grey, pixels, rgb
from stumpc.model import CellWindow, Columns, Model, PixelPatch
from stumpc.optimiser.inputs import Photos
from stumpc.optimiser.photos import SAME_OBJECT
from stumpc.optimiser.traffic import Array
from stumpc.progress import Report
from stumpc.tasks.compare.findings import Changes
from stumpc.tasks.compare.programs import Program
from stumpc.tasks.compare.samples import drawn, true_classes

_TIMED_SAMPLES = 10_000
_TIMED_PHOTOS = 8
_TIMED_PIXELS = 2_000_000


class SampleTrial:
    """`samples` are those that paths are counted on; times are for a `unit`, and changes are of
    `things`. The first program given to `changes` is the original."""

    def __init__(self, model: Model, samples: Array, labels: Any) -> None:
        self.unit = self.things = "row" if isinstance(model.input, Columns) else "patch"
        self.samples, self.size, self._labels = samples, len(samples), np.array(model.head.labels)
        self._truth = None if labels is None else true_classes(model, labels, len(samples))
        # Few samples are repeated in a random order, or the call itself would be what is timed.
        self._timed = samples[np.random.default_rng(0).integers(len(samples), size=_TIMED_SAMPLES)]

    def changes(self, programs: Sequence[Program], report: Report) -> list[Changes]:
        answers = [program.answers(self.samples)[:, None] == self._labels for program in programs]
        return [self._compared(answers[0].argmax(1), each.argmax(1)) for each in answers]

    def work(self, program: Program) -> int:
        """Do what is to be timed, and say how many units that was."""
        return len(program.answers(self._timed))

    def _compared(self, before: Array, after: Array) -> Changes:
        truth, total, changed = self._truth, len(before), int((before != after).sum())
        wrong = None if truth is None else int((after != truth).sum())
        if len(self._labels) > 2:
            return Changes(total, changed, wrong=wrong)
        false = None if truth is None else int((after > truth).sum())
        return Changes(total, changed, int(before.sum()), int((after < before).sum()), wrong, false)


class PixelTrial(SampleTrial):
    """Changes are counted on drawn pixels, and whole images are timed."""

    def __init__(self, model: Model, photos: Photos) -> None:
        super().__init__(model, drawn(model, photos), None)
        self.unit, self.things, self.size = "image", "pixel", len(photos)
        self._images = _some([rgb(photo) for photo in _spread(photos)])

    def work(self, program: Program) -> int:
        return len([program.runner.segment(image, threads=1) for image in self._images])


class PhotoTrial:
    """Changes are of objects. Integer code is slow here, so it is tried on the timed photos."""

    unit, things = "image", "object"

    def __init__(self, model: Model, photos: Photos) -> None:
        self.samples, self.size, self._photos = drawn(model, photos), len(photos), photos
        self._is_colour = isinstance(model.input, CellWindow)
        self._timed = _some([self._read(photo) for photo in _spread(photos)])

    def changes(self, programs: Sequence[Program], report: Report) -> list[Changes]:
        counts = {program: np.zeros(3, int) for program in programs}
        for is_integer, photos in ((False, self._photos), (True, self._timed)):
            tried = [program for program in programs[1:] if program.is_integer == is_integer]
            for index, photo in enumerate(
                map(self._read, photos if tried or not is_integer else [])
            ):
                report("Counting changed objects", index, len(photos))
                before = programs[0].boxes(photo)
                counts[programs[0]][0] += 0 if is_integer else len(before)
                for program in tried:
                    same = overlaps(before, program.boxes(photo)) >= SAME_OBJECT
                    counts[program] += len(before), (~same.any(1)).sum(), (~same.any(0)).sum()
        return [
            Changes(found, lost + extra, found, lost)
            for found, lost, extra in (counts[program].tolist() for program in programs)
        ]

    def work(self, program: Program) -> int:
        return len([program.boxes(photo) for photo in self._timed])

    def _read(self, photo: ImageLike) -> Array:
        return pixels(photo) if self._is_colour else grey(photo)


Trial = SampleTrial | PhotoTrial


def trial_for(model: Model, samples: Array | Photos, labels: Any) -> Trial:
    if isinstance(samples, np.ndarray):
        return SampleTrial(model, samples, labels)
    if labels is not None:
        raise Error("labels are for rows and patches; use `evaluate` for images with boxes")
    return (PixelTrial if isinstance(model.input, PixelPatch) else PhotoTrial)(model, samples)


def _spread(photos: Photos) -> Photos:
    return photos[:: -(-len(photos) // _TIMED_PHOTOS)]


def _some(images: list[Array]) -> list[Array]:
    """As many as can be timed quickly."""
    areas = np.cumsum([image.shape[0] * image.shape[1] for image in images])
    return images[: 1 + int(np.searchsorted(areas, _TIMED_PIXELS))]
