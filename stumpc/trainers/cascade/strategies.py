"""The ways to add a layer to a cascade. PSL and BDC follow Susnjak, Barczak and Hawick."""

from collections.abc import Callable

import numpy as np

from stumpc.model import All, Any, Rule, Sum, reference
from stumpc.model.samples import prepare
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.cascade.soft import soft
from stumpc.trainers.cascade.stages import LayerContext, Survivors, boost_to_targets
from stumpc.trainers.settings import Strategy

# Takes the cascade so far, at first an empty sum, and gives it back one layer longer.
Grower = Callable[[LayerContext, Rule, Survivors, Survivors], Rule]


def viola_jones(context: LayerContext, so_far: Rule, yes: Survivors, no: Survivors) -> Rule:
    """A fresh sum, with its threshold lowered to keep the positives."""
    booster = context.booster(yes.patches, no.patches)
    threshold = boost_to_targets(booster, context.settings)
    return _chained(so_far, Sum(tuple(booster.terms), threshold))


def parallel(context: LayerContext, so_far: Rule, yes: Survivors, no: Survivors) -> Rule:
    """Small stages, each for the positives that the ones before it miss; any one may accept."""
    missed = np.ones(len(yes.patches), bool)
    base = np.empty(0, np.intp)
    stages: list[Rule] = []
    while missed.any() and len(stages) < context.settings.stages_per_layer:
        base = _base_set(context, missed, base)
        stage = _small_stage(context, yes.patches[base], missed[base], no.patches)
        caught = reference.run(stage, prepare(context.window, yes.patches[missed])).accepted
        if stages and not caught.any():
            break
        stages.append(stage)
        missed[missed] = ~caught
    return _chained(so_far, Any(tuple(stages)))


def _base_set(context: LayerContext, missed: Array, last: Array) -> Array:
    """PSL takes every missed positive. BDC keeps those of its last base set and draws the rest
    from the reserve; modified, it then fills up with redundant ones, which are already caught."""
    settings = context.settings
    if settings.strategy == "psl":
        return np.flatnonzero(missed)
    turn = context.rng.random(len(missed)) - missed
    turn[last] -= missed[last]
    base = np.argsort(turn)[: settings.base_size]
    return np.sort(base if settings.strategy == "bdc-modified" else base[missed[base]])


def _small_stage(context: LayerContext, positives: Array, relevant: Array, negatives: Array) -> Sum:
    """The threshold stays at zero. Redundant positives let the stage grow, to twice its size."""
    booster = context.emphatic_booster(positives, relevant, negatives)
    for _ in range(round(context.settings.stage_size * (2 - relevant.mean()))):
        booster.step()
        hits, false_alarms = np.split(booster.scores >= 0, [len(positives)])
        if hits.all() and false_alarms.mean() <= context.settings.max_false_alarm:
            break
    return Sum(tuple(booster.terms))


def multi_view(context: LayerContext, so_far: Rule, yes: Survivors, no: Survivors) -> Rule:
    """A noisy-OR of several sums, one for each view of the object."""
    from stumpc.trainers.cascade.mcboost import next_layer  # it loads scikit-learn

    return _chained(so_far, next_layer(context, so_far, yes.patches, no.patches))


def _chained(so_far: Rule, layer: Rule) -> All:
    return All((*so_far.rules, layer) if isinstance(so_far, All) else (layer,))


GROWERS: dict[Strategy, Grower] = {
    "soft": soft,
    "viola-jones": viola_jones,
    "mcboost": multi_view,
    "psl": parallel,
    "bdc": parallel,
    "bdc-modified": parallel,
}


def without_trailing_stages(rule: Rule, count: int) -> Rule:
    """A PSL or BDC cascade without the last stages of each layer, which overfit the most.

    Every layer keeps its first stage.
    """
    if not (count and isinstance(rule, All)):
        return rule
    layers = (
        Any(layer.rules[:-count] or layer.rules[:1]) if isinstance(layer, Any) else layer
        for layer in rule.rules
    )
    return All(tuple(layers))
