"""Chooses, on the held-out images, how a trained detector scans: what it keeps and what it skips."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.model import Model, Step, Suppression
from stumpc.runtime.detector import Detector
from stumpc.trainers.augment.scenes import Scene
from stumpc.trainers.detector.first_stage import lenient
from stumpc.trainers.detector.mining import scan_of
from stumpc.trainers.detector.second_stage import with_last_step
from stumpc.trainers.detector.sizes import SCALE_FACTOR
from stumpc.trainers.detector.validation import Validation
from stumpc.trainers.weak.kernels import Array

LEVEL_WORTH = 0.01  # in quality: the finest level takes half of the time, and must gain this much
_SLACK = 1.0  # unseen objects score lower in the first stage than those that it learnt from
_THINNING = Suppression(overlap=0.7, cover=1.0, rivals=0.7, merge=1.0)
_SUPPRESSIONS = (
    Suppression(overlap=0.45, cover=1.0, rivals=0.85, merge=0.5),
    Suppression(overlap=0.3, cover=0.7, rivals=0.85, merge=0.5),
    Suppression(overlap=0.55, cover=1.0, rivals=0.85, merge=0.55),
)
_SURE_GAIN = 0.002
_FLOOR_WORTH = 0.002  # what one floor may cost in quality
_KEPT_SHARES = 0.6 ** np.arange(1, 7)  # of the proposals, that a floor is tried at
_FEW_PROPOSALS = 8  # in an image; no floor goes below that
_PROVISIONAL_WEIGHT, _PROVISIONAL_BIAS = 1.5, 24.0  # until it is calibrated


def runnable(model: Model, mirrored: bool) -> Model:
    """A model in training, as a detector. Its last step also reads the crops `mirrored`."""
    (stage,) = model.second_stages
    steps = [replace(step, suppression=_THINNING) for step in stage.steps]
    last, times = steps[-1], 2 if mirrored else 1
    biases = tuple(times * bias for bias in last.biases)
    steps[-1] = replace(last, biases=biases, carry=times * last.carry, mirrored=mirrored)
    carried = sum(math.prod(s.carry for s in stage.steps[n + 1 :]) for n in range(len(steps)))
    weight = _PROVISIONAL_WEIGHT / times / carried
    stage = replace(stage, steps=tuple(steps), weight=weight, bias=_PROVISIONAL_BIAS)
    return _suppressing(replace(lenient(model, _SLACK), second_stages=(stage,)), _SUPPRESSIONS[0])


def coarser(model: Model) -> Iterator[Model]:
    """Without its finest level, and then without the next, and so on."""
    while all(view.min_scale * SCALE_FACTOR**2 < view.max_scale for view in model.views):
        views = (replace(view, min_scale=view.min_scale * SCALE_FACTOR) for view in model.views)
        yield (model := replace(model, views=tuple(views)))


def tuned(
    model: Model, validation: Validation, keeps_sizes: bool, is_late: Callable[[], bool]
) -> Model:
    quality = validation.trial(model).quality
    for suppression in _SUPPRESSIONS[1:]:
        other = _suppressing(model, suppression)
        if not is_late() and (own := validation.trial(other).quality) > quality + _SURE_GAIN:
            model, quality = other, own

    def last_good(others: Iterable[Model], worth: float, each: bool) -> list[Model]:
        """The model, and as many of the others as lose less than `worth`, each or in all."""
        nonlocal quality
        good, bar = [model], quality - worth
        for other in others:
            if is_late() or (own := validation.trial(other).quality) < bar:
                break
            good.append(other)
            quality, bar = own, min(own, bar + worth) - worth if each else bar
        return good

    for number in range(len(model.second_stages[0].steps)):
        floors = _floors(model, number, validation)
        good = last_good(
            (_with_floor(model, number, floor) for floor in floors), _FLOOR_WORTH, False
        )
        model = good[max(len(good) - 2, 0)]  # one short, for the objects that were not held out
    # One level short, for the same reason, unless a level fewer does lose something.
    if not keeps_sizes:
        model = last_good(coarser(model), LEVEL_WORTH, True)[-1]
    return model


def _suppressing(model: Model, suppression: Suppression) -> Model:
    policy = replace(model.policy, suppression=suppression)
    return with_last_step(replace(model, policy=policy), suppression=suppression)


def _with_floor(model: Model, number: int, floor: float) -> Model:
    """For the proposals that enter the step of this number."""
    (stage,) = model.second_stages
    if number == 0:
        return replace(model, policy=replace(model.policy, proposal_votes=int(floor)))
    steps = list(stage.steps)
    steps[number - 1] = replace(steps[number - 1], floor=floor)
    return replace(model, second_stages=(replace(stage, steps=tuple(steps)),))


def _floors(model: Model, number: int, validation: Validation) -> list[float]:
    """Rising floors, each of which lets fewer proposals enter that step."""
    (stage,) = model.second_stages
    entered = stage.steps[number]
    steps = (
        *stage.steps[:number],
        Step(entered.window, entered.size, biases=(0.0,) * len(stage.classes)),
    )
    before = replace(stage, steps=steps, shape_regression=None, weight=1.0, bias=0.0)
    detector = interpret(replace(model, second_stages=(before,)))
    scores = np.concatenate(
        [*validation.workers.map(partial(_scores, detector), validation.scenes, 8)]
    )
    shares = _KEPT_SHARES[_KEPT_SHARES * len(scores) >= _FEW_PROPOSALS * len(validation.scenes) / 2]
    return list(np.quantile(scores, 1 - shares).tolist()) if len(shares) else []


def _scores(detector: Detector, scene: Scene) -> Array:
    scan = scan_of(detector, replace(scene, source=scene.pixels()))
    return scan.refined(scan.proposals())["score"].copy()
