"""The test of a comparison: rows or patches to classify, photos to scan, or pixels to mark."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from stumpc.data.overlap import overlaps
from stumpc.errors import Error
from stumpc.formats.images import ImageLike, grey, pixels, rgb
from stumpc.model import CellWindow, Columns, Label, Model, PixelPatch
from stumpc.optimiser.certificate import design_effect, lower_limit, upper_limit
from stumpc.optimiser.inputs import Photos
from stumpc.optimiser.photos import SAME_OBJECT
from stumpc.optimiser.repeats import counted_objects, looks, one_of_each
from stumpc.optimiser.traffic import Array, generator
from stumpc.progress import Report
from stumpc.tasks.compare.findings import Changes, Rate
from stumpc.tasks.compare.programs import Program
from stumpc.tasks.compare.samples import Test, drawn, drawn_pixels, true_classes

_TIMED_SAMPLES = 10_000
_TIMED_PHOTOS = 8
_TIMED_PIXELS = 2_000_000


class _Units(NamedTuple):
    """Of some rows, pixels or objects: which count as evidence, and the scenes that they are in."""

    counted: Array
    scenes: Array | None = None

    def rate(self, kind: str, label: Label | None, harmed: Array, about: Array) -> Rate:
        errors, units, effect = harmed & self.counted, about & self.counted, 1.0
        if self.scenes is not None:
            effect = design_effect(*(np.bincount(self.scenes, each) for each in (errors, units)))
        effective = errors.sum() / effect, units.sum() / effect
        count, total = int(harmed.sum()), int(about.sum())
        upper = max(upper_limit(*effective), count / max(total, 1))  # a repeat may be common
        return Rate(kind, label, count, total, lower_limit(*effective), upper)


class SampleTrial:
    """`samples` are those that paths are counted on; times are for a `unit`, and changes are of
    `things`. The first program given to `changes` is the original."""

    def __init__(self, model: Model, samples: Array, labels: Any, units: _Units) -> None:
        self.unit = self.things = "row" if isinstance(model.input, Columns) else "patch"
        self.samples, self.size, self._labels = samples, len(samples), model.head.labels
        self._truth = None if labels is None else true_classes(model, labels, len(samples))
        self._units = units
        # Few samples are repeated in a random order, or the call itself would be what is timed.
        self._timed = samples[np.random.default_rng(0).integers(len(samples), size=_TIMED_SAMPLES)]

    def changes(self, programs: Sequence[Program], report: Report) -> list[Changes]:
        labels = np.array(self._labels)
        answers = [(each.answers(self.samples)[:, None] == labels).argmax(1) for each in programs]
        return [self._compared(answers[0], each) for each in answers]

    def work(self, program: Program) -> int:
        """Do what is to be timed, and say how many units that was."""
        return len(program.answers(self._timed))

    def _compared(self, before: Array, after: Array) -> Changes:
        truth, total, differs = self._truth, len(before), before != after
        kinds = ["extra", "loss"] if len(self._labels) == 2 else ["loss"] * len(self._labels)
        rates = [self._units.rate("changed", None, differs, np.ones(total, bool))]
        for place, (kind, label) in enumerate(zip(kinds, self._labels, strict=True)):
            rates.append(
                self._units.rate(kind, label, differs & (before == place), before == place)
            )
        wrong = None if truth is None else int((after != truth).sum())
        changes = Changes(total, rates[0].errors, wrong=wrong, rates=tuple(rates))
        if len(self._labels) > 2:
            return changes
        false = None if truth is None else int((after > truth).sum())
        return replace(
            changes, accepted=rates[2].total, lost=rates[2].errors, false_positives=false
        )


class PixelTrial(SampleTrial):
    """Changes are counted on drawn pixels, and whole images are timed."""

    def __init__(self, model: Model, window: PixelPatch, photos: Photos, test: Test) -> None:
        patches, owners = drawn_pixels(window, photos)
        units = _Units(test.is_new[owners], test.groups.numbers[owners])
        super().__init__(model, patches, None, units)
        self.unit, self.things, self.size = "image", "pixel", len(photos)
        self._images = _some([rgb(photo) for photo in _spread(photos)])

    def work(self, program: Program) -> int:
        return len([program.runner.segment(image, threads=1) for image in self._images])


class PhotoTrial:
    """Changes are of objects. One that gets another class is both lost and extra."""

    unit, things = "image", "object"

    def __init__(self, model: Model, photos: Photos, test: Test) -> None:
        self.samples, self.size, self._photos = drawn(model, photos), len(photos), photos
        self._is_colour, self._test = isinstance(model.input, CellWindow), test
        self._classes = model.classes if len(model.classes) > 1 else []
        self._timed = _some([self._read(photo) for photo in _spread(photos)])

    def changes(self, programs: Sequence[Program], report: Report) -> list[Changes]:
        labels, seen = [], []
        lost: dict[Program, list[Array]] = {program: [] for program in programs}
        extra: dict[Program, list[int]] = {program: [] for program in programs}
        for index, photo in enumerate(map(self._read, self._photos)):
            report("Counting changed objects", index, self.size)
            found = [program.objects(photo) for program in programs]
            boxes, names = found[0]
            labels.append(names)
            seen.append(looks(photo, boxes))
            for program, (own_boxes, own_names) in zip(programs, found, strict=True):
                same = overlaps(boxes, own_boxes) >= SAME_OBJECT
                if self._classes:
                    same &= names[:, None] == own_names
                lost[program].append(same.sum(1) == 0)
                extra[program].append(int((~same.any(0)).sum()))
        counted = counted_objects(self._test.groups, seen)
        return [self._compared(labels, counted, lost[each], extra[each]) for each in programs]

    def work(self, program: Program) -> int:
        return len([program.objects(photo) for photo in self._timed])

    def _compared(
        self, labels: list[Array], counted: list[Array], lost: list[Array], extra: list[int]
    ) -> Changes:
        """Each list has an entry for each photo. The extra objects follow the original's."""
        photos, added = np.arange(self.size), np.ones(sum(extra), bool)
        owners = np.r_[photos.repeat(list(map(len, lost))), photos.repeat(extra)]
        is_found = np.arange(len(owners)) < len(owners) - len(added)
        is_lost = np.concatenate([*lost, ~added])
        is_counted = np.concatenate([*counted, added]) & self._test.is_new[owners]
        units = _Units(is_counted, self._test.groups.numbers[owners])
        rates = [
            units.rate("changed", None, is_lost | ~is_found, is_found),
            units.rate("extra", None, ~is_found, is_found),
            units.rate("loss", None, is_lost, is_found),
        ]
        for name in self._classes:
            is_own = np.concatenate([*(own == name for own in labels), ~added])
            rates.append(units.rate("loss", name, is_lost & is_own, is_own))
        total = int(is_found.sum())
        return Changes(total, rates[0].errors, total, int(is_lost.sum()), rates=tuple(rates))

    def _read(self, photo: ImageLike) -> Array:
        return pixels(photo) if self._is_colour else grey(photo)


Trial = SampleTrial | PhotoTrial


def trial_for(model: Model, test: Test) -> Trial:
    if isinstance(samples := test.samples, np.ndarray):
        speakers = one_of_each(test.groups.numbers, generator())
        counted = np.isin(np.arange(len(samples)), speakers) & test.is_new
        return SampleTrial(model, samples, test.labels, _Units(counted))
    if test.labels is not None:
        raise Error("labels are for rows and patches; use `evaluate` for images with boxes")
    if isinstance(model.input, PixelPatch):
        return PixelTrial(model, model.input, samples, test)
    return PhotoTrial(model, samples, test)


def _spread(photos: Photos) -> Photos:
    return photos[:: -(-len(photos) // _TIMED_PHOTOS)]


def _some(images: list[Array]) -> list[Array]:
    """As many as can be timed quickly."""
    areas = np.cumsum([image.shape[0] * image.shape[1] for image in images])
    return images[: 1 + int(np.searchsorted(areas, _TIMED_PIXELS))]
