"""MCBQ as a scikit-learn estimator."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.special import expit

from stumpc.model import Gate, Mode, NoisyOr
from stumpc.model.gate import MAX_DIMENSIONS
from stumpc.model.samples import Rows
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.boosting.weak.search import Search
from stumpc.trainers.multi.clusters import Start
from stumpc.trainers.multi.mcboost import MCBoost
from stumpc.trainers.multi.mixture import Mixture
from stumpc.trainers.multi.team import Team
from stumpc.trainers.parameters import Allowed, Between
from stumpc.trainers.settings import Family, Variant


class MCBQ(MCBoost):
    """MCBoost with a weighting function Q, which gives each view a coherent part of the input
    space. Q is a Gaussian mixture on the positives' first `n_components` principal components.

    The other parameters, and the attributes, are those of `MCBoost`.
    """

    _allowed: ClassVar[dict[str, Allowed]] = {
        **MCBoost._allowed,
        "n_components": [Between(1, MAX_DIMENSIONS)],
    }

    def __init__(
        self,
        n_classifiers: int | Literal["auto"] = 3,
        n_estimators: int = 50,
        *,
        n_components: int = 30,
        init: Start = "k-means",
        restart: bool = False,
        risk_share: float = 1.0,
        variant: Variant = "gentle",
        max_depth: int = 1,
        learning_rate: float = 1.0,
        features: Family = "haar",
        effort: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        super().__init__(
            n_classifiers, n_estimators, init=init, restart=restart, risk_share=risk_share,
            variant=variant, max_depth=max_depth, learning_rate=learning_rate, features=features,
            effort=effort, n_jobs=n_jobs, random_state=random_state,
        )  # fmt: skip
        self.n_components = n_components

    def _team(self, search: Search, prior: Array, start: Array) -> Team:
        options = self.variant, self.max_depth, self.learning_rate
        return GatedTeam(search, prior, start, *options, dimensions=self.n_components)


@dataclass(kw_only=True)
class GatedTeam(Team):
    """Algorithm 2. After each round, the mixture moves toward what each view accepts."""

    dimensions: int

    def __post_init__(self) -> None:
        super().__post_init__()
        samples, positive = self.search.samples, self.search.positive
        points = samples.flat()
        if isinstance(samples, Rows):
            deviations = points.std(0)
            self._scale = 1 / np.where(deviations > 1e-20, deviations, 1)
        else:
            self._scale = np.ones(points.shape[1])
            points -= points.mean(1, keepdims=True)
        points *= self._scale
        self._centred = not isinstance(samples, Rows)
        self._own = points[positive]
        self.mixture = Mixture(self._own, self.start, self.dimensions)
        self.mixture.settle(self._own)
        self._projected = self.mixture.project(points)
        self.start = self.mixture.gates(self._projected[positive])
        self.gates = self.mixture.gates(self._projected)

    def step(self) -> None:
        super().step()
        shares = (self.gates * expit(self.view_scores) * self.prior)[:, self.search.positive]
        self.mixture.fit_modes(self._own, shares / max(shares.sum(), 1e-300) * len(self._own))
        self.gates = self.mixture.gates(self._projected)

    def rule(self, threshold: float = 0.0) -> NoisyOr:
        """Scaling the columns, or taking off a patch's mean, is folded into the gate's axes."""
        mixture, axes = self.mixture, self.mixture.axes * self._scale
        if self._centred:
            axes -= axes.mean(1, keepdims=True)
        fields = map(_frozen, (mixture.log_weights, mixture.places, mixture.whiteners))
        gate = Gate(_frozen(axes), tuple(map(Mode, *fields)))
        return replace(super().rule(threshold), gate=gate)


def _frozen(values: Array) -> Any:
    return tuple(values.tolist() if values.ndim == 1 else map(_frozen, values))
