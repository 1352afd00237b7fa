"""Scores a model on the held-out images, and sets its suppression and thresholds from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.data.matching import Judged, judge
from stumpc.data.metrics import Evaluation
from stumpc.data.overlap import overlaps
from stumpc.model import Model, Sum, Suppression
from stumpc.runtime.detector import Detector
from stumpc.runtime.scan import Hits, boxes_of
from stumpc.runtime.workers import Workers
from stumpc.trainers.channels.scenes import Scene
from stumpc.trainers.weak.kernels import Array

VOTES = 20  # what a box needs by default; each view's weight makes that its best threshold
_OVERLAP, _COVER, _MERGE = 0.35, 0.85, 0.6
_MOST_HITS = 20_000  # of one image
_ENOUGH_TO_JUDGE = 100  # objects
_CROWD = 500  # hits in an image
_AS_GOOD = 0.03  # in F1: the threshold is the middle of those this close to the best
_CLEARLY_BETTER = 0.01  # in average precision
_OWN_THRESHOLD = 15  # with so many objects, a class's own threshold counts as much as that of all


@dataclass(frozen=True)
class Trial:
    """The hits of a model in some scenes. Its suppression and weights may change after the scan."""

    model: Model
    scenes: Sequence[Scene]
    hits: list[Hits]

    @classmethod
    def of(cls, model: Model, scenes: Sequence[Scene], workers: Workers) -> Self:
        return cls(
            model, scenes, list(workers.map(partial(_best_hits, interpret(model)), scenes, 4))
        )

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(str(view.label) for view in self.model.views))

    def found(self, label: str) -> Iterator[tuple[Hits, Scene]]:
        """The detections of one class, surest first, and each scene with only its boxes."""
        is_own = np.array([view.label == label for view in self.model.views])
        for groups, scene in zip(self._groups, self.scenes, strict=True):
            own = scene.only(label)
            yield groups[is_own[groups["view"]]][: 30 + 3 * len(own.boxes)], own

    @cached_property
    def curves(self) -> dict[str, Evaluation]:
        """Of the classes that have objects in these scenes."""
        return {label: self._curve([label]) for label in self._verdicts}

    @property
    def crowded(self) -> list[str]:
        """The classes whose hits slow the scan, and whose many objects show even a small loss."""
        views, crowd = np.concatenate(self.hits)["view"], _CROWD * len(self.hits)
        labels = np.array([view.label for view in self.model.views])[views]
        return [
            name for name, curve in self.curves.items()
            if curve.objects >= _ENOUGH_TO_JUDGE and np.sum(labels == name) > crowd
        ]  # fmt: skip

    @property
    def average_precision(self) -> float:
        return float(np.mean([curve.average_precision for curve in self.curves.values()]))

    @property
    def precision_and_recall(self) -> tuple[float, float]:
        """At the model's own threshold."""
        pooled = self._curve(list(self._verdicts))
        right, false = _counts(pooled, np.array(VOTES))
        return float(right / max(right + false, 1)), float(right / pooled.objects)

    def errors(self, label: str) -> tuple[int, int]:
        """A class's missed objects and false boxes, at the model's own threshold."""
        missed = false = 0
        for groups, scene in self.found(label):
            _, right = _judged(groups[groups["score"] > self.model.policy.min_neighbors], scene)
            missed, false = (
                missed + len(scene.boxes) - int(right.sum()),
                false + int(np.sum(~right)),
            )
        return missed, false

    def calibrated(self) -> Self:
        """With weights that put each class's best threshold at `VOTES`."""
        plain = self._with_weights(dict.fromkeys(self.classes, 1.0))
        common = _best_threshold(plain._curve(list(plain._verdicts)))
        weights = dict.fromkeys(self.classes, VOTES / common)
        for label, curve in plain.curves.items():
            trust = curve.objects / (curve.objects + _OWN_THRESHOLD)
            weights[label] *= (common / _best_threshold(curve)) ** trust
        return self._with_weights(weights)

    def with_best_suppression(self) -> Self:
        """A change must be clearly better, since there are few objects to judge it on."""
        best, policy = self, self.model.policy
        for name, values in {"overlap": (0.2, 0.3, 0.4, 0.5), "cover": (0.5, 0.85)}.items():
            start, bar = best.model.policy.suppression, best.average_precision + _CLEARLY_BETTER
            for value in values:
                policy = replace(policy, suppression=replace(start, **{name: value}))
                trial = replace(self, model=replace(self.model, policy=policy))
                if trial.average_precision > bar:
                    best, bar = trial, trial.average_precision
        return best

    def _with_weights(self, weights: dict[str, float]) -> Self:
        views = (
            replace(view, weight=max(round(256 * weights[str(view.label)]), 1) / 256)
            for view in self.model.views
        )
        return replace(self, model=replace(self.model, views=tuple(views)))

    @cached_property
    def _groups(self) -> list[Hits]:
        """Weights are raised for the while, so that no group falls under the least threshold."""
        bare = (replace(v, rule=None, refiners=(), weight=128 * v.weight) for v in self.model.views)
        detector = interpret(replace(self.model, rule=Sum(()), views=tuple(bare)))
        groups = [detector.group(hits, 1) for hits in self.hits]
        for own in groups:
            own["score"] /= 128
        return groups

    @cached_property
    def _verdicts(self) -> dict[str, list[Judged]]:
        present = {label for scene in self.scenes for label in scene.labels.tolist()}
        return {
            label: [_judged(*pair) for pair in self.found(label)]
            for label in self.classes
            if label in present
        }

    def _curve(self, labels: list[str]) -> Evaluation:
        objects = int(np.isin(np.concatenate([s.labels for s in self.scenes]), labels).sum())
        verdicts = (verdict for label in labels for verdict in self._verdicts[label])
        return Evaluation.of(verdicts, objects, len(self.scenes))


