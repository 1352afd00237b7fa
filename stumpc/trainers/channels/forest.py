"""Boosts a soft cascade of trees on cells, and the trees that correct a box."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stumpc.model import BoxRegression, Graph, Sum
from stumpc.model.refiners import BOX_UNIT
from stumpc.trainers.boosting import Booster
from stumpc.trainers.channels.trees import CellSearch, CellTrees
from stumpc.trainers.settings import Settings
from stumpc.trainers.weak.kernels import Array

VOTE_GRID = 64  # votes are whole multiples of its inverse, which the scan adds exactly
_FLOOR_EVERY = 4  # trees
_STEEP = 0.7  # of the loss; a steeper one is led astray by objects without a box
_GATE_RATE = 0.5
_LEAST_LOSS = 1e-7
_GIVEN_UP = 0.02  # of the positives, at a floor; an object has other windows
# However high the positives score, unseen ones dip lower, and the more so the longer the sum.
_HIGHEST_FLOORS = (12, 64), (-0.25, -1.0)  # after so many trees, and their heights
_BOX_DEPTH, _BOX_RATE = 4, 0.25


@dataclass
class _Logistic(Booster):
    """No sample's weight grows without bound, so a few wrong labels do little harm."""

    def weights(self) -> Array:
        margins = np.where(self.search.positive, self.scores, -self.scores).astype(np.float32)
        return np.asarray(self.prior / (1 + np.exp(np.minimum(_STEEP * margins, 60))))


def gate(search: CellSearch, settings: Settings, length: int) -> Sum:
    """A few trees with large votes, which reject most windows."""
    booster, floors = _booster(search, settings, _GATE_RATE), list[float]()
    while len(floors) < length:
        floors += _grown(booster)
    return Sum(tuple(booster.terms), floors[-1], floors=tuple(floors))


def soft_sum(search: CellSearch, settings: Settings, length: int, hurry: Callable[[], bool]) -> Sum:
    """Up to `length` trees: fewer if the classes are far apart, or once `hurry` says so."""
    booster, floors = _booster(search, settings, settings.learning_rate), list[float]()
    while len(floors) < length:
        floors += _grown(booster)
        if booster.weights().sum() < _LEAST_LOSS or hurry():
            break
    return Sum(tuple(booster.terms), floors[-1], floors=tuple(floors))


def _booster(search: CellSearch, settings: Settings, rate: float) -> Booster:
    positive = search.positive
    prior = np.where(positive, 1 / positive.sum(), 1 / (~positive).sum())
    return _Logistic(search, prior, settings.variant, settings.depth, rate, grid=VOTE_GRID)


def _grown(booster: Booster) -> list[float]:
    """Add some trees. The last of them gets a floor."""
    for _ in range(_FLOOR_EVERY):
        booster.step()
    scores = booster.scores[booster.search.positive]
    lost = int(_GIVEN_UP * len(scores))
    floor = min(np.partition(scores, lost)[lost], np.interp(len(booster.terms), *_HIGHEST_FLOORS))
    return [*[-math.inf] * (_FLOOR_EVERY - 1), round(floor * VOTE_GRID) / VOTE_GRID]


def box_regression(trees: CellTrees, corrections: Array, length: int) -> BoxRegression:
    """`corrections` are what to add to each sample's left, top, right and bottom edge."""
    return BoxRegression(regression(trees, corrections * BOX_UNIT, length, _BOX_DEPTH, _BOX_RATE))


def regression(
    trees: CellTrees, targets: Array, length: int, depth: int, rate: float, cap: float = math.inf
) -> tuple[Graph[Any], ...]:
    """Trees whose leaves are vectors of bytes, which add up to the `targets` (N, outputs).

    A tree is split on the errors in one random direction, and its leaves then move all outputs.
    No error counts for more than `cap` times the mean.
    """
    errors, terms = np.ascontiguousarray(targets.T), []
    even = np.ones(len(targets))
    for _ in range(length):
        most = cap * (abs(errors[:, ::16]).mean(1, keepdims=True) + 1e-9)
        capped = errors.clip(-most, most)
        along = (capped[:, trees.rng.integers(len(even)), None] * capped).sum(0)
        nodes, leaf = trees.fit(even, (along / (2 * along.std() + 1e-9)).clip(-1, 1), depth)
        means = np.array([np.bincount(leaf, row) for row in capped]) / (np.bincount(leaf) + 20)
        moves = np.rint(rate * means).clip(-127, 127).astype(int)
        errors -= moves.take(leaf, 1)
        terms.append(Graph(nodes, tuple(map(tuple, moves.T.tolist()))))
    return tuple(terms)
