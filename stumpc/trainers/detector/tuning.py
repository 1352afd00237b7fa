"""Chooses, on the held-out images, what a trained detector keeps and what it skips."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.data.matching import Predictions
from stumpc.model import CellWindow, Model, Step, Suppression
from stumpc.runtime.detector import Detector
from stumpc.trainers.augment.scenes import Scene
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.detector.first_stage import lenient
from stumpc.trainers.detector.mining import scan_of
from stumpc.trainers.detector.second_stage import EARLY_PLANS, with_last_step
from stumpc.trainers.detector.sizes import SCALE_FACTOR, without_finest
from stumpc.trainers.detector.validation import Trial, Validation

_SLACK = 1.0  # unseen objects score lower in the first stage than those that it learnt from
_EARLY_WEIGHT = 0.5  # of the early steps' score, against each late one's
_PROVISIONAL_WEIGHT, _PROVISIONAL_BIAS = 1.5, 24.0  # until it is calibrated
_THINNING = Suppression(overlap=0.7, cover=1.0, rivals=0.7, merge=1.0)
_SUPPRESSIONS = (
    Suppression(overlap=0.45, cover=1.0, rivals=0.85, merge=0.5),
    Suppression(overlap=0.3, cover=0.7, rivals=0.85, merge=0.5),
    Suppression(overlap=0.55, cover=1.0, rivals=0.85, merge=0.55),
)
_SURE_GAIN = 0.003  # in quality, as are the worths below
_FLOOR_WORTH = 0.0015  # what one floor may cost
_FLOORS = len(EARLY_PLANS) + 2  # on the votes, after each early step, and after the first late one
_KEPT_SHARES = 0.7 ** np.arange(1, 11)  # of the proposals, that a floor is tried at
_FEW_PROPOSALS = 6  # in an image; no floor goes below that
_LEVEL_WORTH = 0.012  # what the finest level must gain, where it takes half of the time
_OTHER_WORK = 15_000  # in windows: about what an image costs besides its scan
_UNDERSIZED = 0.8  # of its size, down to which a level finds objects


def runnable(model: Model, mirrored: bool) -> Model:
    """A model in training, as a detector. Its late steps may also read their crops `mirrored`."""
    (stage,) = model.second_stages
    early = [replace(step, suppression=_THINNING) for step in stage.steps[: len(EARLY_PLANS)]]
    times = 2 if mirrored else 1
    late = [
        replace(step, biases=tuple(times * bias for bias in step.biases), mirrored=mirrored)
        for step in stage.steps[len(early) :]
    ]
    count = float(len(early))
    if late:
        late[0] = replace(late[0], carry=times * _EARLY_WEIGHT)
        count = times * (_EARLY_WEIGHT * count + len(late))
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
    return without_finest(model, 0 if keeps_sizes else idle_levels(model, trial, _LEVEL_WORTH))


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
    view, window = model.views[0], model.input
    assert isinstance(window, CellWindow)
    area = float(np.mean([math.prod(scene.size) for scene in trial.validation.scenes]))
    sizes = [np.sqrt(found.boxes[:, 2:].prod(1)) for found in trial.found]
    count, scale, quality = 0, view.min_scale, trial.quality
    while scale * SCALE_FACTOR**2 < view.max_scale and quality > 0:
        windows = area / (scale * window.cell) ** 2
        scale *= SCALE_FACTOR
        least = _UNDERSIZED * scale * math.sqrt(math.prod(view.box[2:]))
        own = trial.where([each >= least for each in sizes]).quality
        # Where no held-out object is that small, a level that costs next to nothing stays.
        if quality - own + _FLOOR_WORTH > worth * windows / (windows + _OTHER_WORK):
            break
        count, quality = count + 1, own
    return count


def _suppressing(model: Model, suppression: Suppression) -> Model:
    policy = replace(model.policy, suppression=suppression)
    return with_last_step(replace(model, policy=policy), suppression=suppression)


class _Trace(NamedTuple):
    """One scene's detections, and each proposal's score before each step: -inf once it has gone."""

    found: Predictions
    origins: Array  # the proposal that each detection was
    scores: Array  # (floors, proposals)


def _with_floors(model: Model, validation: Validation) -> Model:
    """Each is one short of the highest that costs little, for the sake of unseen objects."""
    (stage,) = model.second_stages
    count = min(_FLOORS, len(stage.steps))
    beginnings = [interpret(_beginning(model, steps)) for steps in range(1, count)]
    trace = partial(_trace, interpret(model), beginnings)
    traces = list(validation.workers.map(trace, validation.scenes, 8))
    trial, floors = Trial(validation, [each.found for each in traces]), np.full(count, -np.inf)

    def quality(floors: Array) -> float:
        passing = [np.all(floors <= each.scores[:, each.origins].T, axis=1) for each in traces]
        return trial.where(passing).quality

    scores = np.hstack([each.scores for each in traces]).T
    for number in range(count):
        entering = scores[(scores >= floors).all(1) & (scores[:, number] > -np.inf), number]
        bar, good = quality(floors) - _FLOOR_WORTH, [-np.inf, -np.inf]
        for share in _KEPT_SHARES[_KEPT_SHARES * len(entering) >= _FEW_PROPOSALS * len(traces)]:
            floors[number] = np.quantile(entering, 1 - share, method="lower")
            if quality(floors) < bar:
                break
            good.append(floors[number])
        floors[number] = good[-2]

    votes, *later = floors.tolist()
    steps = [replace(step, floor=floor) for step, floor in zip(stage.steps, later, strict=False)]
    stage = replace(stage, steps=(*steps, *stage.steps[len(steps) :]))
    policy = replace(model.policy, proposal_votes=int(max(votes, 0)))
    return replace(model, policy=policy, second_stages=(stage,))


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