def suppression_for(scenes: Sequence[Scene], pooled: float) -> Suppression:
    """Boxes may overlap about as much as the annotated ones do."""
    alike, unlike = [np.zeros(1)], [np.zeros(1)]
    for scene in scenes:
        overlap = overlaps(scene.boxes[:200], scene.boxes)
        np.fill_diagonal(overlap, 0)
        same = scene.labels[:200, None] == scene.labels
        alike.append((overlap * same).max(1, initial=0))
        unlike.append((overlap * ~same).max(1, initial=0))
    own, rivals = (float(np.quantile(np.concatenate(part), 0.97)) for part in (alike, unlike))
    return Suppression(
        overlap=round(min(max(own, _OVERLAP), 0.6), 2), cover=_COVER,
        rivals=0.6 if rivals < 0.4 else 1.0, merge=_MERGE, pooled=pooled,
    )  # fmt: skip


def _best_hits(detector: Detector, scene: Scene) -> Hits:
    hits = detector.scan(scene.seen(getattr(detector.window, "colour", False)), threads=1).hits
    return hits[np.argsort(-hits["score"], kind="stable")[:_MOST_HITS]]


def _judged(groups: Hits, scene: Scene) -> Judged:
    """Where not every object has a box, no detection counts as false."""
    scores, right = judge(boxes_of(groups), groups["score"], scene)
    return (scores, right) if scene.complete else (scores[right], right[right])


def _counts(curve: Evaluation, thresholds: Array) -> tuple[Array, Array]:
    """The right and the false detections that score above each threshold."""
    places = np.searchsorted(-curve.thresholds, -thresholds)
    return np.append(0, curve.true_positives)[places], np.append(0, curve.false_positives)[places]


def _best_threshold(curve: Evaluation) -> float:
    """F1 is flat near its top, and where its peak lies is chance, so take the middle."""
    roots = np.linspace(1, curve.thresholds.max(initial=1) ** 0.5, 400)
    right, false = _counts(curve, roots**2)
    f1 = 2 * right / (right + false + curve.objects)
    closeness = (f1 - f1.max() + _AS_GOOD + 1 / (curve.objects + 4)).clip(0)
    return float(np.average(roots, weights=closeness) ** 2)
