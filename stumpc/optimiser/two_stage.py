"""The cascades of Kim and Cipolla's section 4.1.3: a short, lenient booster, and then fast exit."""

from dataclasses import replace

import numpy as np

from stumpc.model import Sum
from stumpc.optimiser.tail import fast_exit
from stumpc.optimiser.traffic import Traffic

_MOST_LEARNERS = 60
_RECALL = 0.99


def first_stage(rule: Sum, traffic: Traffic) -> Sum:
    """The first learners, with a threshold that passes nearly all that the whole sum accepts."""
    count = min(_MOST_LEARNERS, -(-3 * len(rule.terms) // 5))
    stage = replace(rule, terms=rule.terms[:count], threshold=0.0)
    positives = traffic.where(traffic.outcome(rule).accepted)
    totals = positives.outcome(stage).score
    bar = np.quantile(totals, 1 - _RECALL, weights=positives.weight, method="inverted_cdf")
    return replace(stage, threshold=float(bar))


def rejecting_early(rule: Sum) -> Sum:
    """Fast exit as a soft cascade, which is the form that a prefilter takes."""
    terms = fast_exit(rule).tail
    most = np.array([max(term.leaves) for term in terms])
    bar = rule.threshold - rule.rounding
    floors = bar - (most.sum() - most.cumsum())
    return replace(rule, terms=terms, threshold=bar, floors=tuple(floors.tolist()))
