"""Teaches a cascade new positives, as Susnjak, Barczak and Hawick propose in their section 3.1.

Each layer that rejects some of them gains a rescue stage, which may overrule it. The old stages
stay as they are, so nothing that was accepted is lost. The thresholds of the rescue stages are
then raised together until the false windows, on backgrounds kept for that, are within bounds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any as Anything

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.errors import Error
from stumpc.formats.files import PathLike
from stumpc.formats.models import write
from stumpc.formats.training.sources import Source, read_backgrounds, read_positives
from stumpc.model import All, Any, Model, Rule, Sum, Window
from stumpc.model.model import Label
from stumpc.model.rules import unshortened
from stumpc.model.validate import MAX_MAGNITUDE, validate
from stumpc.progress import Report, silent
from stumpc.runtime.threads import thread_count
from stumpc.trainers.cascade import check_output
from stumpc.trainers.inputs import FEWEST_POSITIVES, Inputs
from stumpc.trainers.mining import Miner, hits_clear_of
from stumpc.trainers.settings import Settings
from stumpc.trainers.stages import Workshop
from stumpc.trainers.weak.kernels import Array

_DEFAULTS = {"stage_size": 40, "negatives": 3000, "augment_to": 4000, "effort": 0.5}
_UNUSED = {
    "strategy", "stages", "min_false_rate", "max_false_alarm", "min_hit_rate", "max_learners",
    "stages_per_layer", "drop_trailing",
}  # fmt: skip
_VIEWS = 300  # scanned for negatives, and as many others to count false windows
_ENOUGH_FALSE = 1000
_LOOSEST = -1.5
_SPEND = 0.6  # of the allowed growth in false windows; the rest is a margin for other images


@dataclass(frozen=True)
class _Draft:
    """The old layers, and a rescue stage, or none, for each."""

    model: Model
    layers: Sequence[Rule]
    rescues: Sequence[Sum | None]

    def at(self, strictness: float) -> Model:
        layers = [
            layer if rescue is None else _rescued(layer, rescue, strictness)
            for layer, rescue in zip(self.layers, self.rescues, strict=False)
        ]
        return replace(self.model, rule=All(tuple(layers)) if layers else Sum(()))


def extend_cascade(
    model: Model,
    positives: Source,
    backgrounds: Source | None = None,
    *,
    false_growth: float = 2.0,
    label: str | None = None,
    images: PathLike | None = None,
    output: PathLike | None = None,
    threads: int | None = None,
    report: Report = silent,
    **options: Anything,
) -> Model:
    """A cascade that accepts all that `model` does, and more windows like `positives`.

    False windows multiply by at most `false_growth` on the backgrounds that it is checked on.
    The notes of the result give the misses and the false windows, before and after. The other
    arguments are those of `train_cascade`; `stage_size` is the size of a rescue stage.
    """
    window, threads = model.input, thread_count(threads)
    if not isinstance(window, Window):
        raise Error("only a model of image windows can be extended; this one takes table columns")
    settings = _settings(window, false_growth, options)
    if output:
        check_output(output, fits_opencv=False)
    objects = read_positives(positives, (window.width, window.height), label, images)
    scenes = [] if backgrounds is None else read_backgrounds(backgrounds)
    inputs = Inputs.of(objects, scenes, window, settings, report)
    old = replace(model, rule=unshortened(model.rule))
    miner = Miner.start(inputs.backgrounds, window, settings.orientations, settings.seed)
    kept_back = miner.queue[1 : 2 * _VIEWS : 2]
    miner.queue = miner.queue[0 : 2 * _VIEWS : 2]
    draft = _add_rescues(old, inputs.positives, miner, settings, threads, report)
    extended, before, after = _tighten(draft, old, miner, kept_back, false_growth, threads, report)
    missed, still = (int(np.sum(~_accepts(one, inputs.positives))) for one in (old, extended))
    notes: dict[str, Label] = {
        "new positives": len(inputs.positives), "misses before": missed, "misses after": still,
        "false windows before": before, "false windows after": after,
        "extended": f"misses on the {len(inputs.positives):,} new positives went from {missed:,} "
        f"to {still:,}, and false windows on kept-back backgrounds from {before:,} to {after:,}",
    }  # fmt: skip
    extended = validate(replace(extended, notes=notes))
    if output:
        write(extended, output)
    return extended


def _settings(window: Window, false_growth: float, options: dict[str, Anything]) -> Settings:
    if not 1 <= false_growth < math.inf:
        raise Error(f"false_growth must be at least 1, not {false_growth}")
    if unused := _UNUSED & options.keys():
        raise Error(f"{min(unused)} has no effect on extending a cascade")
    if window.min_deviation is None and options.setdefault("features", "lbp") != "lbp":
        raise Error("this cascade does not normalise its windows, so it takes only LBP features")
    return Settings.of(**_DEFAULTS | options)


def _accepts(model: Model, patches: Array) -> Array:
    return interpret(model).decision_function(patches) >= 0


def _layers(rule: Rule) -> Sequence[Rule]:
    """A soft cascade is cut into ever longer beginnings of itself, which together decide alike."""
    if isinstance(rule, All):
        return rule.rules
    if not (isinstance(rule, Sum) and rule.floors):
        return [rule]
    ends = [len(rule.terms)]
    while ends[0] > 4:
        ends.insert(0, ends[0] * 2 // 3)
    layers = []
    for start, end in pairwise([0, *ends]):
        floors = (-MAX_MAGNITUDE,) * start + rule.floors[start:end]
        threshold = rule.threshold if end == ends[-1] else max(floors[-1], -MAX_MAGNITUDE)
        layers.append(replace(rule, terms=rule.terms[:end], floors=floors, threshold=threshold))
    return layers


def _rescued(layer: Rule, rescue: Sum, strictness: float) -> Any:
    stages = layer.rules if isinstance(layer, Any) else (layer,)
    return Any((*stages, replace(rescue, threshold=rescue.threshold + strictness)))


def _add_rescues(
    old: Model, positives: Array, miner: Miner, settings: Settings, threads: int, report: Report
) -> _Draft:
    layers = _layers(old.rule)
    missed = [~_accepts(replace(old, rule=layer), positives) for layer in layers]
    window = old.input
    assert isinstance(window, Window)
    # OpenCV's scan skips windows by the first layer's answers, so a new first layer would lose
    # old hits. Leave that layer alone if it misses few, and otherwise scan every window.
    if window.opencv_scan and missed[0].sum() <= 0.2 * np.any(missed, 0).sum():
        missed[0] = np.zeros_like(missed[0])
    else:
        window = replace(window, opencv_scan=False)
    rescues: list[Sum | None] = []
    draft, hard = _Draft(replace(old, input=window), layers, rescues), miner.stock
    for number, (layer, relevant) in enumerate(zip(layers, missed, strict=True)):
        report(f"layer {number + 1} of {len(layers)}", number, 1.5 * len(layers))
        shop = Workshop(window, settings, np.random.default_rng([settings.seed, number]), threads)
        miner.refill(interpret(draft.at(0)), settings.negatives, shop.rng, threads, lambda _: None)
        # Where few windows get this far, the ones that fell at the layers before stand in.
        hard = np.concatenate([miner.stock, hard])[: 4 * settings.negatives]
        negatives = hard[~_accepts(replace(old, rule=layer), hard)][: settings.negatives]
        worthwhile = relevant.any() and len(negatives) >= FEWEST_POSITIVES
        rescues.append(_rescue_stage(shop, positives, relevant, negatives) if worthwhile else None)
        passing = _accepts(draft.at(0), miner.stock)
        hard = np.concatenate([miner.stock[~passing], hard[len(passing) :]])
        miner.keep(passing)
    return draft


def _rescue_stage(shop: Workshop, positives: Array, relevant: Array, negatives: Array) -> Sum:
    """The fewer positives a layer misses, the surer its rescue stage must be."""
    base = np.argsort(shop.rng.random(len(relevant)) - relevant)[: shop.settings.base_size]
    booster = shop.emphatic_booster(positives[base], relevant[base], negatives)
    for _ in range(shop.settings.stage_size):
        booster.step()
    return Sum(tuple(booster.terms), threshold=-math.log(relevant.mean()) / 2)


def _tighten(
    draft: _Draft,
    old: Model,
    miner: Miner,
    views: list[int],
    growth: float,
    threads: int,
    report: Report,
) -> tuple[Model, int, int]:
    """The loosest model within bounds, and the false windows before and after."""
    loosest, suspects, before = interpret(draft.at(_LOOSEST)), [miner.stock[:0]], 0
    old_detector = interpret(old)
    for done, view in enumerate(views):
        report("counting false windows", 2 * len(views) + done, 3 * len(views))
        pixels, boxes, ignored = miner.view(view)
        scan = loosest.scan(pixels, threads=threads)
        suspects.append(scan.patches(hits_clear_of(scan, boxes, ignored)))
        before += int(np.sum(old_detector.decision_function(suspects[-1]) >= 0))
        if before >= _ENOUGH_FALSE or sum(map(len, suspects)) >= 200 * _ENOUGH_FALSE:
            break
    patches, allowed = np.concatenate(suspects), before * (1 + _SPEND * (growth - 1))
    loose = _LOOSEST
    strict = 1 + max((sum(max(t.leaves) for t in r.terms) for r in draft.rescues if r), default=0)
    while strict - loose > 0.02:
        middle = (loose + strict) / 2
        accepted = _accepts(draft.at(middle), patches)
        if accepted.sum() > allowed:
            loose, patches = middle, patches[accepted]
        else:
            strict = middle
    return draft.at(strict), before, int(_accepts(draft.at(strict), patches).sum())
