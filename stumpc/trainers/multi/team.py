"""Boosts several views together, so that each comes to answer for a cluster of the positives."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar

from stumpc.model import Graph, NoisyOr, Sum
from stumpc.trainers.boosting.booster import Booster
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.boosting.weak.trees import Partition, TreeSearch
from stumpc.trainers.multi.clusters import shares_of
from stumpc.trainers.multi.likelihood import any_odds, gradient, log_likelihoods, view_odds
from stumpc.trainers.multi.mixture import SHUT
from stumpc.trainers.settings import Variant

_LARGEST_VOTE = 2.0  # in log-odds; a view that is sure too soon cannot give up a wrong cluster


@dataclass
class Team:
    """Each `step` is one round, which adds a weak learner to every view.

    `start` gives each positive's share in each view, as [view, positive]. For the first `held`
    rounds, a view gets credit for a positive only by that share.
    """

    search: TreeSearch
    prior: Array
    start: Array
    variant: Variant = "gentle"
    depth: int = 1
    learning_rate: float = 1.0
    held: int = 1

    def __post_init__(self) -> None:
        count, share = len(self.start), np.average(self.search.positive, weights=self.prior)
        self.bias = float(np.log(np.expm1(-np.log1p(-share) / count)))
        self.view_scores = np.full((count, len(self.prior)), self.bias)
        self.gates = np.ones_like(self.view_scores)
        options = self.search, self.prior, self.variant, self.depth, self.learning_rate
        self.views = [_View(*options, team=self, index=index) for index in range(count)]

    def step(self) -> None:
        for view in self.views:
            view.step()

    def run(self, rounds: int) -> Self:
        for _ in range(rounds):
            self.step()
        return self

    @property
    def terms(self) -> list[Graph[float]]:
        return [term for view in self.views for term in view.terms]

    @property
    def odds(self) -> Array:
        return view_odds(self.view_scores, self.gates)

    @property
    def scores(self) -> Array:
        """The log-odds of the noisy-OR."""
        return np.asarray(np.log(any_odds(self.odds)))

    @property
    def clusters(self) -> Array:
        """The surest view of each positive."""
        return np.asarray(self.odds[:, self.search.positive].argmax(0))

    @property
    def shares(self) -> Array:
        """The clusters, as the start of another team."""
        return shares_of(self.clusters, len(self.views))

    @property
    def losses(self) -> Array:
        return -log_likelihoods(any_odds(self.odds), self.search.positive)

    @property
    def training_gates(self) -> Array:
        if len(self.views[-1].terms) >= self.held:
            return self.gates
        gates = self.gates.copy()
        gates[:, self.search.positive] = np.maximum(self.start, SHUT)
        return gates

    def rule(self, threshold: float = 0.0) -> NoisyOr:
        sums = (Sum(tuple(view.terms), bias=self.bias) for view in self.views)
        return NoisyOr(tuple(sums), threshold)


@dataclass(kw_only=True)
class _View(Booster):
    """AnyBoost: the weights are the likelihood's gradient, and a line search sizes the votes."""

    team: Team = field(repr=False)
    index: int

    def __post_init__(self) -> None:
        self.scores = self.team.view_scores[self.index]

    def weights(self) -> Array:
        slopes = gradient(self.team.view_scores, self.team.training_gates, self.search.positive)
        weights = self.prior * abs(slopes[self.index])
        return np.asarray(np.maximum(weights / weights.max(), 1e-25))

    def votes(self, tree: Partition, weights: Array) -> Array:
        direction = super().votes(tree, weights)
        direction = direction / max(abs(direction).max(), 1e-12)
        change, gates = direction[tree.leaf], self.team.training_gates
        others = any_odds(np.delete(view_odds(self.team.view_scores, gates), self.index, 0))

        def loss(step: float) -> float:
            own = view_odds(self.scores + step * change, gates[self.index])
            odds = others + own + others * own
            return float(-self.prior @ log_likelihoods(odds, self.search.positive))

        best = minimize_scalar(loss, bounds=(0, _LARGEST_VOTE), options={"xatol": 0.01})
        return np.asarray(best.x * direction)
