"""The reference evaluator: what a model means. Every pass and back end is tested against it."""

import typing
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.model.ensemble import Ensemble
from stumpc.model.graphs import Graph
from stumpc.model.model import Model
from stumpc.model.rules import (
    All,
    Any,
    NoisyOr,
    OpenEnd,
    Prefilter,
    Rule,
    Staged,
    Sum,
    SuperTree,
    unshortened,
)
from stumpc.model.samples import Samples, prepare

Indices = NDArray[np.intp]

# The score of a window that is too flat to test. It is finite, so that metrics accept it.
FLAT_SCORE = -1e30
# Beyond this log-odds a view of a noisy-OR is certain; the limit keeps every product finite.
CERTAIN = 36.0
_VALUES_AT_ONCE = 1 << 24


class Outcome(NamedTuple):
    """For each sample: the decision, the score, and the number of tests made to decide."""

    accepted: NDArray[np.bool_]
    score: NDArray[np.float64]
    path: NDArray[np.int64]


def evaluate(model: Model, samples: NDArray[typing.Any]) -> Outcome:
    """Run a model on uint8 patches (N, height, width[, 3]) or on rows (N, columns)."""
    batches = np.array_split(samples, 1 + samples.size // _VALUES_AT_ONCE)
    outcomes = [run(model.whole_rule, prepare(model.input, batch)) for batch in batches]
    return Outcome(*map(np.concatenate, zip(*outcomes, strict=True)))


def run(rule: Rule, samples: Samples) -> Outcome:
    """Run one rule on prepared samples."""
    outcome = _blank(len(samples))
    _merge(outcome, samples.usable, _rule(rule, samples, np.flatnonzero(samples.usable)))
    return outcome


def add_up(model: Model, rows: NDArray[typing.Any]) -> tuple[NDArray[np.float64], Indices]:
    """An ensemble's scores (N, outputs) for rows, and the number of tests that each row takes."""
    rule, samples = unshortened(model.rule), prepare(model.input, rows)
    assert isinstance(rule, Ensemble)
    totals = np.tile(np.array(rule.biases, rule.precision), (len(rows), 1))
    path = _add_trees(rule, range(len(rule.outputs)), samples, np.arange(len(rows)), totals)
    return totals.astype(np.float64) / rule.divisor, path


def classify(model: Model, rows: NDArray[typing.Any]) -> tuple[Indices, Indices]:
    """An ensemble's class for each row, by its stages if it has any, and the tests that takes."""
    scores, whole_path = add_up(model, rows)
    rule, classes = model.rule, scores.argmax(1)
    if not (isinstance(rule, Staged) and isinstance(trees := rule.original, Ensemble)):
        return classes, whole_path
    samples, going, start = prepare(model.input, rows), np.arange(len(rows)), 0
    totals = np.tile(np.array(trees.biases, trees.precision), (len(rows), 1))
    path = np.zeros(len(rows), np.intp)
    for stage in rule.stages:
        path[going] += _add_trees(trees, rule.order[start : stage.end], samples, going, totals)
        leader, (second, best) = totals.argmax(1), np.sort(totals)[:, -2:].T
        leaving = best - second > np.array(stage.leads)[leader]
        classes[going[leaving]] = leader[leaving]
        going, totals, start = going[~leaving], totals[~leaving], stage.end
    path[going] += whole_path[going]
    return classes, path


def _add_trees(
    rule: Ensemble, trees: Iterable[int], samples: Samples, chosen: Indices,
    totals: NDArray[typing.Any],
) -> Indices:  # fmt: skip
    """Adds to the totals of the chosen rows, and returns the number of tests for each."""
    path = np.zeros(len(chosen), np.intp)
    for tree in trees:
        at, first = np.full(len(chosen), rule.starts[tree]), rule.outputs[tree]
        while len(going := np.flatnonzero(at >= 0)):
            at[going] = rule.children[at[going], _answers(rule, at[going], samples, chosen[going])]
            path[going] += 1
        totals[:, first : first + rule.width] += rule.leaves[~at].astype(rule.precision)
    return path


def _answers(rule: Ensemble, nodes: Indices, samples: Samples, chosen: Indices) -> Indices:
    """Of each chosen row to its own node."""
    values = samples.data[chosen, rule.columns[nodes]].astype(np.float64)
    answers = values < rule.thresholds[nodes]
    for node in np.intersect1d(nodes, rule.set_nodes):
        members, asked = rule.sets[np.searchsorted(rule.set_nodes, node)], nodes == node
        whole = values[asked] if samples.exact_sets else np.trunc(values[asked])
        answers[asked] = np.isin(whole, list(members))
    return np.where(np.isnan(values), rule.missing[nodes], answers).astype(np.intp)


def passes(rule: Prefilter, samples: Samples) -> tuple[Indices, NDArray[np.bool_]]:
    """The tests that usable samples take in a prefilter, and whether they go on to its original."""
    (accepted, _, path), going = _sum(rule.sum, samples, np.arange(len(samples)), rule.ceilings)
    return path, accepted & np.isin(np.arange(len(samples)), going)


def descend(graph: Graph[object], samples: Samples, chosen: Indices) -> tuple[Indices, Indices]:
    """The index of the leaf that each chosen sample reaches, and the number of tests on its way."""
    if len(graph.nodes) == 1:  # a stump, so there are no samples to sort
        (root,) = graph.nodes
        leaves = np.array([~root.no, ~root.yes], np.intp)
        return leaves.take(samples.answer(root.test, chosen)), np.ones(len(chosen), np.intp)
    leaf, path = np.zeros((2, len(chosen)), np.intp)
    arrivals = {0: [np.arange(len(chosen))]}
    for index, node in enumerate(graph.nodes):
        if index not in arrivals:
            continue
        here = np.concatenate(arrivals.pop(index))
        path[here] += 1
        yes = samples.answer(node.test, chosen[here])
        for child, going in ((node.yes, here[yes]), (node.no, here[~yes])):
            if child < 0:
                leaf[going] = ~child
            elif len(going):
                arrivals.setdefault(child, []).append(going)
    return leaf, path


def _rule(rule: Rule, samples: Samples, chosen: Indices) -> Outcome:
    match rule:
        case Sum():
            return _sum(rule, samples, chosen)[0]
        case All() | Any():
            return _chain(rule, samples, chosen)
        case NoisyOr():
            return _noisy_or(rule, samples, chosen)
        case SuperTree():
            return _super_tree(rule, samples, chosen)
        case Prefilter():
            return _prefilter(rule, samples, chosen)
        case Staged(original=Sum()):
            return _prefilter(rule.prefilter, samples, chosen)
        case Ensemble() | Staged():
            raise Error("a model of many classes, or of values, gives no yes or no")
        case _:
            typing.assert_never(rule)


def _sum(
    rule: Sum, samples: Samples, chosen: Indices, ceilings: tuple[float, ...] = ()
) -> tuple[Outcome, Indices]:
    """The outcome, and the positions of the samples that took no early exit."""
    total = np.full(len(chosen), rule.bias, rule.precision)
    bar = np.full(len(chosen), rule.threshold)
    path = np.zeros(len(chosen), np.int64)
    going = np.arange(len(chosen))
    for index, term in enumerate(rule.terms):
        leaf, steps = descend(term, samples, chosen[going])
        total[going] += np.array(term.leaves, rule.precision)[leaf]
        path[going] += steps
        for bounds, crosses in ((rule.floors, np.less), (ceilings, np.greater_equal)):
            if bounds:
                leaving = crosses(total[going], np.float64(bounds[index]))
                bar[going[leaving]] = bounds[index]
                going = going[~leaving]
    return Outcome(total >= bar, total - bar, path), going


def _chain(rule: All | Any, samples: Samples, chosen: Indices) -> Outcome:
    outcome = _blank(len(chosen))
    going = np.arange(len(chosen))
    for part in rule.rules:
        _merge(outcome, going, _rule(part, samples, chosen[going]))
        going = going[outcome.accepted[going] == isinstance(rule, All)]
        if not len(going):
            break
    return outcome


def _noisy_or(rule: NoisyOr, samples: Samples, chosen: Indices) -> Outcome:
    odds = np.zeros(len(chosen))
    path = np.zeros(len(chosen), np.int64)
    shares = rule.gate.shares(samples.flat(chosen)) if rule.gate else np.ones(len(rule.views))
    for view, share in zip(rule.views, shares, strict=True):
        outcome = _rule(view, samples, chosen)
        own = np.exp(np.clip(outcome.score, -CERTAIN, CERTAIN))
        own = share * own / (1 + (1 - share) * own)
        odds = np.minimum(odds + own + odds * own, np.exp(CERTAIN))
        path += outcome.path
    score = np.log(odds) - rule.threshold
    return Outcome(score >= 0, score, path)


def _super_tree(rule: SuperTree, samples: Samples, chosen: Indices) -> Outcome:
    accepted, score, _ = _rule(rule.original, samples, chosen)
    leaf, path = descend(rule.tree, samples, chosen)
    low, high = np.zeros((2, len(rule.tree.leaves)))
    settled = np.zeros((len(rule.tail), len(rule.tree.leaves)), bool)
    for index, end in enumerate(rule.tree.leaves):
        if isinstance(end, OpenEnd):
            low[index], high[index] = rule.reach(end)
            settled[list(end.settled), index] = True
        else:
            low[index] = high[index] = np.inf if end else -np.inf
    low, high = low[leaf], high[leaf]
    sure_above = rule.original.threshold + rule.original.rounding
    sure_below = rule.original.threshold - rule.original.rounding
    for term, known in zip(rule.tail, settled, strict=True):
        going = np.flatnonzero((low < sure_above) & (high >= sure_below) & ~known[leaf])
        reached, steps = descend(term, samples, chosen[going])
        value = np.array(term.leaves)[reached]
        low[going] += value - min(term.leaves)
        high[going] += value - max(term.leaves)
        path[going] += steps
    return Outcome((low >= sure_above) | (accepted & (high >= sure_below)), score, path)


def _prefilter(rule: Prefilter, samples: Samples, chosen: Indices) -> Outcome:
    original = _rule(rule.original, samples, chosen)
    (accepted, _, path), going = _sum(rule.sum, samples, chosen, rule.ceilings)
    going = going[accepted[going]]
    accepted[going] = original.accepted[going]
    path[going] += original.path[going]
    return Outcome(accepted, original.score, path)


def _blank(count: int) -> Outcome:
    return Outcome(np.zeros(count, bool), np.full(count, FLAT_SCORE), np.zeros(count, np.int64))


def _merge(outcome: Outcome, where: Indices | NDArray[np.bool_], latest: Outcome) -> None:
    outcome.accepted[where] = latest.accepted
    outcome.score[where] = latest.score
    outcome.path[where] += latest.path
