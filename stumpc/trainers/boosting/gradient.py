"""Gradient boosting of trees on cells, with a byte for each output in each leaf.

A few trees at a time share one gradient. They grow side by side on the threads, and one pass over
the samples serves them all. The work is cut the same way for any number of threads.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from stumpc.model import Trees
from stumpc.runtime.threads import share
from stumpc.trainers.boosting.cell_search import CellTable, Tests, Votes
from stumpc.trainers.boosting.lanes import FLOATS, add_floats
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.jit import kernel

Result = TypeVar("Result")

_PARTS = 4  # of the samples
_MOST_TOGETHER, _FEWEST_GROUPS = 8, 64
_LONGEST_STEP = 1.2  # the learning rates of a group, together; more would overshoot
_NEGLIGIBLE = 0.03  # of the mean gradient; such samples are left out of the leaves
_IMPOSSIBLE = -30.0  # as a logit


@dataclass(frozen=True)
class Loss:
    """Logistic, for `targets` from 0 to 1, unless it is Huber's, with a `threshold`.

    The targets are (samples, outputs), and the scores `start` from any shape that broadcasts to it.
    Huber's loss leaves out the targets that are NaN.
    """

    targets: Array
    start: Array | float = 0.0
    threshold: float = 0.0


@dataclass(frozen=True)
class Growth:
    """`unit` is what 1 in a leaf is worth, for every output or for each."""

    trees: int
    depth: int
    rate: float
    unit: Array | float
    oblivious: bool = True
    effort: float = 1.0
    regularisation: float = 10.0  # added to each leaf's curvature
    largest_leaf: int = 127


def boost(
    table: CellTable,
    loss: Loss,
    growth: Growth,
    rng: np.random.Generator,
    threads: int,
    is_late: Callable[[], bool] = lambda: False,
) -> Trees:
    """Fewer trees than asked for only once it `is_late`."""
    state = _State(table, loss, growth, threads)
    together = int(np.clip(growth.trees // _FEWEST_GROUPS, 1, _MOST_TOGETHER))
    groups = []
    for done in range(0, growth.trees, together):
        groups.append(state.grow(min(together, growth.trees - done), rng))
        if is_late():
            break
    return Trees(*map(np.concatenate, zip(*(vars(each).values() for each in groups), strict=True)))


def totals(table: CellTable, trees: Trees) -> Array:
    """The sum of each sample's leaves, as (samples, outputs)."""
    sums = _padded(np.zeros((len(table.cells), trees.outputs)))
    for first in range(0, len(trees), _MOST_TOGETHER):
        group = trees[first : first + _MOST_TOGETHER]
        tests = map(Tests, group.taps, group.thresholds)
        reached = np.array([table.leaves(each, trees.depth) for each in tests])
        _add_leaves(sums, reached, _padded(group.leaves), 0, len(sums))
    return sums[:, : trees.outputs]


