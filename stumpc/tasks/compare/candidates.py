"""The ways to ship a model: as it is, shortened by each method, or with a coarser scan."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from stumpc.model import Model, rules
from stumpc.optimiser.shorten import EXACT, Request, shortened
from stumpc.optimiser.traffic import Array
from stumpc.progress import Report, silent
from stumpc.tasks.compare.findings import ORIGINAL, Curves
from stumpc.tasks.compare.samples import drawn, paths

METHODS = (
    ORIGINAL, "fast-exit", "two-fast-exits", "region", "extended-region", "exact", "two-stage",
    "bounded-loss",
)  # fmt: skip
COARSER_SCAN = "coarser-scan"
PROMISING = ORIGINAL, *EXACT, "bounded-loss"  # the methods that keep a bound
_FEW_TESTS = 1000  # beyond this, the methods with no bound are slow to try
_WIDER_STEPS = 1.5, 2, 3  # times the model's own step between scales


def usual_methods(model: Model, scans: bool) -> list[str]:
    if scans:
        return [*PROMISING, COARSER_SCAN]
    is_small = 0 < sum(1 for _ in rules.tests(model.rule)) <= _FEW_TESTS
    return list(METHODS if is_small else PROMISING)


def made(
    model: Model, samples: Any, method: Any, request: Request, report: Report
) -> dict[str, Model]:
    """The method's models, by their names in the table."""
    if method == COARSER_SCAN:
        return {f"scale-{each.policy.scale_factor:g}": each for each in _coarser(model)}
    if method == ORIGINAL:
        return {method: model}
    asked = request if method == "bounded-loss" else Request(method)
    return {method: shortened(model, samples, asked, report)}


def _coarser(model: Model) -> list[Model]:
    """Fewer scales give an object fewer windows, so it needs fewer, unless it has two stages."""
    policy, found = model.policy, []
    for times in _WIDER_STEPS:
        factor = round(1 + times * (policy.scale_factor - 1), 3)
        least = policy.min_neighbors
        if least and not model.second_stages:
            least = max(round((least + 1) / times**0.75) - 1, 1)
        found.append(
            replace(model, policy=replace(policy, scale_factor=factor, min_neighbors=least))
        )
    return found


def by_learners(model: Model, seen: Any, unseen: Array, methods: Sequence[str]) -> Curves:
    """The mean path of the first learners or stages alone, by the methods that are quick."""
    rule = model.rule
    if not isinstance(rule, rules.Sum | rules.All) or model.views:
        return {}
    count = len(rule.terms) if isinstance(rule, rules.Sum) else len(rule.rules)
    curves: Curves = {m: [] for m in methods if m in (ORIGINAL, *EXACT, "region")}
    seen = drawn(model, seen)
    for size in sorted({-(-count * fifths // 5) for fifths in range(1, 5)} - {count}):
        start = replace(model, rule=(
            rules.All(rule.rules[:size]) if isinstance(rule, rules.All)
            else replace(rule, terms=rule.terms[:size], floors=rule.floors[:size])
        ))  # fmt: skip
        for method, curve in curves.items():
            path = paths(made(start, seen, method, Request(), silent)[method], unseen).mean()
            curve.append((len(rules.graphs(start.rule)), float(path)))
    return curves
