"""The soft cascade: one running sum, with a floor after every learner."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stumpc.model import Graph, Rule, Sum, reference
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.cascade.stages import LayerContext, Survivors, threshold_keeping

# Floors lie this far under the lowest positive, since unseen ones dip lower.
_FLOOR_SLACK = 0.25
_TESTS_FOR_ALL = 250  # a window's tests that all the positives are worth, at a haste of 1
_EXTRA_TESTS = 30  # a window that goes on costs about as many tests as it has had, and these
_MOST_GIVEN_UP = 0.1  # of the positives, at one floor
_CUT_GAP = 4  # tests, at least, between two floors that give up positives
_GRID = 128  # the vector scan adds up votes on this grid without rounding
_FINE_STEPS = 0.25  # under this learning rate, votes would round to nothing
_CROWDED = 0.005  # while this share of windows passes, full-sized stumps reject them soonest


def soft(context: LayerContext, so_far: Rule, yes: Survivors, no: Survivors) -> Rule:
    """The sum goes on where it stopped, until enough of the negatives have left at its floors."""
    assert isinstance(so_far, Sum)
    settings = context.settings
    emphasis = np.exp(yes.scores.min() - yes.scores), np.exp(no.scores - no.scores.max())
    booster = context.booster(yes.patches, no.patches, emphasis)
    if settings.sparse and settings.learning_rate >= _FINE_STEPS:
        booster.grid = _GRID
    if settings.haste and context.false_rate > _CROWDED:
        booster.depth, booster.learning_rate = 1, 1.0
    positive = booster.search.positive
    start = np.concatenate([yes.scores, no.scores]) + so_far.threshold
    alive, cuts = np.ones(len(start), bool), []
    while True:
        booster.step()
        terms, totals = (*so_far.terms, *booster.terms), start + booster.scores
        cuts.append(-np.inf)
        if settings.haste and _may_cut_after(terms):
            nodes = sum(len(term.nodes) for term in terms)
            cuts[-1] = _paying_floor(context, totals, positive, alive, nodes)
            alive &= totals >= cuts[-1]
            booster.prior = booster.prior * alive
        threshold = threshold_keeping(totals[positive & alive], settings.min_hit_rate)
        passing = alive & (totals >= threshold)
        full = len(booster.terms) >= settings.max_learners
        if full or passing[~positive].mean() <= settings.max_false_alarm:
            break
    kept, floors = np.flatnonzero(positive & passing), []
    running = start[kept]
    for term, cut in zip(booster.terms[:-1], cuts, strict=False):
        leaf, _ = reference.descend(term, booster.search.samples, kept)
        running += np.array(term.leaves)[leaf]
        floors.append(max(cut, float(np.float32(running.min() - _FLOOR_SLACK))))
    return Sum(terms, threshold, floors=(*so_far.floors, *floors, threshold))


def _may_cut_after(terms: Sequence[Graph[float]]) -> bool:
    """Every cut loses positives, so the sum grows by a sixth between two of them."""
    nodes = last_cut = 0
    for term in terms:
        nodes += len(term.nodes)
        if nodes - last_cut >= max(_CUT_GAP, nodes // 6):
            last_cut = nodes
    return last_cut == nodes


def _paying_floor(
    context: LayerContext, totals: Array, positive: Array, alive: Array, nodes: int
) -> float:
    """The floor at which the tests saved most outweigh the positives lost, as in Wald's test.

    So it gives up positives only early, while many windows are left, and an object has others.
    """
    yes, no = np.sort(totals[alive & positive]), np.sort(totals[alive & ~positive])
    choices = np.unique(yes[: int(_MOST_GIVEN_UP * len(yes)) + 1])
    leaving = context.false_rate * np.searchsorted(no, choices) / np.count_nonzero(~positive)
    lost = np.searchsorted(yes, choices) / np.count_nonzero(positive)
    gains = context.settings.haste * leaving * (nodes + _EXTRA_TESTS) - _TESTS_FOR_ALL * lost
    return float(np.float32(choices[gains.argmax()] - 1e-4)) if gains.argmax() else -np.inf


def slackened(rule: Sum, slack: float) -> Sum:
    """The late floors sunk, the last by `slack`: they fit the training positives too closely.

    Few windows get that far, so it costs little time, and weighted votes discount what it lets in.
    """
    sinking = slack * np.linspace(-0.1, 1, len(rule.floors)).clip(0)
    floors = (np.array(rule.floors) - sinking).astype(np.float32).tolist()
    return replace(rule, floors=tuple(floors), threshold=floors[-1])
