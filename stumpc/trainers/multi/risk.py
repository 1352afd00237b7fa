"""The risk map, which narrows the weak learners to those near the boundary between the classes."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd

from stumpc.model import Less, Test
from stumpc.trainers.boosting.weak import kernels
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.boosting.weak.search import Search
from stumpc.trainers.multi.openmp import on_one_thread

_NEIGHBOURS = 5
_DIMENSIONS = 30  # that neighbours are sought in
_FEWEST_FEATURES = 1000
_MOST_RATED = 1000  # samples


def log_risks(points: Array, positive: Array) -> Array:
    """The log of equation 5: highest where the other class is nearer than a sample's own."""
    if points.shape[1] > _DIMENSIONS:
        points = points @ randomized_svd(points, _DIMENSIONS, random_state=0)[2].T
    between, within = np.zeros((2, len(points)))
    for own in (positive, ~positive):
        index, size = NearestNeighbors().fit(points[own]), own.sum()
        with on_one_thread():
            others = index.kneighbors(points[~own], min(_NEIGHBOURS, size))[0]
            # A sample is its own nearest neighbour, at no distance.
            fellows = index.kneighbors(points[own], min(_NEIGHBOURS + 1, size))[0]
        between[~own], within[own] = (others**2).sum(1), (fellows**2).sum(1)
    return np.asarray(-between / (1 + within))


@dataclass(kw_only=True)
class RiskySearch(Search):
    """Puts every threshold between the values of two `risky` samples."""

    risky: Array

    def best_test(self, weights: Array, criterion: int) -> Test | None:
        test = super().best_test(weights, criterion)
        if not isinstance(test, Less):
            return test
        values = np.unique(self.pool.samples.value(test.feature, self.risky)).astype(np.float64)
        if len(values) < 2:
            return test
        above = np.clip(np.searchsorted(values, test.threshold), 1, len(values) - 1)
        low, high = values[above - 1 : above + 1]
        return replace(test, threshold=float(max(low / 2 + high / 2, np.nextafter(low, high))))


def narrowed(search: Search, points: Array, share: float) -> Search:
    """Keep the riskiest share of each class, and the share of the features that best parts them."""
    risks, positive = log_risks(points, search.positive), search.positive
    bars = [np.quantile(risks[own], 1 - share) for own in (~positive, positive)]
    risky = np.flatnonzero(risks >= np.where(positive, bars[1], bars[0]))
    rated = np.sort(search.rng.permutation(risky)[:_MOST_RATED])
    weights = 0.5 / np.bincount(positive[rated])[positive[rated].astype(int)]
    rater = search.pool.rater(rated, positive[rated], weights, kernels.SQUARES)
    ranked = np.argsort(-rater(np.arange(len(search.pool))), kind="stable")
    among = np.sort(ranked[: max(round(share * len(ranked)), _FEWEST_FEATURES)])
    return RiskySearch(**{**vars(search), "among": among}, risky=risky)
