"""How the classes stand, for some rows, as a model's trees are added."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stumpc.model import Columns, Ensemble, Sum
from stumpc.model.columns import as_ensemble
from stumpc.optimiser.traffic import Array
from stumpc.trainers.jit import kernel


class Standings(NamedTuple):
    """Each is [stage, row]."""

    leader: Array
    lead: Array


class Race:
    """A sum has two classes and one total, which the second class needs to reach `threshold`."""

    def __init__(self, rule: Sum | Ensemble, columns: Columns) -> None:
        self.trees, self._exact_sets = as_ensemble(rule), columns.exact_sets
        self.threshold = rule.threshold if isinstance(rule, Sum) else None
        self.classes = 2 if isinstance(rule, Sum) else len(rule.biases)
        self.count = len(self.trees.outputs)
        sizes = np.zeros(len(self.trees.columns) + 1, np.intp)
        sizes[self.trees.set_nodes + 1] = [max(own, default=0) + 1 for own in self.trees.sets]
        self._set_starts = sizes.cumsum()
        self._members = np.zeros(self._set_starts[-1], bool)
        for node, members in zip(self.trees.set_nodes, self.trees.sets, strict=True):
            self._members[self._set_starts[node] :][list(members)] = True

    def leaves(self, rows: Array) -> tuple[Array, Array]:
        """The leaf of each [tree, row], and each tree's mean number of tests."""
        trees = self.trees
        nodes = trees.columns, trees.thresholds, trees.missing, trees.children, trees.starts
        sets = self._set_starts, self._members, self._exact_sets
        # Arrays read from a file cannot be written, for which numba would compile again.
        return _descend(np.array(rows, np.float64, order="C"), tuple(map(np.array, nodes)), sets)

    def totals(self, leaves: Array, order: Array, ends: Sequence[int] | Array) -> Iterator[Array]:
        """The totals [output, row] after so many trees of the order, in the model's arithmetic."""
        trees = self.trees
        values = np.ascontiguousarray(trees.leaves.T, trees.precision)
        totals = np.repeat(np.array(trees.biases, trees.precision)[:, None], leaves.shape[1], 1)
        for stage in np.split(order, ends)[:-1]:
            for tree in stage:
                totals[trees.outputs[tree] :][: trees.width] += values.take(leaves[tree], 1)
            yield totals

    def standings(self, leaves: Array, order: Array, ends: Sequence[int] | Array) -> Standings:
        found = map(self.standing, self.totals(leaves, order, ends))
        return Standings(*map(np.array, zip(*found, strict=True)))

    def standing(self, totals: Array) -> tuple[Array, Array]:
        if self.threshold is not None:
            score = totals[0] - np.float64(self.threshold)
            return (score >= 0).astype(np.int16), np.abs(score)
        leader = (totals.astype(np.float64) / self.trees.divisor).argmax(0)
        others = np.where(np.arange(len(totals))[:, None] == leader, -np.inf, totals)
        return leader.astype(np.int16), (totals.max(0) - others.max(0)).astype(np.float64)

    def winners(self, leaves: Array) -> Array:
        return np.asarray(self.standings(leaves, np.arange(self.count), [self.count]).leader[0])


@kernel
def _descend(
    rows: Array, nodes: tuple[Array, ...], sets: tuple[Array, Array, bool]
) -> tuple[Array, Array]:
    """Rows step in turn, a few hundred at a time, so that no branch depends on an answer."""
    columns, thresholds, missing, children, starts = nodes
    set_starts, members, exact_sets = sets
    leaves = np.empty((len(starts) - 1, len(rows)), np.int32)
    tests, going = np.zeros(len(leaves)), np.empty(256, np.intp)
    for first in range(0, len(rows), len(going)):
        for tree in range(len(leaves)):
            at, left = leaves[tree], min(len(going), len(rows) - first)
            for place in range(left):
                going[place], at[first + place] = first + place, starts[tree]
            while left:
                tests[tree] += left / len(rows)
                count, left = left, 0
                for place in range(count):
                    row = going[place]
                    node = at[row]
                    value, size = rows[row, columns[node]], set_starts[node + 1] - set_starts[node]
                    yes = value < thresholds[node]
                    if size:
                        listed = -1 < value < size and (not exact_sets or value == int(value))
                        yes = listed and members[set_starts[node] + int(value)]
                    at[row] = children[node, int(yes | (missing[node] & np.isnan(value)))]
                    going[left] = row
                    left += at[row] >= 0
    return ~leaves, tests
