"""Tries a model on the held-out images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.data.matching import EVERY_CLASS, Predictions, Truth
from stumpc.data.metrics import Evaluation, measure
from stumpc.model import Model
from stumpc.runtime.detector import Detector
from stumpc.runtime.workers import Workers
from stumpc.trainers.augment.pasting import ACROSS
from stumpc.trainers.augment.scenes import Scene
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.detector.mining import Miner, Rng, views_of

_MOST_IMAGES = 240
_MOST_MOSAICS = 100
_FEWEST_IMAGES = 100  # with fewer, augmented views of them make up the number
_MOST_DECODED_PIXELS = 60_000_000  # further images that are not in memory are read for each trial


@dataclass(frozen=True)
class Validation:
    """The first `plain` scenes are the images as they are. Figures are reported only on those."""

    scenes: list[Scene]
    plain: int
    classes: tuple[str, ...]
    workers: Workers

    @classmethod
    def of(cls, miner: Miner, classes: tuple[str, ...], rng: Rng, share: float = 1) -> Self:
        """On the miner's images. Its views should be ones that every object may appear in.

        A run with a small `share` of the usual samples gets fewer views.
        """
        photos, crops = miner.part.photos, miner.part.crops
        order = sorted(rng.permutation(len(photos)), key=lambda n: not len(photos[n].objects))
        scenes = [photos[number] for number in order[:_MOST_IMAGES]]
        mosaics = min(len(crops) // ACROSS + 10, _MOST_MOSAICS) if crops else 0
        scenes += [miner.pasted(rng).whole() for _ in range(mosaics)]
        wanted = round(_FEWEST_IMAGES * np.clip(10 * share, 0.25, 1))
        draws = miner.draws(max(wanted - len(scenes), 0), rng)
        views = [view for draw in draws for view in views_of(miner.augmenter, draw)]
        fitting = np.cumsum([np.prod(scene.size) for scene in scenes]) <= _MOST_DECODED_PIXELS
        for number in np.flatnonzero(fitting):
            scenes[number] = replace(scenes[number], source=scenes[number].pixels(), shrink=1)
        return cls([*scenes, *views], len(scenes), classes, miner.workers)

    @cached_property
    def truths(self) -> list[Truth]:
        return list(map(_truth, self.scenes))

    def trial(self, model: Model) -> "Trial":
        """The model's classes are known by their names, and any others are left out."""
        numbers = {name: number for number, name in enumerate(self.classes)}
        ids = np.array([numbers.get(name, -1) for name in model.classes])
        found = self.workers.map(partial(_detect, interpret(model), ids), self.scenes, 8)
        return Trial(self, list(found))


@dataclass(frozen=True)
class Trial:
    """All that a model finds in each scene, however unsure it is."""

    validation: Validation
    found: Sequence[Predictions]

    @cached_property
    def figures(self) -> Evaluation:
        return measure(self.found, self.validation.truths, self.validation.classes)

    @property
    def quality(self) -> float:
        """What choices are judged by. Tighter boxes count too."""
        return (2 * self.figures.map50 + self.figures.map50_95) / 3

    def on_plain_images(self) -> "Trial":
        plain = self.validation.plain
        return Trial(
            replace(self.validation, scenes=self.validation.scenes[:plain]), self.found[:plain]
        )

    def surest(self) -> list[Predictions]:
        """As many detections in each scene as it has objects."""
        each = zip(self.found, self.validation.scenes, strict=True)
        return [own.where(np.argsort(-own.scores)[: len(scene.objects)]) for own, scene in each]

    def above(self, score: float) -> "Trial":
        return self.where([each.scores > score for each in self.found])

    def where(self, kept: Sequence[Array]) -> "Trial":
        return replace(self, found=list(map(Predictions.where, self.found, kept)))


def _detect(detector: Detector, ids: Array, scene: Scene) -> Predictions:
    found = detector.detect(scene.pixels(), min_neighbors=1, threads=1)
    class_ids = ids[found.class_ids]
    return Predictions(found.boxes, class_ids, found.scores).where(class_ids >= 0)


def _truth(scene: Scene) -> Truth:
    """Where objects may lack a box, nothing is known to be false."""
    anywhere = np.empty((0, 4)) if scene.complete else np.array([[0, 0, *scene.size]])
    ignored = np.concatenate([scene.ignored, anywhere])
    ids = np.append(scene.objects.class_ids, [EVERY_CLASS] * len(ignored)).astype(int)
    kinds = [""] * len(scene.objects) + ["crowd"] * len(ignored)
    return Truth(np.concatenate([scene.objects.boxes, ignored]), ids, np.array(kinds, str))
