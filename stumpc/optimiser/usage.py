"""Measures how much of each shortened form the samples use, for the compiler's cost model."""

from dataclasses import replace

import numpy as np

from stumpc.model import All, Any, Prefilter, Rule, SuperTree
from stumpc.model.reference import descend, passes
from stumpc.model.rules import Usage, unshortened
from stumpc.optimiser.traffic import Array, Traffic

_ENOUGH_SAMPLES = 4000


def with_usage(rule: Rule, traffic: Traffic) -> Rule:
    """The rule with the `usage` of each form filled in, as far as samples reach."""
    if not len(traffic):
        return rule
    match rule:
        case SuperTree():
            few = traffic.thinned(_ENOUGH_SAMPLES)
            own = descend(rule.tree, few, np.arange(len(few)))[1]
            whole, plain = (few.outcome(each).path for each in (rule, rule.original))
            return replace(rule, usage=_means(few, own, whole - own, plain))
        case Prefilter():
            own, going = passes(rule, traffic)
            plain = traffic.outcome(unshortened(rule)).path
            original = with_usage(rule.original, traffic.where(going))
            return replace(
                rule, original=original, usage=_means(traffic, own, plain * going, plain)
            )
        case All() | Any():
            parts = []
            for part in rule.rules:
                parts.append(with_usage(part, traffic))
                reached = traffic.outcome(unshortened(part)).accepted == isinstance(rule, All)
                traffic = traffic.where(reached)
            return replace(rule, rules=tuple(parts))
        case _:
            return rule


def _means(traffic: Traffic, *tests: Array) -> Usage:
    return Usage(*(round(float(np.average(each, weights=traffic.weight)), 2) for each in tests))
