"""The exact super tree: it decides only where bounds on the sum make the decision certain."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import networkx as nx
import numpy as np

from stumpc.model import Graph, OpenEnd, Sum, SuperTree, Test
from stumpc.optimiser import search
from stumpc.optimiser.cells import by_feature, still_reachable
from stumpc.optimiser.growing import freeze, grow
from stumpc.optimiser.tail import MAX_LEAVES, Tail, arrange, fast_exit, spread
from stumpc.optimiser.traffic import Array, Traffic, answers, thin
from stumpc.progress import Report, silent

_MAX_TESTS = 512  # that the tree chooses from; the tail makes the others
_MAX_VALUES = 20_000_000  # samples times terms
_ROLLOUT_SAMPLES = 1024
_ROLLOUT_BRANCHES = 32
_PURITIES = 0.0, 0.3, 1.0, 3.0  # more suits stumps that share features; rollouts choose
_FEWEST_SAMPLES = 3  # in a branch that is worth growing


def exact_tree(rule: Sum, traffic: Traffic, max_nodes: int, report: Report = silent) -> SuperTree:
    """Keeps every decision on every input. The samples only say which paths should be short."""
    if not len(traffic) or not rule.terms:
        return fast_exit(rule)
    traffic = traffic.thinned(_MAX_VALUES // len(rule.terms))
    accepted = traffic.outcome(rule).accepted
    tail = arrange(rule, traffic, accepted)
    tests = _candidates(tail.terms)
    problem = _problem(rule, tail, tests, answers(traffic, tests), accepted)
    weight = traffic.weight / traffic.weight.sum()
    state = np.array([(1 << min(len(t.leaves), MAX_LEAVES)) - 1 for t in tail.terms], np.uint64)
    roots = [
        _Bud(
            _Growth(problem, tests, weight, rule.bias, max_nodes, p), state, np.arange(len(weight))
        )
        for p in _PURITIES
    ]
    root = min(roots, key=lambda bud: min(bud.rollouts(8 * _ROLLOUT_BRANCHES), default=(0, 0)))
    tree = grow(root, max_nodes, report)
    # A node has to save more than it could by the luck of the samples, and to earn its code.
    _prune(tree, max(3, root.tail_cost / 4) / len(weight) + 1e-5 * root.tail_cost)
    return SuperTree(rule, freeze(tree), tuple(tail.terms))


def _candidates(terms: list[Graph[float]]) -> list[Test]:
    """The tests of the weightiest terms, those near a root first."""
    worth: Counter[Test] = Counter()
    for term in terms:
        if len(term.leaves) <= MAX_LEAVES:
            share = Counter({0: spread(term)})
            for index, node in enumerate(term.nodes):
                worth[node.test] += share[index]
                share.update({node.yes: share[index] / 2, node.no: share[index] / 2})
    return [test for test, _ in worth.most_common(_MAX_TESTS)]


def _problem(
    rule: Sum, tail: Tail, tests: list[Test], codes: Array, accepted: Array
) -> search.Problem:
    values = np.empty((len(tail.terms), MAX_LEAVES))
    effects: dict[Test, list[tuple[int, int, int]]] = {test: [] for test in tests}
    on_feature = by_feature(tests)
    for index, term in enumerate(tail.terms):
        ranks = np.argsort(term.leaves)
        values[index] = max(term.leaves)
        values[index, : min(len(ranks), MAX_LEAVES)] = np.array(term.leaves)[ranks[:MAX_LEAVES]]
        if len(ranks) > MAX_LEAVES:
            values[index, -1] = max(term.leaves)
            continue
        bits = np.uint64(1) << np.arange(len(ranks), dtype=np.uint64)
        for feature in {node.test.feature for node in term.nodes} & on_feature.keys():
            masks = still_reachable(term, on_feature[feature])[..., ranks] @ bits
            for test, (no, yes) in zip(on_feature[feature], masks.tolist(), strict=True):
                effects[test].append((index, no, yes))
    flat = np.array([e for test in tests for e in effects[test]], np.uint64).reshape(-1, 3)
    return search.Problem(
        values,
        np.cumsum([0, *map(len, effects.values())]),
        flat[:, 0].astype(np.int64),
        np.ascontiguousarray(flat[:, 1:]),
        codes.view(np.uint8),
        accepted.view(np.uint8),
        tail.progress,
        tail.steps,
        rule.threshold - rule.bias + rule.rounding,
        rule.threshold - rule.bias - rule.rounding,
    )


@dataclass(frozen=True)
class _Growth:
    problem: search.Problem
    tests: list[Test]
    weight: Array
    bias: float
    max_nodes: int
    purity: float

    @property
    def width(self) -> int:
        """How many tests to roll out at each node: more where that is cheap."""
        work = len(self.problem.effect_term) + len(self.problem.values)
        return min(max(1000 // work, 2), 16)


@dataclass(frozen=True)
class _Bud:
    growth: _Growth
    state: Array
    rows: Array

    @property
    def urgency(self) -> float:
        return float(self.growth.weight[self.rows].sum())

    @property
    def tail_cost(self) -> float:
        return search.tail_cost(self.growth.problem, self.state, self.rows, self.growth.weight)

    @property
    def decision(self) -> bool | None:
        to_reject, to_accept = search.gaps(self.growth.problem, self.state)
        return False if to_reject < 0 else True if to_accept <= 0 else None

    @property
    def leaf(self) -> bool | OpenEnd:
        if self.decision is not None:
            return self.decision
        known = {}
        for term, alive in enumerate(self.state.tolist()):
            values = self.growth.problem.values[term].tolist()
            if values[(alive & -alive).bit_length() - 1] == values[alive.bit_length() - 1]:
                known[term] = values[alive.bit_length() - 1]
        return OpenEnd(math.fsum([self.growth.bias, *known.values()]), frozenset(known))

    def rollouts(self, branches: int) -> list[tuple[float, int]]:
        """The cost and the number of each promising test."""
        growth = self.growth
        kept, raised = thin(growth.weight[self.rows], _ROLLOUT_SAMPLES)
        weight = np.empty_like(growth.weight)
        weight[self.rows[kept]] = raised
        here = growth.problem, self.state, self.rows[kept], weight, growth.purity
        merits = search.merits(*here)
        leaders = np.argsort(-merits, kind="stable")[: growth.width]
        least = max(self.urgency / branches, 1 / (growth.max_nodes + 1))
        return [(search.rollout(*here, test, least), test) for test in leaders if merits[test] >= 0]

    def split(self) -> tuple[Test, Self, Self] | None:
        if len(self.rows) < _FEWEST_SAMPLES or self.decision is not None:
            return None
        if not (tried := self.rollouts(_ROLLOUT_BRANCHES)):
            return None
        _, test = min(tried)
        return self.growth.tests[test], self._child(test, 1), self._child(test, 0)

    def _child(self, test: int, answer: int) -> Self:
        problem = self.growth.problem
        rows = self.rows[problem.answers[self.rows, test] == answer]
        return replace(self, state=search.after(problem, self.state, test, answer), rows=rows)


def _prune(tree: nx.DiGraph, price: float) -> None:
    """Cut the branches that do not beat the tail by `price` for each of their nodes."""
    cost: dict[int, float] = {}
    for node in sorted(tree, reverse=True):
        bud = tree.nodes[node]["bud"]
        cost[node] = bud.tail_cost
        grown = price + bud.urgency + sum(cost[child] for child in tree[node])
        if tree[node] and grown < cost[node]:
            cost[node] = grown
        else:
            tree.remove_nodes_from(nx.descendants(tree, node))
