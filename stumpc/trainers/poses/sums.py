"""Boosts long sums of trees on many samples, and sets their floors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.model import CellWindow, Graph, Model, Sum
from stumpc.trainers.boosting import Booster
from stumpc.trainers.channels.trees import CellSearch, CellTable, Region
from stumpc.trainers.weak.kernels import Array

Terms = tuple[Graph[float], ...]

_GRID = 128  # votes are whole multiples of its inverse
_RUN, _CHOSEN = 125, 50_000  # so many trees learn from so many samples, chosen by their weight


@dataclass
class _NoisyOr(Booster):
    """The logistic loss, or that of MCBoost where other views may find a positive too."""

    missed: Array = field(kw_only=True)

    def weights(self) -> Array:
        return np.asarray(self.prior * _slopes(self.scores, self.missed))


def _slopes(scores: Array, missed: Array) -> Array:
    """The positives come first. `missed` is the chance that all other views miss each of them."""
    odds = np.exp((2 * scores.astype(np.float32)).clip(-40, 40))
    yes, no = np.split(odds, [len(missed)])
    return np.concatenate([missed * yes / (yes + (1 - missed)) / (1 + yes), no / (1 + no)])


class Growth(NamedTuple):
    depth: int
    rate: float
    effort: float
    draws: int  # samples that choose the tests of one tree
    caution: float = 1.0  # how much more the negatives weigh than the positives


@dataclass(frozen=True)
class Lesson:
    """The `cells` of `count` positives and then of negatives, and their scores so far."""

    window: CellWindow
    region: Region
    cells: Array
    count: int
    scores: Array | float = 0.0
    missed: Array | float = 1.0

    def trees(self, length: int, growth: Growth, rng: np.random.Generator) -> Terms:
        """Both classes weigh the same at first, whatever their numbers and scores."""
        counts = [self.count, len(self.cells) - self.count]
        prior, missed = (
            np.repeat(np.divide((1, growth.caution), counts), counts),
            np.full(self.count, self.missed, "f4"),
        )
        scores = np.full(len(prior), self.scores - self._even - math.log(growth.caution) / 2)
        terms: Terms = ()
        while len(terms) < length:
            weights = prior * _slopes(scores, missed)
            chances = (_CHOSEN * weights / weights.sum()).clip(max=1)
            chosen = np.flatnonzero(rng.random(len(chances)) < chances)
            positive = chosen < self.count
            search = CellSearch(
                CellTable(self.cells[chosen]), self.region, rng, growth.effort, growth.draws,
                positive=positive,
            )  # fmt: skip
            booster = _NoisyOr(
                search, prior[chosen] / chances[chosen], "gentle", growth.depth, growth.rate,
                grid=_GRID, missed=missed[chosen[positive]],
            )  # fmt: skip
            booster.scores += scores[chosen]
            for _ in range(min(_RUN, length - len(terms))):
                booster.step()
            terms += (run := tuple(booster.terms))
            if len(terms) < length:
                scores += self._totals(run, self.cells)
        return terms

    def with_floors(
        self,
        start: Sum,
        terms: Terms,
        judges: Sequence[Array],
        scores: Array | float,
        losses: Array,
    ) -> Sum:
        """Adds the terms, and evenly spaced floors that have lost these shares of the judges.

        The judges are positives with these `scores` so far, each seen in one way or several.
        Where the classes are far apart, no floor rises past the middle to lose its share.
        """
        floors, first, totals = list(start.floors or ()), 0, np.full(len(judges[0]), scores)
        for number, loss in enumerate(losses.tolist(), 1):
            last = len(terms) * number // len(losses)
            totals += sum(self._totals(terms[first:last], cells) for cells in judges)
            lost = max(int(loss * len(totals)), int(np.isinf(totals).sum()))
            floor = min(float(np.partition(totals, lost)[lost]), self._even)
            totals[totals < floor] = -np.inf
            floors, first = [*floors, *[-math.inf] * (last - first - 1), floor], last
        return Sum((*start.terms, *terms), floors[-1], floors=tuple(floors))

    @cached_property
    def _even(self) -> float:
        """The starting score at which both classes weigh the same."""
        yes, no = np.split(np.full(len(self.cells), self.scores), [self.count])
        low, high = -32.0, 32.0
        for _ in range(16):
            middle = (low + high) / 2
            lead = np.tanh(yes[::8] - middle).mean() + np.tanh(no[::8] - middle).mean()
            low, high = (middle, high) if lead > 0 else (low, middle)
        return round(low * _GRID) / _GRID

    def _totals(self, terms: Terms, cells: Array) -> Array:
        detector = interpret(Model(self.window, Sum(terms)))
        return np.asarray(detector.decision_function(cells, threads=1))
