"""Teaches a cascade new positives, after section 3.1 of Susnjak, Barczak and Hawick.

Each layer gains a rescue stage, which may overrule it. The old stages stay as they are, so nothing
that was accepted is lost. The rescue stages are ever longer beginnings of one soft cascade, trained
on the missed positives: each builds on the one before, where stages trained apart lose a few more
positives at every layer. Their thresholds are then raised together until the false windows, on
views that were kept back, are within bounds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any as Anything

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.data.arrays import EachImage
from stumpc.data.fingerprints import training_note
from stumpc.data.samples import Sample
from stumpc.data.sources import Source, read_backgrounds, read_positives
from stumpc.errors import Error
from stumpc.formats.files import PathLike
from stumpc.formats.models import as_model, write
from stumpc.model import All, Any, CellWindow, Label, Model, Rule, Sum, Window
from stumpc.model.model import TRAINED_ON
from stumpc.model.rules import unshortened
from stumpc.model.validate import validate
from stumpc.progress import Report, silent
from stumpc.runtime.threads import thread_count
from stumpc.runtime.workers import open_workers
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.cascade.inputs import FEWEST_POSITIVES, Inputs
from stumpc.trainers.cascade.mining import Miner, hits_clear_of
from stumpc.trainers.cascade.training import Trainer
from stumpc.trainers.detector.extension import turns_crops, with_more_views
from stumpc.trainers.job import Job
from stumpc.trainers.parameters import warn_of_idle
from stumpc.trainers.settings import Settings
from stumpc.trainers.train import check_output, checked_min_size, deadline_after, for_objects

_DEFAULTS = {
    "negatives": 2000, "augment_to": 12_000, "effort": 0.25, "min_hit_rate": 0.99,
    "min_false_rate": 1e-5, "haste": 0.0, "lighting": 0.0,
}  # fmt: skip
_UNUSED = {
    "strategy", "stage_size", "stages_per_layer", "base_size", "drop_trailing", "sparse", "slack",
}  # fmt: skip
_MINED_VIEWS = 600
_CHECKED_VIEWS = 300
_MOST_SUSPECTS = 100_000
_SPEND = 0.6  # of the allowed growth in false windows; the rest is a margin for other images


@dataclass(frozen=True)
class _Draft:
    """The old layers, and a rescue stage for each but the first `untouched`."""

    model: Model
    layers: Sequence[Rule]
    untouched: int
    rescue: Sum

    def at(self, strictness: float) -> Model:
        """The first rescue stage has a third of the learners, and the last has them all."""
        layers = list(self.layers)
        shares = np.geomspace(1, 1 / 3, len(layers) - self.untouched)[::-1]
        for index, share in enumerate(shares.tolist(), self.untouched):
            end, layer = math.ceil(share * len(self.rescue.terms)), layers[index]
            terms, floors = self.rescue.terms[:end], self.rescue.floors[:end]
            stage = Sum(terms, floors[-1] + strictness, floors=floors)
            layers[index] = Any((*layer.rules, stage) if isinstance(layer, Any) else (layer, stage))
        return replace(self.model, rule=All(tuple(layers)))


def extend_cascade(
    model: Model | PathLike,
    positives: Source,
    backgrounds: Source | None = None,
    *,
    false_growth: float = 2.0,
    min_size: float | tuple[int, int] | None = None,
    boxes: EachImage | None = None,
    labels: EachImage | None = None,
    label: str | None = None,
    images: PathLike | None = None,
    split: str | None = None,
    output: PathLike | None = None,
    time_budget: float | None = None,
    threads: int | None = None,
    scheduler: object = None,
    report: Report = silent,
    **options: Anything,
) -> Model:
    """A cascade that accepts all that `model` does, and more windows like `positives`.

    False windows multiply by at most `false_growth` on the backgrounds that it is checked on.
    The notes of the result give the misses and the false windows, before and after. The other
    arguments are those of `train_cascade`.
    """
    deadline = deadline_after(time_budget)
    least = None if min_size is None else checked_min_size(min_size)
    if output:
        check_output(output, fits_opencv=False, inputs=[model, positives, backgrounds])
    model = as_model(model)
    window, threads = model.input, thread_count(threads)
    if not isinstance(window, Window | CellWindow):
        raise Error(f"only a model of image windows can be extended; this one takes {window}")
    settings, on_channels = _settings(model, false_growth, options), isinstance(window, CellWindow)
    if least and not on_channels:
        warn_of_idle(["min_size"], ["min_size"], "on extending a Haar or LBP cascade")
    size = window.width, window.height
    objects = read_positives(positives, size, label, images, split, on_channels, boxes, labels)
    scenes = [] if backgrounds is None else read_backgrounds(backgrounds)
    settings = for_objects(settings, options, objects)
    with open_workers(scheduler, threads) as workers:
        extend = with_more_views if on_channels else _with_rescue_stages
        job = Job(settings, workers, report, model.name, deadline=deadline, min_size=least)
        extended = extend(model, job, objects, scenes, false_growth)
    remembered = training_note(objects, scenes, model.notes.get(TRAINED_ON, ""))
    extended = replace(extended, notes=extended.notes | remembered)
    if "credit" in model.notes:  # the old data's licence may ask for it
        extended = replace(extended, notes=extended.notes | {"credit": model.notes["credit"]})
    if output:
        write(extended, output)
    return extended


def _with_rescue_stages(
    model: Model, job: Job, objects: Sequence[Sample], scenes: Sequence[Sample],
    false_growth: float,
) -> Model:  # fmt: skip
    window, settings = model.input, job.settings
    assert isinstance(window, Window)
    inputs = Inputs.of(objects, scenes, window, job)
    old = replace(model, rule=unshortened(model.rule), policy=replace(model.policy, coarse=None))
    missed = inputs.positives[~_accepts(old, inputs.positives)]
    if len(missed) < FEWEST_POSITIVES:
        raise Error(f"too few positives to learn from: the cascade misses only {len(missed)}")
    miner = Miner.start(inputs.backgrounds, window, settings.orientations, settings.seed)
    half = (len(miner.queue) + 1) // 2
    # The last views are the least likely to have served in training the old cascade.
    miner.queue, kept_back = miner.queue[:half][:_MINED_VIEWS], miner.queue[half:][-_CHECKED_VIEWS:]
    if not kept_back:
        raise Error("extending needs at least two backgrounds, or two orientations of one")
    begun = Model(replace(window, opencv_scan=False), Sum(()), policy=model.policy)
    rescue = _train_rescue(Trainer(job, replace(inputs, positives=missed), begun, miner))
    draft = _draft(old, missed, rescue)
    suspects = _suspects(draft.at(0), miner, kept_back, job.workers.threads, job.report)
    before = int(_accepts(old, suspects).sum())
    extended = _tighten(draft, suspects, before * (1 + _SPEND * (false_growth - 1)))
    after, still = int(_accepts(extended, suspects).sum()), int(np.sum(~_accepts(extended, missed)))
    notes: dict[str, Label] = {
        "misses before": len(missed), "misses after": still,
        "false windows before": before, "false windows after": after,
        "extended": f"misses went from {len(missed):,} to {still:,} of {len(inputs.positives):,} "
        f"new positives; false windows on kept-back views went from {before:,} to {after:,}",
    }  # fmt: skip
    return validate(replace(extended, notes=notes))


def _settings(model: Model, false_growth: float, options: dict[str, Anything]) -> Settings:
    window = model.input
    if not 1 <= false_growth < math.inf:
        raise Error(f"false_growth must be at least 1, not {false_growth}")
    options = {
        name: value for name, value in options.items() if (name, value) != ("features", "auto")
    }
    warn_of_idle(options, _UNUSED, "on extending a cascade")
    used = {name: value for name, value in options.items() if name not in _UNUSED}
    if isinstance(window, CellWindow):
        warn_of_idle(options, ("features", "colour"), "on extending a channel detector")
        fixed = {"features": "channels", "colour": window.colour}
        poses = {"strategy": "poses", "rotation": model.policy.max_angle}
        return Settings.of(**(poses if turns_crops(model) else {}) | used | fixed)
    assert isinstance(window, Window)
    if window.min_deviation is None and used.setdefault("features", "lbp") != "lbp":
        raise Error("this cascade does not normalise its windows, so it takes only LBP features")
    return Settings.of(**_DEFAULTS | used, sparse=False)


def _accepts(model: Model, patches: Array) -> Array:
    return interpret(model).decision_function(patches) >= 0


def _train_rescue(trainer: Trainer) -> Sum:
    while not (reason := trainer.add_layer()):
        pass
    if not (trainer.layers and isinstance(trainer.model.rule, Sum)):
        raise Error(f"no stage was trained: {reason}")
    return trainer.model.rule


def _draft(old: Model, missed: Array, rescue: Sum) -> _Draft:
    """OpenCV's scan skips windows by the first layer's answers, so a new first layer would lose
    old hits. Leave that layer alone if it misses few, and otherwise scan every window."""
    window, layers = old.input, old.rule.rules if isinstance(old.rule, All) else (old.rule,)
    assert isinstance(window, Window)
    if window.opencv_scan and _accepts(replace(old, rule=layers[0]), missed).mean() >= 0.9:
        return _Draft(old, layers, 1, rescue)
    return _Draft(replace(old, input=replace(window, opencv_scan=False)), layers, 0, rescue)


def _suspects(model: Model, miner: Miner, views: list[int], threads: int, report: Report) -> Array:
    """The windows of these views that the model accepts."""
    detector, found = interpret(model), []
    for done, view in enumerate(views):
        report("counting false windows", done, len(views))
        pixels, boxes, ignored = miner.view(view)
        scan = detector.scan(pixels, threads=threads)
        found.append(scan.patches(hits_clear_of(scan, boxes, ignored)))
        if sum(map(len, found)) >= _MOST_SUSPECTS:
            break
    return np.concatenate(found)


def _tighten(draft: _Draft, suspects: Array, allowed: float) -> Model:
    """The loosest model that accepts no more of the suspects than allowed."""

    def too_loose(strictness: float) -> bool:
        return bool(_accepts(draft.at(strictness), suspects).sum() > allowed)

    loose, strict = 0.0, 0.0
    while too_loose(strict):
        loose, strict = strict, 2 * strict + 2
    while strict - loose > 0.15:
        middle = (loose + strict) / 2
        loose, strict = (middle, strict) if too_loose(middle) else (loose, middle)
    return draft.at(strict)
