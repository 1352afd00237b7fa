"""The tail of a super tree: the sum's terms, regrouped and put in a good fixed order."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from stumpc.model import Graph, OpenEnd, Sum, SuperTree, Test
from stumpc.model.reference import descend
from stumpc.optimiser.cells import Cells
from stumpc.optimiser.growing import freeze, grow
from stumpc.optimiser.traffic import Array, Traffic, answers

MAX_LEAVES = 64  # of a term whose bounds the search can tighten: one bit of a word for each


class Tail(NamedTuple):
    """For each sample and term: the tests it takes, and how far it moves the bound that matters.

    That is the lower bound for a sample that the sum accepts, and the upper bound for the rest.
    """

    terms: list[Graph[float]]
    progress: Array
    steps: Array


def spread(term: Graph[float]) -> float:
    return max(term.leaves) - min(term.leaves)


def fast_exit(rule: Sum) -> SuperTree:
    """Take the heaviest learners first, and stop when the rest cannot change the decision."""
    tail = sorted(rule.terms, key=spread, reverse=True)
    return SuperTree(rule, Graph((), (OpenEnd(rule.bias),)), tuple(tail))


def arrange(rule: Sum, traffic: Traffic, accepted: Array) -> Tail:
    """Merge the stumps on each feature, and put first the terms that do the most for each test."""
    terms = _regroup(rule, traffic)
    progress = np.empty((len(terms), len(traffic)), np.float32)
    steps = np.empty(progress.shape, np.float32)
    for index, term in enumerate(terms):
        leaf, steps[index] = descend(term, traffic, np.arange(len(traffic)))
        value = np.array(term.leaves)[leaf]
        progress[index] = np.where(accepted, value - min(term.leaves), max(term.leaves) - value)
    weight = traffic.weight.astype(np.float32)
    order = np.argsort(-(progress @ weight) / np.maximum(steps @ weight, 1e-30), kind="stable")
    by_sample = (np.ascontiguousarray(table[order].T) for table in (progress, steps))
    return Tail([terms[index] for index in order], *by_sample)


def _regroup(rule: Sum, traffic: Traffic) -> list[Graph[float]]:
    stumps = defaultdict(list)
    for term in rule.terms:
        if len(term.nodes) == 1:
            stumps[term.nodes[0].test.feature].append(term)
    terms = [term for term in rule.terms if len(term.nodes) != 1]
    for group in stumps.values():
        if len(group) == 1:
            terms += group
            continue
        tests = list(dict.fromkeys(term.nodes[0].test for term in group))
        tests.sort(key=lambda test: getattr(test, "threshold", 0))
        terms += _step_functions(group, tests, traffic)
    return terms


def _step_functions(
    stumps: list[Graph[float]], tests: list[Test], traffic: Traffic
) -> list[Graph[float]]:
    """Search trees with a leaf for each cell, that add up to what the stumps add up to."""
    cells = Cells(tests)
    if len(cells) > MAX_LEAVES:
        halves = tests[: len(tests) // 2], tests[len(tests) // 2 :]
        return [term for half in halves for term in _step_functions(stumps, half, traffic)]
    everywhere = np.arange(len(cells))
    values = np.array([
        np.array(term.leaves)[descend(term, cells, everywhere)[0]]
        for term in stumps
        if term.nodes[0].test in tests
    ])  # fmt: skip
    shares = np.full(len(cells), traffic.weight.sum() / len(traffic))  # no cell is impossible
    root = _Cells(tests, answers(cells, tests), shares, everywhere)
    seen = traffic.thinned(5000)
    shares += np.bincount(root.locate(answers(seen, tests)), seen.weight, len(cells))
    search = freeze(grow(root, MAX_LEAVES))
    return [Graph(search.nodes, tuple(math.fsum(values[:, cell]) for cell in search.leaves))]


@dataclass(frozen=True)
class _Cells:
    """The cells `left` at a node of a search tree. Each test halves their share of the samples."""

    tests: list[Test]
    codes: Array
    shares: Array
    left: Array
    urgency = 0.0

    @property
    def leaf(self) -> int:
        return int(self.left[0])

    def locate(self, codes: Array) -> Array:
        return np.asarray(np.argmax((codes - 0.5) @ (self.codes - 0.5).T, axis=1))

    def split(self) -> tuple[Test, Self, Self] | None:
        if len(self.left) == 1:
            return None
        codes = self.codes[self.left]
        imbalance = np.abs(self.shares[self.left] @ (codes - 0.5))
        best = np.argmin(np.where(codes.any(0) & ~codes.all(0), imbalance, np.inf))
        yes, no = self.left[codes[:, best]], self.left[~codes[:, best]]
        return self.tests[best], replace(self, left=yes), replace(self, left=no)
