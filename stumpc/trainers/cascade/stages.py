"""Boosts one stage of a cascade, and sets its threshold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stumpc.model import CellWindow, Window
from stumpc.trainers.boosting.booster import Booster
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.boosting.weak.trees import TreeSearch
from stumpc.trainers.settings import Settings

# OpenCV lowers every stage threshold by this much when it loads a cascade.
_OPENCV_SLACK = np.float32(1e-5)


class Survivors(NamedTuple):
    """Patches that the cascade so far accepts, and its scores for them."""

    patches: Array
    scores: Array


@dataclass(frozen=True)
class LayerContext:
    """What the stages of one layer share. `search` takes samples, and which are positive."""

    window: Window | CellWindow
    settings: Settings
    rng: np.random.Generator
    search: Callable[[Array, Array], TreeSearch]
    false_rate: float = 1.0  # the share of windows that reach this layer

    def booster(
        self, positives: Array, negatives: Array, emphasis: tuple[Array, Array] | None = None
    ) -> Booster:
        """Each class starts with half the weight, shared out evenly or by `emphasis`."""
        settings = self.settings
        patches = np.concatenate([positives, negatives])
        search = self.search(patches, np.arange(len(patches)) < len(positives))
        emphasis = emphasis or (np.ones(len(positives)), np.ones(len(negatives)))
        prior = np.concatenate([weights / weights.sum() for weights in emphasis])
        return Booster(search, prior, settings.variant, settings.depth, settings.learning_rate)

    def emphatic_booster(self, positives: Array, relevant: Array, negatives: Array) -> Booster:
        """The relevant positives take half of the weight of the others, which are redundant."""
        share = relevant.mean()
        emphasis = np.where(relevant, (1 + share) / share, 1.0), np.ones(len(negatives))
        return self.booster(positives, negatives, emphasis)


def boost_to_targets(booster: Booster, settings: Settings) -> float:
    """Add learners until a threshold that keeps enough positives passes few enough negatives."""
    positive = booster.search.positive
    while True:
        booster.step()
        scores = booster.scores
        bar = threshold_keeping(scores[positive], settings.min_hit_rate)
        passing = np.mean(scores[~positive] >= bar)
        if passing <= settings.max_false_alarm or len(booster.terms) >= settings.max_learners:
            return bar


def threshold_keeping(scores: Array, share: float) -> float:
    """The highest threshold that at least this share of the scores reach, as OpenCV holds it."""
    lost = min(int(len(scores) * (1 - share) + 1e-9), len(scores) - 1)
    return as_opencv_holds(np.partition(scores, lost)[lost])


def as_opencv_holds(threshold: float) -> float:
    return float(np.float32(threshold) - _OPENCV_SLACK)
