"""Learns a prefilter: stumps that imitate a model, and settle its easy inputs soonest."""

from dataclasses import replace

import numpy as np

from stumpc.model import Column, Columns, Feature, Graph, Model, Window, rules, stump
from stumpc.model.samples import Samples, prepare
from stumpc.optimiser import exits
from stumpc.optimiser.traffic import Array
from stumpc.progress import Report
from stumpc.trainers.boosting.booster import Booster
from stumpc.trainers.boosting.weak.pools import ColumnPool, PatchPool, Pool
from stumpc.trainers.boosting.weak.search import Search
from stumpc.trainers.settings import Family

MAX_LENGTH = 200
UNIT = 32  # votes are rounded to 1/32, so that totals are exact and fit 16 bits
_HEAD = 8  # the first stumps decide most of the mean path, so several sets are tried
_HEAD_SHARES = 0.5, 0.6, 0.7, 0.8, 0.9
_EFFORT = 5.0


class _Balanced(Booster):
    """Real AdaBoost that gives the positives the same share of the weight in every round."""

    share = 0.6  # over half, since a lost positive costs more than a negative that stays

    def weights(self) -> Array:
        weights, positive = super().weights(), self.search.positive
        scales = self.share / weights[positive].sum(), (1 - self.share) / weights[~positive].sum()
        return np.asarray(weights * np.where(positive, *scales))


def learn(
    model: Model, data: Array, positive: Array, weight: Array, length: int, bound: float,
    rng: np.random.Generator, report: Report,
) -> tuple[list[Graph[float]], Array]:  # fmt: skip
    """The stumps, which have whole-number leaves, and their `votes` for the samples."""
    pool, columns = _pool(model, data)
    heads: list[_Balanced] = []
    for share in _HEAD_SHARES:
        report("Trying the first tests", len(heads), len(_HEAD_SHARES))
        heads.append(head := _Balanced(Search(pool, positive, rng, _EFFORT), weight, "real"))
        head.share = share
        for _ in range(min(_HEAD, length)):
            head.step()
    booster = min(heads, key=lambda head: _cost(head, bound))
    booster.share = _Balanced.share
    for step in range(len(booster.terms), length):
        report("Learning a prefilter", step, length)
        booster.step()
    terms = _rounded(booster.terms)
    return [_on_features(term, columns) for term in terms], votes(terms, pool.samples)


def votes(terms: list[Graph[float]], samples: Samples) -> Array:
    """What each stump adds for each sample, as [step, sample]."""
    table = np.empty((len(terms), len(samples)), np.int16)
    for step, term in enumerate(terms):
        test, yes, no = term.nodes[0]
        table[step] = np.where(samples.answer(test), term.leaves[~yes], term.leaves[~no])
    return table


def _pool(model: Model, data: Array) -> tuple[Pool, list[Feature]]:
    """Any feature of a grey window that the vector scan does quickly.

    Other models keep to their own features, which are returned as the columns of a table.
    """
    if isinstance(window := model.input, Window):
        family: Family = "lbp" if window.min_deviation is None else "haar-extended"
        return PatchPool(window, data, family, compact=True), []
    features = list(dict.fromkeys(test.feature for test in rules.tests(model.rule)))
    table = np.array(list(map(prepare(model.input, data).value, features))).T
    return ColumnPool(Columns(len(features)), table), features


def _on_features(term: Graph[float], columns: list[Feature]) -> Graph[float]:
    test, yes, no = term.nodes[0]
    if isinstance(test.feature, Column):
        test = replace(test, feature=columns[test.feature.index])
    return stump(test, term.leaves[~yes], term.leaves[~no])


def _rounded(terms: list[Graph[float]]) -> list[Graph[float]]:
    """The stumps among the terms: a round that finds no test gives a constant."""
    return [
        replace(term, leaves=tuple(float(round(UNIT * leaf)) for leaf in term.leaves))
        for term in terms
        if term.nodes
    ]


def _cost(head: Booster, bound: float) -> float:
    """The mean path plus a fine for the loss, if the rest of the way took three times as long."""
    if not (terms := _rounded(head.terms)):
        return np.inf
    yes, no = head.search.positive, ~head.search.positive
    table, weight, price = votes(terms, head.search.samples), head.prior, 4 / bound
    leaving = table[:, no], weight[no], np.full(no.sum(), 3.0 * _HEAD)
    runs = exits.runs(*leaving, table[:, yes], weight[yes], 0, np.random.default_rng(0))
    floors = exits.fit_floors(runs, price, np.full(len(terms), exits.NO_FLOOR))
    gone = np.logical_or.accumulate(runs.totals < floors[:, None])
    paths = (~gone).sum(0) + np.where(gone[-1], 1, runs.afterwards)
    return float(runs.weight @ paths + price * runs.value @ gone[-1])
