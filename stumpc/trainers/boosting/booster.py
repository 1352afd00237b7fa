"""The boosting loop that every trainer shares."""

from dataclasses import dataclass, field

import numpy as np

from stumpc.model import Graph
from stumpc.trainers.boosting.weak import kernels
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.boosting.weak.trees import Partition, TreeSearch
from stumpc.trainers.settings import Variant

_SMOOTHING = 1e-4  # weight added to both classes, so that a pure leaf gets a finite vote


@dataclass
class Booster:
    """Each `step` adds one weak learner to `terms`, and its votes to the samples' `scores`.

    As it stands this is AdaBoost, starting from the sample weights `prior`. For another loss,
    override `weights` with the size of its gradient and `votes` with its line search.

    A discrete stump is the one of least weighted error or, with `gini`, of least impurity, as
    deeper trees are and as scikit-learn's are.
    """

    search: TreeSearch
    prior: Array
    variant: Variant = "gentle"
    depth: int = 1
    learning_rate: float = 1.0
    gini: bool = False
    grid: int = 0  # if set, votes are whole multiples of 1 / grid
    terms: list[Graph[float]] = field(default_factory=list)
    scores: Array = field(init=False)

    def __post_init__(self) -> None:
        self.scores = np.zeros(len(self.prior))

    def step(self) -> None:
        weights = self.weights()
        weights = weights / weights.sum()
        tree = self.search.grow(weights, self._criterion, self.depth)
        # Votes fit a float32, so that OpenCV's format holds them exactly.
        votes = (self.learning_rate * self.votes(tree, weights)).astype(np.float32)
        if self.grid:
            votes[:] = np.rint(votes * self.grid) / self.grid
        self.terms.append(Graph(tree.nodes, tuple(votes.tolist())))
        self.scores += votes[tree.leaf]

    def weights(self) -> Array:
        """How much each sample matters to the next learner, on any scale."""
        loss = np.where(self.search.positive, -self.scores, self.scores)
        weights: Array = self.prior * np.exp(np.maximum(loss - loss.max(), -60))
        return weights

    def votes(self, tree: Partition, weights: Array) -> Array:
        """The value of each leaf."""
        slots = 2 * tree.leaf + self.search.positive
        no, yes = np.bincount(slots, weights, 2 * len(tree.nodes) + 2).reshape(-1, 2).T
        if self.variant == "gentle":
            return np.asarray((yes - no) / np.where(yes + no, yes + no, 1))  # a leaf may be empty
        if self.variant == "real":
            return _half_log_odds(yes, no)
        lead = yes - no
        sign = np.where(
            lead > (lead.mean() if len(tree.nodes) == 1 and not self.gini else 0), 1, -1
        )
        error = np.where(sign > 0, no, yes).sum()
        return np.asarray(sign * _half_log_odds(1 - error, error))

    @property
    def _criterion(self) -> int:
        if self.variant == "real":
            return kernels.OVERLAP
        by_error = (self.variant, self.depth, self.gini) == ("discrete", 1, False)
        return kernels.ERROR if by_error else kernels.SQUARES


def _half_log_odds(right: Array, wrong: Array) -> Array:
    return np.asarray(np.log((right + _SMOOTHING) / (wrong + _SMOOTHING)) / 2)
