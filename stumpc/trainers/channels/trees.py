"""Grows one small tree of tests on cells.

Each tree sees a few hundred random features on samples drawn by weight. That is quick, and it
keeps a long sum from overfitting a few hundred objects.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from stumpc.model import Cell, CellPair, Less, Node
from stumpc.model.samples import Cells
from stumpc.trainers.jit import kernel
from stumpc.trainers.weak.kernels import Array, gather
from stumpc.trainers.weak.trees import Partition

_FEATURES = 384  # for a tree, at effort 1
_PAIRS = 0.7  # the share of features that are the difference of two cells
_NEARBY = 3  # cells each way, for most pairs
_BLOCK = 64  # features whose histograms fit the first cache together
_BINS = 128  # of two values each
_TOTAL_WEIGHT = 30_000  # so that it fits 16 bits

Region = tuple[int, slice, slice]  # how many channels, and which rows and columns, tests may read


@dataclass
class CellTable:
    """Samples stored both ways round: by sample for drawing some, by cell for testing all."""

    cells: Array
    by_sample: Array = field(init=False)
    by_cell: Array = field(init=False)

    def __post_init__(self) -> None:
        self.by_sample = np.ascontiguousarray(self.cells).reshape(len(self.cells), -1)
        self.by_cell = gather(self.by_sample, np.arange(len(self.cells))).view(np.int8)

    def test(self, first: int, second: int, threshold: int) -> tuple[Less, Array]:
        """The test of one cell, or of two if they differ, and its answer for each sample."""
        _, rows, columns = self.cells.shape[1:]

        def place(number: int) -> tuple[int, int, int]:
            return number // (rows * columns), number % columns, number // columns % rows

        if first == second:
            return Less(Cell(*place(first)), threshold), self.by_cell[first] < threshold
        answers = self.by_cell[first] - self.by_cell[second] < threshold
        return Less(CellPair(*place(first), *place(second)), threshold), answers


@dataclass
class CellTrees:
    table: CellTable
    region: Region
    rng: np.random.Generator
    effort: float = 1.0
    draws: int = 1200  # samples for a tree

    def fit(self, weights: Array, targets: Array, depth: int) -> Partition:
        """A tree that lowers the weighted squared error of `targets`, which lie from -1 to 1."""
        drawn, packed = self._draw_samples(weights, targets)
        first, second = self._draw_features()
        bins = _bin_features(self.table.by_sample, drawn, first, second)
        nodes: list[Node] = []
        leaf, leaves = np.zeros(len(weights), np.uint8), 0
        # Each branch has its samples, the levels left, and the node and way that lead to it.
        waiting = [(np.ones(len(weights), bool), depth, -1, "")]
        while waiting:
            inside, levels, parent, way = waiting.pop()
            best, cut = (
                _best_cut(bins, np.flatnonzero(inside[drawn]), packed) if levels else (-1, 0)
            )
            if best < 0:
                leaf += inside.view(np.uint8) * np.uint8(leaves)
                number, leaves = ~leaves, leaves + 1
            else:
                threshold, number = 2 * (cut + 1) - _BINS, len(nodes)
                test, yes = self.table.test(int(first[best]), int(second[best]), threshold)
                nodes.append(Node(test, 0, 0))
                waiting.append((inside & ~yes, levels - 1, number, "no"))
                waiting.append((inside & yes, levels - 1, number, "yes"))
            if way:
                node = nodes[parent]
                nodes[parent] = (
                    node._replace(yes=number) if way == "yes" else node._replace(no=number)
                )
        return Partition(tuple(nodes), leaf.astype(np.intp))

    def _draw_samples(self, weights: Array, targets: Array) -> tuple[Array, Array]:
        """Every heavy sample and a share of the light, each as target * 65536 + weight."""
        weights = weights / weights.sum()
        ticks = (np.cumsum(weights) * self.draws + self.rng.random()).astype(np.int32)
        drawn = np.flatnonzero(np.diff(ticks, prepend=0))
        raised = np.maximum(weights[drawn], 1 / self.draws)
        whole = np.rint(raised * (_TOTAL_WEIGHT / raised.sum()))
        return drawn, (np.rint(whole * targets[drawn]) * 65536 + whole).astype(np.int32)

    def _draw_features(self) -> tuple[Array, Array]:
        count = _BLOCK * max(round(_FEATURES * self.effort / _BLOCK), 1)
        channels, rows, columns = self.region
        low = np.array([[0], [rows.start], [columns.start]])
        high = np.array([[channels], [rows.stop], [columns.stop]])
        first, far = low + (self.rng.random((2, 3, count)) * (high - low)).astype(int)
        second = (first + self.rng.integers(-_NEARBY, _NEARBY + 1, (3, count))).clip(low, high - 1)
        second[0] = first[0]
        second[1:, ::8] = far[1:, ::8]
        second[:, 1::8] = far[0, 1::8], *first[1:, 1::8]
        second[:, int(_PAIRS * count) :] = first[:, int(_PAIRS * count) :]
        shape = self.table.cells.shape[1:]
        numbers = (np.ravel_multi_index(tuple(cells), shape) for cells in (first, second))
        return next(numbers).astype(np.uint32), next(numbers).astype(np.uint32)


@dataclass
class CellSearch(CellTrees):
    """What a `Booster` needs to tell positives from negatives."""

    positive: Array = field(kw_only=True)

    @cached_property
    def samples(self) -> Cells:
        return Cells(self.table.cells)

    def grow(self, weights: Array, criterion: int, depth: int) -> Partition:
        return self.fit(weights, self.positive.view(np.int8) * 2 - 1, depth)


@kernel
def _bin_features(cells: Array, drawn: Array, first: Array, second: Array) -> Array:
    """Each feature's bin for each drawn sample, as [block, sample, feature of the block]."""
    bins = np.empty((len(first) // _BLOCK, len(drawn), _BLOCK), np.uint8)
    masks = np.empty(len(first), np.uint8)
    for n in range(len(first)):
        masks[n] = 255 * (first[n] != second[n])
    row = np.empty(cells.shape[1], np.uint8)
    for i in range(len(drawn)):
        sample = cells[drawn[i]]
        for n in range(len(row)):  # memory gives a whole row sooner than bytes here and there
            row[n] = sample[n]
        for block in range(len(bins)):
            for lane in range(_BLOCK):
                k = np.uint64(block * _BLOCK + lane)
                bins[block, i, lane] = (row[first[k]] + _BINS - (row[second[k]] & masks[k])) >> 1
    return bins


@kernel
def _best_cut(bins: Array, members: Array, packed: Array) -> tuple[int, int]:
    """The feature, or -1, and the last bin of the cut that gains most."""
    total = 0
    for i in members:
        total += packed[i]
    all_lead, all_weight = np.float32(total >> 16), np.float32(total & 65535)
    best, best_feature, best_bin = all_lead * all_lead / all_weight + np.float32(0.1), -1, 0
    if abs(all_lead) == all_weight:
        return best_feature, best_bin
    totals = np.empty((_BINS, _BLOCK), np.int32)
    below, cuts = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.int32)
    gains = np.empty(_BLOCK, np.float32)
    for block in range(len(bins)):
        totals[:], below[:], gains[:] = 0, 0, 0
        for i in members:
            amount, row = packed[i], bins[block, i]
            for lane in range(_BLOCK):
                totals[row[lane], lane] += amount
        for place in range(_BINS - 1):
            for lane in range(len(below)):
                running = np.int32(below[lane] + totals[place, lane])
                below[lane] = running
                lead = np.float32(np.int32(running >> 16))
                weight = np.float32(np.int32(running & 65535))
                other_lead, other_weight = all_lead - lead, all_weight - weight
                spread = lead * lead * other_weight + other_lead * other_lead * weight
                gain = spread / (weight * other_weight + np.float32(1))
                better = gain > gains[lane]
                cuts[lane] = place if better else cuts[lane]
                gains[lane] = gain if better else gains[lane]
        for lane in range(_BLOCK):
            if gains[lane] > best:
                best, best_feature, best_bin = gains[lane], block * _BLOCK + lane, cuts[lane]
    return best_feature, best_bin
