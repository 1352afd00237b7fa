"""The leads that the trees still to come cannot undo, whatever the row."""

import numpy as np

from stumpc.optimiser.stages.race import Race
from stumpc.optimiser.traffic import Array


class Bounds:
    def __init__(self, race: Race) -> None:
        self._race, trees = race, race.trees
        ends = trees.children < 0
        owners = np.broadcast_to(trees.tree_of_node[:, None], ends.shape)[ends]
        values = trees.leaves[~trees.children[ends]].astype(trees.precision).astype(np.float64)
        firsts = owners.searchsorted(np.arange(race.count))
        self._lows, self._highs = (f.reduceat(values, firsts) for f in (np.minimum, np.maximum))
        self._setbacks = np.maximum.reduceat(values.max(1, keepdims=True) - values, firsts)

    @property
    def spans(self) -> Array:
        """How far each tree can move a lead."""
        return np.asarray((self._highs - self._lows).max(1))

    def leads(self, order: Array, ends: Array) -> Array:
        """For each [stage, class]. The last stage's allow only for rounding."""
        race = self._race
        lows, highs = (self._to_come(own, order, ends) for own in (self._lows, self._highs))
        if race.threshold is not None:
            needed = np.c_[highs, -lows]
        elif race.trees.width == race.classes:
            needed = self._to_come(self._setbacks, order, ends)
        else:
            needed = highs.max(1, keepdims=True) - lows
        return np.asarray(needed.clip(0) * (1 + 1e-9) + self._rounding())

    def _to_come(self, values: Array, order: Array, ends: Array) -> Array:
        """The sum for each [stage, output] of the values of the trees after that stage."""
        trees, stages = self._race.trees, ends.searchsorted(np.arange(len(order)), "right")
        sums = np.zeros((len(ends) + 1, len(trees.biases)))
        outputs = trees.outputs[order][:, None] + np.arange(trees.width)
        np.add.at(sums, (stages[:, None], outputs), values[order])
        return np.asarray(sums[:0:-1].cumsum(0)[::-1])

    def _rounding(self) -> float:
        """More than another order of the additions can change a lead by."""
        race, trees = self._race, self._race.trees
        every, sizes = np.arange(race.count), np.maximum(-self._lows, self._highs)
        size, count = (
            self._to_come(own, every, np.array([0, race.count]))[0].max()
            for own in (sizes, np.ones_like(sizes))
        )
        size += max(map(abs, trees.biases)) + abs(race.threshold or 0)
        moved_totals = 2 if race.threshold is None else 1
        return float(moved_totals * np.finfo(trees.precision).eps * (count + 4) * size)
