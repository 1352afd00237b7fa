"""Put a model of table rows in stages: exact ones, or bolder ones that pass a held-out trial."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from stumpc.errors import Error
from stumpc.formats.parsing import brief
from stumpc.model import Columns, Ensemble, Label, Model, Stage, Staged, Sum
from stumpc.model.rules import graphs
from stumpc.optimiser import certificate
from stumpc.optimiser.certificate import Trial
from stumpc.optimiser.evidence import NEGATIVES, POSITIVES, hold_out
from stumpc.optimiser.repeats import groups_of, one_of_each, shuffled_ranks
from stumpc.optimiser.stages.bounds import Bounds
from stumpc.optimiser.stages.cost import batch_costs
from stumpc.optimiser.stages.fit import Candidate, Fit, changed, possible_ends
from stumpc.optimiser.stages.order import telling_first
from stumpc.optimiser.stages.race import Race, Standings
from stumpc.optimiser.traffic import Array
from stumpc.progress import Report

_WORTHWHILE = 0.9  # stages must bring the cost down to this, since the costs are rough
_LEAVES_AT_ONCE = 16_000_000
_MOST_FITTED = 30_000  # rows, unless a small bound needs more to see its errors
_ERRORS_TO_SEE = 60
_LIKELY_SPENT = 0.6  # of a bound, on the fitted rows, by the boldest fit that passes its trial
_DOING = "fitting stages"
_Trials = list[tuple[str, Trial]]  # each with the kind of its bound


class _Plan(NamedTuple):
    order: Array
    fit: Fit


class _Stager:
    def __init__(self, model: Model, rows: Array) -> None:
        assert isinstance(model.rule, Sum | Ensemble) and isinstance(model.input, Columns)
        self.model, self.rule, self.race = model, model.rule, Race(model.rule, model.input)
        self._step = max(_LEAVES_AT_ONCE // self.race.count, 500)
        self._few_leaves, depths = self.race.leaves(rows[: self._step])
        self.costs = batch_costs(self.race.trees, depths)
        self.ends = possible_ends(self.race.count, self.race.classes // self.race.trees.width)
        self.bounds = Bounds(self.race)

    def observe(self, rows: Array, *orders: Array) -> Iterator[Standings]:
        """The standings at each possible end, for each order."""
        parts = [
            [self.race.standings(leaves, order, self.ends) for order in orders]
            for leaves, _ in map(self.race.leaves, self._chunks(rows))
        ]
        for own in zip(*parts, strict=True):
            yield Standings(*map(np.hstack, zip(*own, strict=True)))

    def winners(self, rows: Array) -> Array:
        found = map(self.race.leaves, self._chunks(rows))
        return np.concatenate([self.race.winners(leaves) for leaves, _ in found])

    def plans(self, rows: Array, other: Array) -> Iterator[_Plan]:
        """For the model's own order and, if it differs, for another."""
        own = np.arange(self.race.count)
        orders = [own] if np.array_equal(own, other) else [own, other]
        for order, standings in zip(orders, self.observe(rows, *orders), strict=True):
            spent = self.costs.trees[order].cumsum()[self.ends - 1]
            yield _Plan(
                order, Fit(standings, self.bounds.leads(order, self.ends), spent, self.costs)
            )

    def telling_order(self) -> Array:
        return telling_first(self.race, self._few_leaves, self.costs.trees)

    def staged(self, plan: _Plan, leads: Array, notes: dict[str, Any]) -> Model:
        """The model as it is, if the stages would not pay."""
        if plan.fit.cost(leads) > _WORTHWHILE * self.costs.plain:
            return self.model
        used = np.isfinite(leads[:, 0])
        stages = map(Stage, self.ends[used].tolist(), map(tuple, leads[used].tolist()))
        rule = Staged(self.rule, tuple(plan.order.tolist()), tuple(stages))
        return replace(self.model, rule=rule, notes=self.model.notes | notes)

    def _chunks(self, rows: Array) -> list[Array]:
        return np.array_split(rows, math.ceil(len(rows) / self._step))


def is_one_sum(model: Model) -> bool:
    """Does it add up trees over table columns, all of them for every row?"""
    rule = model.rule
    is_plain = isinstance(rule, Ensemble) or (isinstance(rule, Sum) and not rule.floors)
    return is_plain and isinstance(model.input, Columns)


def _has_a_race(model: Model) -> bool:
    rule = model.rule
    trees = len(rule.outputs) if isinstance(rule, Ensemble) else len(graphs(rule))
    return trees > 1 and len(model.head.labels) > 1


