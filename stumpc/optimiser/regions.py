"""The super tree of Kim and Cipolla (sections 4.1.1 and 4.1.2), grown on a sum's decision regions.

A region is a pattern of answers that some sample has. The tree gets every such region right if
its nodes suffice, and takes no care over the rest, so it can change decisions on unseen inputs.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import entr

from stumpc.errors import Error
from stumpc.model import Feature, Graph, Sum, Test, rules
from stumpc.model.reference import run
from stumpc.model.samples import EVERY, Chosen, Samples
from stumpc.optimiser.growing import freeze, grow
from stumpc.optimiser.traffic import Array, Traffic, answers
from stumpc.progress import Report, silent

MAX_TESTS = 20_000
_MAX_ANSWERS = 20_000_000  # regions times tests
_EXTENSIONS = 10  # for each region


def region_tree(
    rule: Sum, traffic: Traffic, max_nodes: int, extended: bool, report: Report = silent
) -> Sum:
    """A sum of one term: a tree that gives 1 where `rule` should accept, and -1 elsewhere."""
    tests = list(dict.fromkeys(rules.tests(rule)))
    if len(tests) > MAX_TESTS:
        raise Error(f"a region tree takes up to {MAX_TESTS:,} tests; this sum has {len(tests):,}")
    room = _MAX_ANSWERS // (len(tests) + 1)
    traffic = traffic.thinned(room)
    regions = _Regions(tests, answers(traffic, tests), traffic.weight).merged()
    if extended:
        regions = regions.extended(run(rule, regions).accepted, room).merged()
    accepted = run(rule, regions).accepted
    mass = np.stack([~accepted, accepted]) * regions.prior
    tree: Graph[float] = freeze(
        grow(_Bud(regions, mass, np.arange(len(regions))), max_nodes, report)
    )
    return Sum((tree,))


@dataclass(eq=False)
class _Regions(Samples):
    """Samples that are known only by their answers, [region, test]."""

    tests: list[Test]
    codes: Array
    prior: Array

    def __post_init__(self) -> None:
        self.usable = np.ones(len(self.codes), bool)
        self._columns = {test: column for column, test in enumerate(self.tests)}

    def value(self, feature: Feature, chosen: Chosen = EVERY) -> Array:
        raise TypeError("a region has answers, but no feature values")

    def answer(self, test: Test, chosen: Chosen = EVERY) -> Array:
        return self.codes[chosen, self._columns[test]]

    def merged(self) -> Self:
        packed = np.packbits(np.column_stack([self.codes, self.usable]), axis=1)
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, first, region = np.unique(keys, return_index=True, return_inverse=True)
        return replace(self, codes=self.codes[first], prior=np.bincount(region, self.prior))

    def extended(self, accepted: Array, room: int) -> Self:
        """Add regions between the classes, which is where a tree has to be told the boundary.

        Each is a region that takes up to half of its features' answers from one of the other
        class. All tests on a feature change together, so every new region really exists.
        """
        if accepted.all() or not accepted.any():
            return self
        rng, count = np.random.default_rng(0), min(_EXTENSIONS * len(self), room) // 2
        no, yes = (
            rng.choice(len(self), count, p=prior / prior.sum())
            for prior in (self.prior * ~accepted, self.prior * accepted)
        )
        numbers: dict[Feature, int] = {}
        feature = [numbers.setdefault(test.feature, len(numbers)) for test in self.tests]
        shares = rng.integers(128, size=(2 * count, 1))
        taken = (rng.integers(256, size=(2 * count, len(numbers)), dtype=np.uint8) < shares)[
            :, feature
        ]
        codes = np.where(taken, self.codes[np.r_[yes, no]], self.codes[np.r_[no, yes]])
        prior = np.full(2 * count, self.prior[accepted].sum() / (2 * count))
        return replace(self, codes=np.r_[self.codes, codes], prior=np.r_[self.prior, prior])


@dataclass(frozen=True)
class _Bud:
    regions: _Regions
    mass: Array  # [class, region]
    rows: Array

    @cached_property
    def _totals(self) -> Array:
        return np.asarray(self.mass[:, self.rows].sum(1))

    @property
    def urgency(self) -> float:
        return float(_entropy(self._totals))

    @property
    def leaf(self) -> float:
        return 1.0 if self._totals[1] >= self._totals[0] else -1.0

    def split(self) -> tuple[Test, Self, Self] | None:
        if not self._totals.all():
            return None
        codes = self.regions.codes[self.rows]
        yes = self.mass[:, self.rows] @ codes
        left = _entropy(yes) + _entropy(np.maximum(self._totals[:, None] - yes, 0))
        best = np.argmin(np.where(codes.any(0) & ~codes.all(0), left, np.inf))
        sides = self.rows[codes[:, best]], self.rows[~codes[:, best]]
        return self.regions.tests[best], replace(self, rows=sides[0]), replace(self, rows=sides[1])


def _entropy(mass: Array) -> Array:
    """The entropy of the two classes, times their total mass."""
    return np.asarray(entr(mass).sum(0) - entr(mass.sum(0)))
