"""Chooses the tests of one tree on cells, from a few hundred random ones.

The gradient is sampled as votes: a sample, one of its outputs, and a sign, drawn by the gradient's
size. Rating a test is then only counting, however many outputs there are. The candidates are runs
of neighbouring cells, so that a vector makes a whole run at once, and each has one threshold, from
a random sample, as in Geurts, Ernst and Wehenkel, *Extremely Randomized Trees* (2006).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stumpc.model import Cell, CellPair, Less, Node
from stumpc.model.samples import Cells
from stumpc.model.trees import NO_CELL
from stumpc.trainers.boosting.lanes import BYTES, count_answers, subtract_cells
from stumpc.trainers.boosting.weak.kernels import Array, gather
from stumpc.trainers.boosting.weak.trees import Partition
from stumpc.trainers.jit import kernel

_RUNS = 16  # of candidates for a tree, at effort 1
_DRAWS = 5000  # samples that vote
_SINGLE, _ACROSS_CHANNELS = 0.15, 0.1  # shares of the runs; the rest pair two cells of a channel
_SPREAD = 1.2  # cells, the deviation of the way from one of a pair to the other
_PRIOR_VOTES = 4.0  # on each side of a test, so that a handful of votes gains little


class Votes(NamedTuple):
    """For each drawn sample, some of: twice an output's number, plus 1 if it should rise."""

    samples: Array
    kinds: Array
    outputs: int

    @classmethod
    def drawn(cls, gradients: Array, sizes: Array, outputs: int, rng: np.random.Generator) -> Any:
        """`sizes` are the totals of each sample's absolute gradients."""
        reach = np.cumsum(sizes, dtype=np.float64)
        samples = np.searchsorted(reach, (np.arange(_DRAWS) + rng.random()) / _DRAWS * reach[-1])
        each = min(outputs, 2)
        shares = (np.arange(each) + rng.random((_DRAWS, 1))) / each
        return cls(
            samples, _kinds(gradients, outputs, samples, shares * sizes[samples, None]), outputs
        )


class Tests(NamedTuple):
    """Those of one tree, as `Trees` holds them."""

    taps: Array
    thresholds: Array


