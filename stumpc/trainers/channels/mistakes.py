"""The worst mistakes on the held-out images, and a sheet of them to look at."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np

from stumpc.data import mistakes
from stumpc.data.overlap import intersections, overlaps
from stumpc.runtime.scan import boxes_of
from stumpc.trainers.channels.scenes import Scene
from stumpc.trainers.channels.validation import VOTES, Trial
from stumpc.trainers.weak.kernels import Array


class Mistake(NamedTuple):
    """`alone` means that the box touches no object much."""

    scene: Scene
    box: Array
    label: str
    score: float
    alone: bool = False


@dataclass(frozen=True)
class Mistakes:
    """Each list has the worst first. `typical` is the score that three right boxes in four pass."""

    false: list[Mistake]
    misses: list[Mistake]
    typical: float

    @classmethod
    def of(cls, trial: Trial) -> Self:
        false, misses, right = list[Mistake](), list[Mistake](), list[float]()
        for label in trial.classes:
            for own, scene in trial.found(label):
                objects = scene.boxes
                found, scores = boxes_of(own).astype(float), own["score"] / VOTES
                overlap = overlaps(found, objects)
                best = (scores[:, None] * (overlap >= 0.5)).max(0, initial=0)
                right += best[best > 1].tolist()
                misses += [
                    Mistake(scene, objects[n], label, best[n]) for n in np.flatnonzero(best <= 1)
                ]
                nearest = overlap.max(1, initial=0)
                excused = intersections(found, scene.ignored).any(1) | (not scene.complete)
                false += [
                    Mistake(scene, found[n], label, scores[n], nearest[n] < 0.2)
                    for n in np.flatnonzero((scores > 1) & (nearest < 0.5) & ~excused)
                ]
        false.sort(key=lambda mistake: -mistake.score)
        misses.sort(key=lambda mistake: mistake.score)
        return cls(false, misses, float(np.quantile(right, 0.25)) if right else np.inf)

    @property
    def suspects(self) -> list[Mistake]:
        """False boxes so sure that they may be objects that nobody labelled."""
        return [mistake for mistake in self.false if mistake.alone and mistake.score > self.typical]

    def save(self, path: Path) -> bool:
        def shown(kind: Literal["false", "missed"], own: Mistake) -> mistakes.Mistake:
            scene = own.scene
            return mistakes.Mistake(
                kind, own.label, scene.source, own.box * scene.shrink, scene.name
            )

        false = [shown("false", mistake) for mistake in self.false]
        return mistakes.save_sheet(false + [shown("missed", miss) for miss in self.misses], path)