def exact_stages(model: Model, rows: Array, rng: np.random.Generator) -> Model:
    """No label changes on any row. The samples only show where stages pay."""
    if not _has_a_race(model):
        return model
    rows = rows[rng.permutation(len(rows))[: _MOST_FITTED // 6]]
    stager = _Stager(model, rows)
    widest_first = np.argsort(-stager.bounds.spans / stager.costs.trees, kind="stable")
    found = [(plan, plan.fit.exact()) for plan in stager.plans(rows, widest_first)]
    return stager.staged(*min(found, key=lambda each: each[0].fit.cost(each[1])), {})


def bounded_stages(
    model: Model, rows: Array, groups: Any, bounds: dict[str, float],
    rng: np.random.Generator, report: Report,
) -> Model:  # fmt: skip
    """`bounds` are on any of "loss", "extra" and "changed". They hold together, and are noted."""
    if not _has_a_race(model):
        return model
    report(_DOING, 0, 4)
    ranks = shuffled_ranks(groups_of(rows, groups), rng)
    by_class, classes = bounds.keys() - {"changed"}, len(model.head.labels)
    if "extra" in bounds and classes > 2:
        raise Error(
            f"max_extra is for two classes; this model has {classes}: use max_changed or max_loss"
        )
    labels = _Stager(model, rows).winners(rows) if by_class else np.zeros(len(rows))
    trials, cut = _trials(model.head.labels, labels, ranks, bounds, rng)
    most = max(_MOST_FITTED, round(_ERRORS_TO_SEE / min(bounds.values())))
    fitted = rows[rng.permutation(np.flatnonzero(ranks > cut))[:most]]
    if not len(fitted):
        raise Error("the trials of these bounds take all the samples; add more, or raise a bound")
    stager = _Stager(model, fitted)
    report(_DOING, 1, 4)
    winners = stager.winners(fitted)
    fines = _fines(classes, winners, bounds)
    plans = stager.plans(fitted, stager.telling_order())
    found = [(plan, plan.fit.ever_bolder(winners, fines)) for plan in plans]
    plan, candidates = min(found, key=lambda each: _likely_cost(each[1]))
    report(_DOING, 3, 4)
    leads = _boldest(stager, plan, [each.leads for each in candidates], rows, trials)
    report(_DOING, 4, 4)
    if leads is None:
        return exact_stages(model, fitted, rng)
    weakest = dict(sorted(trials, key=lambda each: each[1].certified))
    return stager.staged(plan, leads, certificate.notes(weakest))


def _trials(
    classes: tuple[Label, ...],
    labels: Array,
    ranks: Array,
    bounds: dict[str, float],
    rng: np.random.Generator,
) -> tuple[_Trials, float]:
    """Each trial's samples are places among the rows. Rows ranked above the cut are in none.

    A candidate must pass them all, so the classes share one confidence. The rarest is tried first,
    so that a refusal names it.
    """
    about: dict[str, list[tuple[int | None, str]]] = {
        "loss": [(1, POSITIVES)],
        "extra": [(0, NEGATIVES)],
        "changed": [(None, "independent rows")],
    }
    if len(classes) > 2:
        rarest_first = np.argsort(np.bincount(labels.astype(int), minlength=len(classes)))
        about["loss"] = [
            (label, f"independent rows of class {brief(repr(classes[label]))}")
            for label in rarest_first.tolist()
        ]
    trials, cut = [], 0.0
    for kind, bound in bounds.items():
        for label, things in about[kind]:
            places = np.arange(len(ranks)) if label is None else np.flatnonzero(labels == label)
            speakers = one_of_each(ranks[places], rng)
            trial, own = hold_out(f"max_{kind}", bound, things, places, ranks[places], speakers)
            assert trial
            trials.append((kind, trial))
            cut = max(cut, own)
    return trials, cut


def _fines(classes: int, winners: Array, bounds: dict[str, float]) -> Array:
    """The share of its tightest bound that one error on a row of each class spends."""
    fines = np.full(classes, 1 / (len(winners) * bounds.get("changed", np.inf)))
    kinds = ["extra", "loss"] if classes == 2 else ["loss"] * classes
    for label, kind in enumerate(kinds):
        if kind in bounds:
            rows = max(int(np.count_nonzero(winners == label)), 1)
            fines[label] = max(fines[label], 1 / (rows * bounds[kind] * kinds.count(kind)))
    return np.where(fines, fines, np.inf)


def _likely_cost(candidates: list[Candidate]) -> float:
    spent, costs, _ = zip(*candidates, strict=True)
    return float(np.interp(_LIKELY_SPENT, np.maximum.accumulate(spent), costs))


def _boldest(
    stager: _Stager, plan: _Plan, candidates: list[Array], rows: Array, trials: _Trials
) -> Array | None:
    """The last candidate before one fails a trial.

    It stops a little short of the errors allowed, so that a user's own count, which is as noisy
    as the trial's, is seldom over the bound either.
    """
    for _, trial in trials:
        held = rows[trial.samples]
        (standings,), winners = stager.observe(held, plan.order), stager.winners(held)
        most = trial.allowed - math.floor(math.sqrt(trial.allowed) / 2)
        errors = (trial.errors(changed(standings, leads, winners)) for leads in candidates)
        failed = (index for index, count in enumerate(errors) if count > most)
        candidates = candidates[: next(failed, None)]
    return candidates[-1] if candidates else None