@dataclass(frozen=True)
class CellTable:
    """Samples are read both ways round: by sample to try many tests, and by cell to apply one."""

    cells: Array  # (samples, channels, rows, columns)

    @cached_property
    def by_sample(self) -> Array:
        return np.ascontiguousarray(self.cells).reshape(len(self.cells), -1)

    @cached_property
    def by_cell(self) -> Array:
        return gather(self.by_sample, np.arange(len(self.cells)))

    def search(
        self, votes: Votes, depth: int, oblivious: bool, effort: float, rng: np.random.Generator
    ) -> Tests:
        first, second = self._runs(max(round(_RUNS * effort), 1), rng)
        models = rng.choice(votes.samples, BYTES * len(first))
        thresholds, answers = _try_runs(self.by_sample, votes.samples, first, second, models)
        chosen = _choose_tests(answers, votes.kinds, votes.outputs, depth, oblivious)
        chosen = chosen[2 ** np.arange(depth) - 1] if oblivious else chosen
        run, lane = np.divmod(chosen, BYTES)
        others = np.where(second[run] == NO_CELL, NO_CELL, second[run] + lane)
        return Tests(np.column_stack([first[run] + lane, others]).astype("i4"), thresholds[chosen])

    def leaves(self, tests: Tests, depth: int) -> Array:
        """The leaf that each sample reaches."""
        return _reach_leaves(self.by_cell, *tests, depth)

    def _runs(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Where each run's first and second cells start."""
        _, rows, columns = self.cells.shape[1:]
        last = self.by_sample.shape[1] - BYTES
        first = rng.integers(-BYTES // 2, last + BYTES // 2, count).clip(0, last)
        right, down = np.rint(rng.normal(0, _SPREAD, (2, count))).astype(int)
        nearby = np.where(right | down, down * columns + right, 1)
        other_channel = rng.choice([-3, -2, -1, 1, 2, 3], count) * rows * columns
        kinds = rng.random(count)
        second = (first + np.where(kinds < _ACROSS_CHANNELS, other_channel, nearby)).clip(0, last)
        return first, np.where(kinds > 1 - _SINGLE, NO_CELL, second)


def as_nodes(tests: Tests, shape: tuple[int, ...]) -> tuple[Node, ...]:
    """The nodes of a tree that is not oblivious, on samples of this shape. Leaves keep order."""
    channels, rows, columns = np.unravel_index(tests.taps.clip(0), shape)
    cells = np.stack([channels, columns, rows], -1).tolist()
    nodes, count = [], len(tests.thresholds)
    for index, ((first, second), threshold) in enumerate(zip(cells, tests.thresholds, strict=True)):
        feature = Cell(*first) if tests.taps[index, 1] == NO_CELL else CellPair(*first, *second)
        width = 1 << (index + 1).bit_length() - 1  # of its level
        ways = index + width, index + 2 * width
        below, above = (way if way < count else ~(way - count) for way in ways)
        nodes.append(Node(Less(feature, float(threshold) + 1), below, above))
    return tuple(nodes)


@dataclass(frozen=True)
class CellSearch:
    """What a `Booster` needs to tell positives from negatives."""

    table: CellTable
    positive: Array
    effort: float
    rng: np.random.Generator

    @cached_property
    def samples(self) -> Cells:
        return Cells(self.table.cells)

    def grow(self, weights: Array, criterion: int, depth: int) -> Partition:
        gradients = np.where(self.positive, weights, -weights).astype(np.float32)[:, None]
        votes = Votes.drawn(gradients, abs(gradients[:, 0]), 1, self.rng)
        tests = self.table.search(votes, depth, False, self.effort, self.rng)
        leaves = self.table.leaves(tests, depth).astype(np.intp)
        return Partition(as_nodes(tests, self.table.cells.shape[1:]), leaves)


@kernel
def _kinds(gradients: Array, outputs: int, samples: Array, shares: Array) -> Array:
    """Each share falls on one output, along the running total of the sample's gradients."""
    kinds = np.empty(shares.shape, np.intp)
    for i in range(len(samples)):
        output, reach = 0, abs(gradients[samples[i], 0])
        for vote in range(shares.shape[1]):
            while reach < shares[i, vote] and output + 1 < outputs:
                output += 1
                reach += abs(gradients[samples[i], output])
            kinds[i, vote] = 2 * output + (gradients[samples[i], output] > 0)
    return kinds


@kernel
def _try_runs(
    cells: Array, samples: Array, first: Array, second: Array, models: Array
) -> tuple[Array, Array]:
    """Each candidate's threshold, which is its value for its model, and each sample's answer."""
    thresholds, values = np.empty(len(models), np.int8), np.empty(len(models), np.int8)
    for test in range(len(models)):
        run, lane = test // BYTES, test % BYTES
        other = 0 if second[run] == NO_CELL else cells[models[test], second[run] + lane]
        thresholds[test] = cells[models[test], first[run] + lane] - other
    answers = np.empty((len(samples), len(models)), np.uint8)
    for i in range(len(samples)):
        start, own = samples[i] * cells.shape[1], answers[i]
        for run in range(len(first)):
            other, paired = start + max(second[run], 0), second[run] != NO_CELL
            subtract_cells(values, run * BYTES, cells, start + first[run], other, paired)
        for test in range(len(values)):
            own[test] = values[test] > thresholds[test]
    return thresholds, answers


@kernel
def _choose_tests(answers: Array, kinds: Array, outputs: int, depth: int, oblivious: bool) -> Array:
    """The best candidate for each node, level by level."""
    tests, most = answers.shape[1], 1 << (depth - 1)
    # For each node and kind of vote: how many pass each test, and last how many there are.
    counts = np.zeros((most, 2 * outputs, tests + BYTES), np.uint16)
    gains = np.empty(tests, np.float32)
    chosen, nodes = np.empty((1 << depth) - 1, np.intp), np.zeros(len(answers), np.intp)
    for level in range(depth):
        width = 1 << level
        _count_level(answers, kinds, nodes, width // 2, counts)
        for node in range(width):
            if node == 0 or not oblivious:
                for test in range(tests):
                    gains[test] = 0
            for output in range(outputs):
                _add_gains(counts[node, 2 * output], counts[node, 2 * output + 1], gains)
            if node == width - 1 or not oblivious:
                best = 0
                for test in range(tests):
                    best = test if gains[test] > gains[best] else best
                for each in range(0 if oblivious else node, node + 1):
                    chosen[width - 1 + each] = best
        for i in range(len(nodes)):
            nodes[i] += width * answers[i, chosen[width - 1 + nodes[i]]]
    return chosen


@kernel
def _count_level(answers: Array, kinds: Array, nodes: Array, parents: int, counts: Array) -> None:
    """Only the later child of each parent is counted. The earlier keeps the rest, in its place."""
    tests, (_, kind_count, row) = answers.shape[1], counts.shape
    for i in range(len(nodes)):
        if nodes[i] >= parents:
            for vote in range(kinds.shape[1]):
                counts[nodes[i], kinds[i, vote], tests] += 1
                start = (nodes[i] * kind_count + kinds[i, vote]) * row
                for test in range(0, tests, BYTES):
                    count_answers(counts, start + test, answers, i * tests + test)
    for parent in range(parents):
        for kind in range(kind_count):
            rest, counted = counts[parent, kind], counts[parent + parents, kind]
            for test in range(row):
                rest[test] -= counted[test]


@kernel
def _add_gains(falls: Array, rises: Array, gains: Array) -> None:
    """Each side of a test gains the square of its lead, over its votes."""
    all_falls, all_rises = np.float32(falls[len(gains)]), np.float32(rises[len(gains)])
    prior = np.float32(_PRIOR_VOTES)
    if all_falls + all_rises == 0:
        return
    for test in range(len(gains)):
        up, down = np.float32(rises[test]), np.float32(falls[test])
        lead, votes = up - down, up + down + prior
        other_lead = all_rises - all_falls - lead
        other_votes = all_rises + all_falls - up - down + prior
        both = lead * lead * other_votes + other_lead * other_lead * votes
        gains[test] += both / (votes * other_votes)


@kernel
def _reach_leaves(cells: Array, taps: Array, thresholds: Array, depth: int) -> Array:
    leaves, zeros = np.zeros(cells.shape[1], np.uint8), np.zeros(cells.shape[1], np.uint8)
    oblivious, test = len(thresholds) == depth, 0
    for level in range(depth):
        bit, none = np.uint8(1 << level), np.uint8(0)
        mask = np.uint8(0 if oblivious else 255)
        for number in range(1 if oblivious else 1 << level):
            own, node, threshold = cells[taps[test, 0]], np.uint8(number), thresholds[test]
            other = zeros if taps[test, 1] == NO_CELL else cells[taps[test, 1]]
            for i in range(len(leaves)):
                passes = (np.int8(own[i] - other[i]) > threshold) & (leaves[i] & mask == node)
                leaves[i] |= bit if passes else none
            test += 1
    return leaves
