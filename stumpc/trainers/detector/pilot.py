"""Small detectors, quickly trained, that show what is worth doing for the real one.

They are judged on the held-out images: how the images may be mirrored and turned, and whether the
smallest objects can be found at all.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stumpc.data.metrics import confusion_matrix
from stumpc.model import Model
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.detector import first_stage, second_stage
from stumpc.trainers.detector.learner import Learner, share_of_samples
from stumpc.trainers.detector.sizes import without_finest
from stumpc.trainers.detector.tuning import idle_levels, runnable
from stumpc.trainers.detector.validation import Trial, Validation

_PLAN = second_stage.Plan(28, 6, 500, 320, 128, jitter=0.09, overlaps=(0.25, 0.7), carry=0.05)
_LEVEL_WORTH = 0.005  # less than to the real detector, which may do better on small objects
_SWAPPED = 0.25  # the share of two classes' objects that a mirror must exchange
_DOUBT = 2  # objects, so that a handful of them shows little
_HARMFUL = 0.1  # the share of its AP whose loss shows mirrored objects to be wrong ones
_NOISE = 0.04  # in AP: by how much two pilots that are trained alike may differ


class Choices(NamedTuple):
    mirrored: Array  # for each class
    quarter_turns: bool
    coarser_levels: int = 0


def chosen(bare: Model, aspect: float, learner: Learner, validation: Validation) -> Choices:
    """What the settings leave open. The learner's augmenter neither mirrors nor turns."""
    settings, classes = learner.job.settings, validation.classes
    is_turned = settings.strategy == "poses"
    soft = replace(learner.job, settings=replace(settings, strategy="soft"))
    quick = replace(learner, job=soft, haste=learner.haste / 2)
    proposer = first_stage.trained(bare, quick, first_stage.ROUNDS[:2])

    def pilot(choices: Choices) -> Model:
        augmenter = replace(
            learner.miner.augmenter, mirrored=choices.mirrored, quarter_turns=choices.quarter_turns
        )
        own = replace(learner, miner=replace(learner.miner, augmenter=augmenter))
        model = second_stage.with_step(proposer, _PLAN, aspect, classes, is_turned)
        return runnable(second_stage.trained(model, _PLAN, own, False)[0])

    choices = Choices(np.full(len(classes), bool(settings.mirror)), bool(settings.turn))
    model = pilot(choices)
    if not learner.job.smallest:
        levels = idle_levels(model, validation.trial(model), _LEVEL_WORTH)
        choices = choices._replace(coarser_levels=levels)
        proposer, model = (without_finest(each, levels) for each in (proposer, model))
    trials = [trial := validation.trial(model)]
    if settings.mirror is None and (symmetric := ~_taken_for_others(model, learner, classes)).any():
        mirroring = choices._replace(mirrored=symmetric)
        mirrored = validation.trial(pilot(mirroring))
        if _pooled(mirrored) > (1 - _HARMFUL) * _pooled(trial) - _NOISE:
            choices, trials = mirroring, [trial, mirrored]
    # The pilots do not judge landmarks, which a turn may put in each other's places.
    has_landmarks = learner.miner.part.objects.landmarks.size
    if settings.turn is None and not (is_turned or has_landmarks) and choices.mirrored.all():
        turning = choices._replace(quarter_turns=True)
        turned = validation.trial(pilot(turning))
        if all(turned.quality > t.quality and _pooled(turned) > _pooled(t) for t in trials):
            choices = turning
    return choices


def _pooled(trial: Trial) -> float:
    """The mean AP of the objects' classes. A rare class would make a plain mean unsteady."""
    each = trial.figures.classes.values() or [trial.figures]
    return float(np.average([own.map50 for own in each], weights=[own.objects for own in each]))


def _taken_for_others(model: Model, learner: Learner, classes: tuple[str, ...]) -> Array:
    """For each class, whether a mirror makes another of it, as it does of a left arrow."""
    if len(classes) == 1:
        return np.zeros(1, bool)
    plain = Validation.of(learner.miner, classes, learner.rng, share_of_samples(learner.job))
    shares = []
    for validation in (plain, replace(plain, scenes=[scene.mirrored() for scene in plain.scenes])):
        found = validation.trial(model).surest()
        counts = confusion_matrix(found, validation.truths, len(classes))[:-1, :-1]
        shares.append(counts / (counts.sum(1, keepdims=True) + _DOUBT))
    gained = shares[1] - shares[0]
    np.fill_diagonal(gained, 0)
    return np.asarray(((gained + gained.T) / 2 > _SWAPPED).any(1))
