"""Chooses, on the held-out images, what a trained detector keeps and what it skips."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from stumpc.compiler.pipeline import interpret
from stumpc.data.matching import EXCUSED, Predictions, match
from stumpc.model import CellWindow, Model, Step, Suppression
from stumpc.runtime.detector import Detector
from stumpc.trainers.augment.scenes import Scene
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.detector.first_stage import lenient
from stumpc.trainers.detector.mining import scan_of
from stumpc.trainers.detector.second_stage import EARLY_PLANS, with_last_step
from stumpc.trainers.detector.sizes import SCALE_FACTOR, without_finest
from stumpc.trainers.detector.validation import Trial, Validation

_SLACK = 1.25  # unseen objects score lower in the first stage than those that it learnt from
_EARLY_WEIGHT = 0.5  # of the early steps' score, against each late one's
_PROVISIONAL_WEIGHT, _PROVISIONAL_BIAS = 1.5, 24.0  # until it is calibrated
_THINNING = Suppression(overlap=0.7, cover=1.0, rivals=0.7, merge=1.0)
_SUPPRESSIONS = (
    Suppression(overlap=0.45, cover=1.0, rivals=0.85, merge=0.5),
    Suppression(overlap=0.3, cover=0.7, rivals=0.85, merge=0.5),
    Suppression(overlap=0.55, cover=1.0, rivals=0.85, merge=0.55),
)
_SURE_GAIN = 0.003  # in mean AP, as are the worths below
_HALF_TIME_WORTH = 0.015  # what may be given up to save half of the time
_LEAST_WORTH = 0.001  # of a floor or a level: it may matter to objects unlike the held-out ones
_FLOORS = len(EARLY_PLANS) + 2  # on the votes, after each early step, and after the first late one
_KEPT_SHARES = 0.85 ** np.arange(1, 25)  # of the proposals, that a floor is tried at
_SPARE_PROPOSALS = 6  # that every floor leaves in an image, besides one for each object
_DOUBT = 0.08  # of the spread of the scores: how far an unseen object may score from a seen one
_OTHER_WORK = 15_000  # in windows: about what an image costs besides its scan
_CROP_WORK = 170  # in windows: about what one step costs for one proposal
_UNDERSIZED = 0.8  # of its size, down to which a level finds objects


def runnable(model: Model) -> Model:
    """A model in training, as a detector."""
    (stage,) = model.second_stages
    early = [replace(step, suppression=_THINNING) for step in stage.steps[: len(EARLY_PLANS)]]
    late, count = list(stage.steps[len(early) :]), float(len(early))
    if late:
        late[0] = replace(late[0], carry=_EARLY_WEIGHT)
        count = _EARLY_WEIGHT * count + len(late)
    weight = _PROVISIONAL_WEIGHT / count
    stage = replace(stage, steps=(*early, *late), weight=weight, bias=_PROVISIONAL_BIAS)
    return _suppressing(replace(lenient(model, _SLACK), second_stages=(stage,)), _SUPPRESSIONS[0])


def tuned(
    model: Model, validation: Validation, keeps_sizes: bool, is_late: Callable[[], bool]
) -> Model:
    model = _with_floors(model, validation)
    trial = validation.trial(model)
    for suppression in _SUPPRESSIONS[1:]:
        other = _suppressing(model, suppression)
        if not is_late() and (own := validation.trial(other)).quality > trial.quality + _SURE_GAIN:
            model, trial = other, own
    return without_finest(model, 0 if keeps_sizes else idle_levels(model, trial, _HALF_TIME_WORTH))


def tuned_as(tuned: Model, other: Model) -> Model:
    """The tuned model, with the trees of another that has the same steps."""
    (stage,), (others,) = tuned.second_stages, other.second_stages
    steps = tuple(
        replace(own, floor=step.floor, suppression=step.suppression)
        for step, own in zip(stage.steps, others.steps, strict=True)
    )
    stage = replace(others, steps=steps, weight=stage.weight, bias=stage.bias)
    return replace(tuned, second_stages=(stage,))


def idle_levels(model: Model, trial: Trial, worth: float) -> int:
    """How many of the finest levels gain too little for the time that they take."""
    view = model.views[0]
    sizes = [np.sqrt(found.boxes[:, 2:].prod(1)) for found in trial.found]
    count, scale, quality = 0, view.min_scale, trial.quality
    while scale * SCALE_FACTOR**2 < view.max_scale and quality > 0:
        windows = _windows(model, trial.validation, scale)
        scale *= SCALE_FACTOR
        least = _UNDERSIZED * scale * math.sqrt(math.prod(view.box[2:]))
        own = trial.where([each >= least for each in sizes]).quality
        # A level that costs next to nothing stays, even if it finds no held-out object.
        if max(quality - own, 0) + _LEAST_WORTH > worth * windows / (windows + _OTHER_WORK):
            break
        count, quality = count + 1, own
    return count


def _windows(model: Model, validation: Validation, scale: float) -> float:
    """Of one level, in a usual image. The coarser levels together have as many."""
    assert isinstance(model.input, CellWindow)
    area = float(np.mean([math.prod(scene.size) for scene in validation.scenes]))
    return area / (scale * model.input.cell) ** 2


def _suppressing(model: Model, suppression: Suppression) -> Model:
    policy = replace(model.policy, suppression=suppression)
    return with_last_step(replace(model, policy=policy), suppression=suppression)


class _Trace(NamedTuple):
    """One scene's detections, and each proposal's score before each step: -inf once it has gone."""

    found: Predictions
    origins: Array  # the proposal that each detection was
    scores: Array  # (floors, proposals)


def _with_floors(model: Model, validation: Validation) -> Model:
    """Those that save the most time for the AP that they are expected to cost."""
    (stage,) = model.second_stages
    count = min(_FLOORS, len(stage.steps))
    beginnings = [interpret(_beginning(model, steps)) for steps in range(1, count)]
    trace = partial(_trace, interpret(model), beginnings)
    traces = list(validation.workers.map(trace, validation.scenes, 8))
    worths = _worths(Trial(validation, [each.found for each in traces]))
    scores = np.hstack([each.scores for each in traces])
    detected = np.hstack([each.scores[:, each.origins] for each in traces])
    entering = [own[own > -np.inf] for own in scores]
    if not worths.any():
        return model
    doubts = np.array([[_DOUBT * own.std() + 1e-3] for own in entering])
    windows = 2 * _windows(model, validation, model.views[0].min_scale) + _OTHER_WORK

    def cost(floors: Array) -> float:
        kept = expit((detected - floors[:, None]) / doubts).prod(0)
        passing = np.logical_and.accumulate(scores > floors[:, None])
        passing[:-1] &= scores[1:] > -np.inf  # the others are thinned out
        crops = passing.sum(1) / len(traces)
        work = windows + _CROP_WORK * (crops.sum() + crops[-1] * (len(stage.steps) - count))
        risk = _LEAST_WORTH * np.isfinite(floors).sum()
        return float(_HALF_TIME_WORTH * np.log2(work) - worths @ kept + risk)

    fewest = sum(_SPARE_PROPOSALS + len(scene.objects) for scene in validation.scenes)
    floors = np.full(count, -np.inf)
    for number in 2 * [*reversed(range(count))]:
        shares = _KEPT_SHARES[_KEPT_SHARES * len(entering[number]) >= fewest]
        tried = np.tile(floors, (len(shares) + 1, 1))
        tried[:, number] = [-np.inf, *np.quantile(entering[number], 1 - shares)]
        floors = min(tried, key=cost)

    votes, *later = floors.tolist()
    steps = [replace(step, floor=floor) for step, floor in zip(stage.steps, later, strict=False)]
    stage = replace(stage, steps=(*steps, *stage.steps[len(steps) :]))
    policy = replace(model.policy, proposal_votes=int(max(votes, 0)))
    return replace(model, policy=policy, second_stages=(stage,))


def _worths(trial: Trial) -> Array:
    """What each detection adds to the mAP."""
    truths = trial.validation.truths
    pairs = zip(trial.found, truths, strict=True)
    matches = np.concatenate([match(found, truth)[0] for found, truth in pairs])
    class_ids = np.concatenate([found.class_ids for found in trial.found])
    order = np.argsort(-np.concatenate([found.scores for found in trial.found]))
    order, is_right = order[matches[order] != EXCUSED], matches >= 0
    objects = np.concatenate([truth.class_ids[truth.counted] for truth in truths])
    classes, counts = np.unique(objects, return_counts=True)
    worths = np.zeros(len(matches))
    for class_id, count in zip(classes, counts, strict=True):
        own = order[class_ids[order] == class_id]
        precisions = is_right[own].cumsum() / np.arange(1, len(own) + 1)
        worths[own] = is_right[own] * precisions / count / len(classes)
    return worths


def _beginning(model: Model, count: int) -> Model:
    """Its first steps, which give their own score."""
    (stage,) = model.second_stages
    steps: list[Step] = [*stage.steps[:count]]
    steps[-1] = replace(steps[-1], regression=None, suppression=None)
    stage = replace(stage, steps=tuple(steps), shape_regression=None, weight=1.0, bias=0.0)
    return replace(model, second_stages=(stage,))


def _trace(whole: Detector, beginnings: Sequence[Detector], scene: Scene) -> _Trace:
    scene = replace(scene, source=scene.pixels())
    scan = scan_of(whole, scene)
    proposals = scan.proposals()
    proposals["total"] = np.arange(len(proposals))  # no step changes it
    scores = np.full((1 + len(beginnings), len(proposals)), -np.inf)
    scores[0] = proposals["score"]
    for own, detector in zip(scores[1:], beginnings, strict=True):
        left = scan_of(detector, scene).refined(proposals)
        own[left["total"].astype(int)] = left["score"]
    found = scan.refined(proposals)
    corners = found["box"][:, :2].clip(0)
    ends = np.minimum(found["box"][:, :2] + found["box"][:, 2:], scene.size)
    boxes = np.hstack([corners, (ends - corners).clip(1)])
    detections = Predictions(boxes, found["label"], found["score"])
    return _Trace(detections, found["total"].astype(int), scores)
