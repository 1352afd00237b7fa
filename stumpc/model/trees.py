"""Thousands of full trees on the cells of a crop, held in arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import require
from stumpc.model.inputs import CellWindow
from stumpc.model.limits import MAX_CROP_TREE_DEPTH

NO_CELL = -1  # as a tap, it reads 0


@dataclass(frozen=True, eq=False)
class Trees:
    """A test asks whether its first tap less its second is above its threshold. A tap is a cell's
    place in a flattened sample. The answer at level n is bit n of the number of the leaf.

    With a test for each level, the trees are oblivious. Otherwise level n has 2^n tests, and the
    answers so far, as a number, choose among them.
    """

    taps: NDArray[np.int32]  # (trees, tests, 2)
    thresholds: NDArray[np.int8]  # (trees, tests)
    leaves: NDArray[np.int8]  # (trees, 2^depth, outputs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trees) and all(
            np.array_equal(own, getattr(other, name)) for name, own in vars(self).items()
        )

    def __hash__(self) -> int:
        return hash(self.leaves.shape)

    def __len__(self) -> int:
        return len(self.leaves)

    def __getitem__(self, part: slice) -> "Trees":
        return Trees(self.taps[part], self.thresholds[part], self.leaves[part])

    @property
    def depth(self) -> int:
        return int(self.leaves.shape[1]).bit_length() - 1

    @property
    def tests(self) -> int:
        """How many each tree holds."""
        return int(self.thresholds.shape[1])

    @property
    def outputs(self) -> int:
        return int(self.leaves.shape[2])

    def values(self, cells: NDArray[Any]) -> NDArray[np.int8]:
        """The leaf of each tree for one sample, as (trees, outputs). This is the reference."""
        read = np.append(cells, 0).astype(int)[self.taps]
        answers = read[..., 0] - read[..., 1] > self.thresholds
        each, leaf = np.arange(len(self)), np.zeros(len(self), int)
        for level in range(self.depth):
            test = level if self.tests == self.depth else 2**level - 1 + leaf
            leaf += answers[each, test] << level
        return self.leaves[each, leaf]

    def check(self, window: CellWindow, outputs: int) -> None:
        require(
            (self.taps.ndim, self.thresholds.ndim, self.leaves.ndim) == (3, 2, 3)
            and self.taps.shape == (len(self), self.tests, 2)
            and len(self.thresholds) == len(self) > 0
            and 1 <= self.depth <= MAX_CROP_TREE_DEPTH
            and self.leaves.shape[1] == 2**self.depth
            and self.tests in (self.depth, 2**self.depth - 1),
            f"the arrays of a second stage's trees must agree, at a depth of 1 to "
            f"{MAX_CROP_TREE_DEPTH}",
        )
        require(self.outputs == outputs, f"some leaves have {self.outputs} values, not {outputs}")
        require(
            self.taps.min() >= NO_CELL and self.taps.max() < np.prod(window.shape),
            f"a test of the second stage lies outside {window}",
        )
