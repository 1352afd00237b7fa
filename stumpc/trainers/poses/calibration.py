"""Tries a model on held-out objects and photos, and gives its scores a fixed meaning.

A score of 10 is met by one false box in a frame of 640x480, and each 10 more by a tenth as many.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.model import Model
from stumpc.trainers.poses.samples import Photo, Rng, Samples
from stumpc.trainers.poses.sheets import Sheet
from stumpc.trainers.weak.kernels import Array

THRESHOLD = 20
_FRAME = 640 * 480
_LIFT = 256.0  # added to every score while trying, so that none falls under the least threshold
_SCORES = np.arange(0.0, 61, 2)


@dataclass(frozen=True)
class Trial:
    """The scores, before any scale, of each object (minus infinity if missed) and false box."""

    model: Model
    right: Array
    false: Array
    frames: float

    @classmethod
    def of(cls, model: Model, samples: Samples) -> Self:
        assert model.inspection
        plain = replace(model.inspection, weight=1.0, bias=_LIFT)
        detector = interpret(replace(model, inspection=plain))

        def objects(sheet: Sheet, rng: Rng) -> Array:
            size = int(abs(sheet.steps).mean())
            found = detector.detect(sheet.pixels, None, 1, min_size=(size // 2,) * 2, threads=1)
            centres = (found.boxes[:, :2] + found.boxes[:, 2:] / 2) @ (1, 1j)
            near = abs(centres[:, None] - sheet.centres) < 0.3 * size
            return np.asarray(
                np.where(near, found.scores[:, None], -np.inf).max(0, initial=-np.inf)
            )

        def others(photo: Photo, rng: Rng) -> tuple[Array, float]:
            found = detector.detect(photo.pixels, None, 1, threads=1)
            return found.scores[photo.is_clear(found.boxes)], math.prod(photo.pixels.shape[:2])

        sizes = 1.2 * samples.smallest, 2.4 * samples.smallest
        count = min(4 * len(samples.subjects), 2000)
        right = np.concatenate(list(samples.of_sheets(objects, count, sizes, (8,))))
        false, areas = zip(*samples.of_photos(others, 0.2, (9,), plain=True), strict=True)
        falling = np.sort(np.concatenate(false))[::-1]
        return cls(model, right - _LIFT, falling - _LIFT, sum(areas) / _FRAME)

    def calibrated(self) -> Model:
        """The chances are for photos that have one object for each frame of pixels."""
        assert self.model.inspection
        weight, bias = self._scale
        scores = (weight * self.right + bias).clip(max=_SCORES[-1])
        right = np.exp(-(((scores[:, None] - _SCORES) / 4) ** 2) / 2).mean(0) / (4 * math.tau**0.5)
        right += 0.1 / _SCORES[-1]  # other photos will have objects at any score
        false = 10 ** (1 - _SCORES / 10) * math.log(10) / 10
        chances = np.maximum.accumulate(right / (right + false)).round(3)
        calibration = tuple(zip(_SCORES.tolist(), chances.tolist(), strict=True))
        policy = replace(self.model.policy, min_neighbors=THRESHOLD, calibration=calibration)
        inspection = replace(self.model.inspection, weight=weight, bias=bias)
        return replace(self.model, policy=policy, inspection=inspection)

    def figures(self) -> tuple[float, float, float]:
        """Precision, recall and average precision, for one object in each frame."""
        weight, bias = self._scale
        right = np.sort(self.right[self.right > -np.inf])[::-1]
        recalls = np.arange(1, len(right) + 1) / len(self.right)
        precisions = recalls / (recalls + np.searchsorted(-self.false, -right) / self.frames)
        average = float(precisions.sum() / len(self.right))
        if not (found := int(np.sum(weight * right + bias > THRESHOLD))):
            return 0.0, 0.0, average
        return float(precisions[found - 1]), float(recalls[found - 1]), average

    @cached_property
    def _scale(self) -> tuple[float, float]:
        """False scores have an exponential tail, which is fitted to the highest of them."""
        count = min(len(self.false) - 1, max(round(self.frames / 3), 20))
        if count < 3:  # it hardly errs, so the threshold goes halfway to the weaker objects
            found, highest = self.right[self.right > -np.inf], self.false.max(initial=0)
            weak = np.quantile(found, 0.1) if len(found) else highest
            return 1.0, float(THRESHOLD - round(max(highest, (highest + weak) / 2)))
        base = self.false[count]
        weight = 10 / math.log(10) / max(np.mean(self.false[:count] - base), 0.01)
        weight = max(round(256 * weight), 1) / 256
        score = 10 - 10 * math.log10(count / self.frames)
        return weight, round(256 * (score - weight * base)) / 256
