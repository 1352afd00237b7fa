"""Learns a prefilter on as few features as will do, for a model whose features are its main cost.

A segmenter computes a feature for a whole run of pixels if one of them asks. So its prefilter gets
all that it can from the features in hand before it takes another, and stops taking them as soon as
it could settle every pixel within the bounds.
"""

import numpy as np
from scipy.special import expit

from stumpc.model import Feature, Graph, Less, stump
from stumpc.model.samples import Samples
from stumpc.optimiser.imitation import UNIT
from stumpc.optimiser.traffic import Array
from stumpc.progress import Report

_BINS = 64
_ROUNDS_A_FEATURE = 3
_MOST_FEATURES = 0.6  # of the model's; with more, nothing would be saved
_SPENT = 0.8  # of a bound, by the fit; the rest is for early exits and the trial's doubt


def learn(
    features: list[Feature], samples: Samples, positive: Array, weight: Array,
    max_loss: float, max_extra: float, report: Report,
) -> list[Graph[float]]:  # fmt: skip
    """LogitBoost on stumps, with the two classes weighed alike. Leaves are whole numbers."""
    weight = weight / np.bincount(positive, weight)[positive.astype(int)]
    shares = np.linspace(0, 1, _BINS + 1)[1:-1]
    values = {feature: samples.value(feature) for feature in features}
    cuts = {feature: np.quantile(values[feature], shares, method="lower") for feature in features}
    bins = {feature: np.searchsorted(cuts[feature], values[feature], "right") for feature in cuts}
    terms: list[Graph[float]] = []
    taken: list[Feature] = []
    totals, most = np.zeros(len(samples)), max(round(_MOST_FEATURES * len(features)), 1)
    while len(taken) < most and divide(totals, positive, weight, max_loss, max_extra) is None:
        report("Learning a prefilter", len(taken), most)
        for turn in range(_ROUNDS_A_FEATURE):
            chance = expit(totals / UNIT)
            slopes, curves = weight * (positive - chance), weight * chance * (1 - chance)
            allowed = taken if turn else [each for each in features if each not in taken]
            splits = {each: _best_split(bins[each], slopes, curves) for each in allowed}
            feature = max(splits, key=splits.__getitem__)
            cut, (yes, no) = (
                splits[feature][1],
                np.rint(UNIT * np.array(splits[feature][2:])).tolist(),
            )
            taken += [feature] * (not turn)
            totals += np.where(bins[feature] <= cut, yes, no)
            terms.append(stump(Less(feature, float(cuts[feature][cut])), yes, no))
    return terms


def _best_split(bins: Array, slopes: Array, curves: Array) -> tuple[float, int, float, float]:
    """The gain, the last bin of the yes side, and the Newton step of each side."""
    slope, curve = (np.bincount(bins, each, _BINS).cumsum() for each in (slopes, curves))
    yes = slope[:-1] / (curve[:-1] + 1e-3)
    no = (slope[-1] - slope[:-1]) / (curve[-1] - curve[:-1] + 1e-3)
    gains = yes * slope[:-1] + no * (slope[-1] - slope[:-1])
    best = int(gains.argmax())
    return float(gains[best]), best, float(yes[best]), float(no[best])


def divide(
    totals: Array, positive: Array, weight: Array, loss: float, extra: float
) -> float | None:
    """A threshold that settles every sample well within both bounds, if there is one."""

    def quantile(chosen: Array, share: float) -> float:
        return float(
            np.quantile(totals[chosen], share, weights=weight[chosen], method="inverted_cdf")
        )

    low, high = quantile(~positive, 1 - _SPENT * extra), quantile(positive, _SPENT * loss)
    return (low + high) / 2 if low < high else None
