"""MCBoost as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
from PIL import Image
from sklearn.utils.validation import check_is_fitted, validate_data

from stumpc.errors import Error
from stumpc.formats.arrays import as_samples
from stumpc.model import Columns, Model, NoisyOr, Window, reference
from stumpc.model.samples import prepare
from stumpc.trainers.adaboost import AdaBoost, as_our_error
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.boosting.weak.search import Search
from stumpc.trainers.multi import clusters
from stumpc.trainers.multi.likelihood import view_odds
from stumpc.trainers.multi.revision import behind_sums, fewest_views, restarted
from stumpc.trainers.multi.risk import narrowed
from stumpc.trainers.multi.team import Team
from stumpc.trainers.parameters import FLAG, Allowed, Between
from stumpc.trainers.settings import Family, Variant

MOST_VIEWS = 64


class MCBoost(AdaBoost):
    """Several boosted classifiers, or views, joined by noisy-OR. Boosting them together also
    clusters the positives, which are the second class. It takes rows or uint8 patches.

    Parameters
    ----------
    n_classifiers : the number of views, or "auto" to choose up to 9 on held-out samples.
    n_estimators : the number of weak learners in each view.
    init : how the positives are first shared out: "mixture", "k-means" or "random".
    restart : train again from the clusters found, and stop on reaching the same likelihood.
    risk_share : narrow the weak learners by this share of the risk map. The paper takes 0.2.
    variant, max_depth, learning_rate, features, effort, n_jobs, random_state : as in `AdaBoost`.

    Attributes
    ----------
    model_ : the fitted `Model`, to shorten, compile or write.
    n_classifiers_ : the number of views.
    cluster_centers_ : the mean positive of each view.
    cluster_sizes_ : how many distinct positives each view has.
    """

    _allowed: ClassVar[dict[str, Allowed]] = {
        **AdaBoost._allowed,
        "n_classifiers": [Between(1, MOST_VIEWS), "auto"],
        "init": list(clusters.STARTS),
        "restart": FLAG,
        "risk_share": [Between(0.0, 1.0, with_low=False)],
    }
    _link_scale = 1.0
    _takes_many_classes = False

    def __init__(
        self,
        n_classifiers: int | Literal["auto"] = 3,
        n_estimators: int = 50,
        *,
        init: clusters.Start = "mixture",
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
            n_estimators, variant=variant, max_depth=max_depth, learning_rate=learning_rate,
            features=features, effort=effort, n_jobs=n_jobs, random_state=random_state,
        )  # fmt: skip
        self.n_classifiers = n_classifiers
        self.init = init
        self.restart = restart
        self.risk_share = risk_share

    def view_proba(self, X: Any) -> Array:
        """The probability that each view fires, as (N, views)."""
        check_is_fitted(self)
        source, rule = self.model_.input, self.model_.rule
        assert isinstance(rule, NoisyOr)
        with as_our_error():
            X = validate_data(self, X, allow_nd=True, reset=False)
        samples = prepare(source, as_samples(source, X))
        scores = np.array([reference.run(view, samples).score for view in rule.views])
        gates = rule.gate.shares(samples.flat()) if rule.gate else np.ones_like(scores)
        odds = view_odds(scores, gates)
        return np.asarray(odds / (1 + odds)).T

    def predict_cluster(self, X: Any) -> Array:
        """The surest view of each sample."""
        return np.asarray(self.view_proba(X).argmax(1))

    def centers_image(self) -> Image.Image:
        """The cluster centres of a classifier of patches, side by side."""
        check_is_fitted(self)
        if self.cluster_centers_.ndim != 3:
            raise Error("only patches have pictures; for table rows, read cluster_centers_")
        return clusters.picture_of(self.cluster_centers_)

    def decision_model(self) -> Model:
        """A model that makes the same decisions, and that `stumpc.shorten` can shorten exactly.

        Its scores keep only their sign.
        """
        check_is_fitted(self)
        assert isinstance(self.model_.rule, NoisyOr)
        return replace(self.model_, rule=behind_sums(self.model_.rule))

    def _boost(self, source: Window | Columns, X: Array, positive: Array, prior: Array) -> NoisyOr:
        X, positive, prior = _distinct(X, positive, prior)
        search = self._search(source, X, positive)
        points = clusters.points(search.pool.samples)
        if self.risk_share < 1:
            search = narrowed(search, points, self.risk_share)

        def trained(count: int, weights: Array) -> Team:
            first = clusters.STARTS[self.init](points[positive], count, search.rng)
            return self._team(search, weights, clusters.shares_of(first, count)).run(rounds)

        rounds = self.n_estimators
        if self.n_classifiers == "auto":
            chosen = fewest_views(trained, positive, prior, search.rng)
            team = self._team(search, prior, chosen.shares).run(rounds)
        else:
            team = trained(self.n_classifiers, prior)
        if self.restart:
            team = restarted(team, self._team(search, prior, team.shares))
        self.n_classifiers_ = count = len(team.views)
        self.cluster_centers_ = clusters.centres_of(X[positive], team.clusters, count)
        self.cluster_sizes_ = np.bincount(team.clusters, minlength=count)
        return team.rule()

    def _team(self, search: Search, prior: Array, start: Array) -> Team:
        held = 1 + self.n_estimators // 7 if self.init == "mixture" else 1
        return Team(search, prior, start, self.variant, self.max_depth, self.learning_rate, held)


def _distinct(X: Array, positive: Array, prior: Array) -> tuple[Array, Array, Array]:
    """Merge repeats and sort, so that neither a sample's place nor its copies sway the start."""
    flat = np.ascontiguousarray(np.column_stack([X.reshape(len(X), -1), positive]))
    keys = flat.view(f"V{flat[0].nbytes}")[:, 0]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return X[first], positive[first], np.bincount(inverse, prior)