class _State:
    def __init__(self, table: CellTable, loss: Loss, growth: Growth, threads: int) -> None:
        self._table, self._loss, self._growth = table, loss, growth
        self._each = partial(_on_threads, threads)
        self._outputs = loss.targets.shape[1]
        self._targets = _padded(loss.targets)
        start = np.broadcast_to(loss.start, loss.targets.shape)
        self._scores = _padded(start, 0 if loss.threshold else _IMPOSSIBLE)
        self._gradients, self._curvatures = np.empty((2, *self._scores.shape), np.float32)
        self._sizes = np.empty(len(start), np.float32)
        self._parts = list(pairwise(np.linspace(0, len(start), _PARTS + 1).astype(int).tolist()))
        self._each(lambda part: self._differentiate(*part), self._parts)
        table.by_cell  # noqa: B018  (made once, before the threads need it)

    def grow(self, count: int, rng: np.random.Generator) -> Trees:
        table, growth = self._table, self._growth
        votes = Votes.drawn(self._gradients, self._sizes, self._outputs, rng)

        def search(own: np.random.Generator) -> tuple[Array, Array, Array]:
            tests = table.search(votes, growth.depth, growth.oblivious, growth.effort, own)
            return *tests, table.leaves(tests, growth.depth)

        found = self._each(search, rng.spawn(count))
        taps, thresholds, reached = map(np.array, zip(*found, strict=True))
        leaves = self._newton_leaves(reached, min(growth.rate, _LONGEST_STEP / count))
        values = _padded(leaves * growth.unit)

        def advance(part: tuple[int, int]) -> None:
            _add_leaves(self._scores, reached, values, *part)
            self._differentiate(*part)

        self._each(advance, self._parts)
        return Trees(taps, thresholds, leaves)

    def _newton_leaves(self, reached: Array, rate: float) -> Array:
        growth, least = self._growth, _NEGLIGIBLE * self._sizes.mean()

        def add_up(part: tuple[int, int]) -> Array:
            counted = part[0] + np.flatnonzero(self._sizes[slice(*part)] >= least)
            return _sum_by_leaf(self._gradients, self._curvatures, counted, reached, growth.depth)

        gradients, curvatures = np.sum(self._each(add_up, self._parts), 0)[..., : self._outputs]
        largest = growth.largest_leaf
        steps = rate * gradients / (curvatures + growth.regularisation)
        return np.asarray(np.rint(steps / growth.unit).clip(-largest, largest), np.int8)

    def _differentiate(self, first: int, end: int) -> None:
        arrays = self._scores, self._targets, self._gradients, self._curvatures
        scores, targets, gradients, curvatures = (each[first:end].reshape(-1) for each in arrays)
        if self._loss.threshold:
            _huber(scores, targets, gradients, curvatures, np.float32(self._loss.threshold))
        else:
            _logistic(scores, targets, gradients, curvatures)
        _measure(self._gradients[first:end], self._outputs, self._sizes[first:end])


def _on_threads(threads: int, function: Callable[[Any], Result], items: list[Any]) -> list[Result]:
    waiting, results = iter(range(len(items))), dict[int, Result]()
    share(
        lambda: results.update((n, function(items[n])) for n in waiting), min(threads, len(items))
    )
    return [results[number] for number in range(len(items))]


def _padded(values: Array, filler: float = 0) -> Array:
    """With whole vectors along the last axis."""
    *others, count = values.shape
    padded = np.full((*others, count + -count % FLOATS), filler, np.float32)
    padded[..., :count] = values
    return padded


@kernel
def _logistic(scores: Array, targets: Array, gradients: Array, curvatures: Array) -> None:
    one = np.float32(1)
    for i in range(len(scores)):
        # This power is close to exp(-score), and compiles to vectors.
        odds = one - min(max(scores[i], np.float32(-30)), np.float32(30)) / np.float32(1024)
        for _ in range(10):
            odds *= odds
        chance = one / (one + odds)
        gradients[i], curvatures[i] = targets[i] - chance, chance * (one - chance)


@kernel
def _huber(
    scores: Array, targets: Array, gradients: Array, curvatures: Array, threshold: np.float32
) -> None:
    for i in range(len(scores)):
        error = targets[i] - scores[i]
        curvature, is_known = threshold / max(abs(error), threshold), not np.isnan(error)
        curvatures[i] = curvature if is_known else np.float32(0)
        gradients[i] = error * curvature if is_known else np.float32(0)


@kernel
def _measure(gradients: Array, outputs: int, sizes: Array) -> None:
    for i in range(len(sizes)):
        size = np.float32(0)
        for output in range(outputs):
            size += abs(gradients[i, output])
        sizes[i] = size


@kernel
def _sum_by_leaf(
    gradients: Array, curvatures: Array, samples: Array, reached: Array, depth: int
) -> Array:
    trees, width = len(reached), gradients.shape[1]
    sums = np.zeros((2, trees, 1 << depth, width), np.float32)
    for i in samples:
        for tree in range(trees):
            leaf = ((tree << depth) + reached[tree, i]) * width
            for output in range(0, width, FLOATS):
                add_floats(sums, leaf + output, gradients, i * width + output)
                add_floats(sums, sums.size // 2 + leaf + output, curvatures, i * width + output)
    return sums


@kernel
def _add_leaves(scores: Array, reached: Array, values: Array, first: int, end: int) -> None:
    trees, leaves, width = values.shape
    for i in range(first, end):
        for tree in range(trees):
            leaf = (tree * leaves + reached[tree, i]) * width
            for output in range(0, width, FLOATS):
                add_floats(scores, i * width + output, values, leaf + output)
