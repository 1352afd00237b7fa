"""What a row costs in a batch, in cycles, as measured with AVX-512. Only the ratios matter."""

from typing import NamedTuple

import numpy as np

from stumpc.compiler.lowering.rows.moves import unfold
from stumpc.model import Ensemble
from stumpc.optimiser.traffic import Array


class Costs(NamedTuple):
    start: float  # to read a row and rank its values
    trees: Array
    stage: float  # to judge a row and pass it on

    @property
    def plain(self) -> float:
        return self.start + float(self.trees.sum())


def batch_costs(trees: Ensemble, depths: Array) -> Costs:
    """`depths` are the trees' mean numbers of tests."""
    columns, outputs = len(np.unique(trees.columns)), len(trees.biases)
    if not (moves := unfold(trees)):
        return Costs(columns, 2.5 * depths + trees.width, 2 + outputs)
    adding = trees.width * np.clip(moves.labels.max() / 3, 10, 100)
    each = (1.2 * np.bincount(moves.tree) + adding) / 64
    return Costs(1.6 * columns, each, 3 + 0.7 * outputs + columns / 16)
