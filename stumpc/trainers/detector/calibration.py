"""Gives every trained detector one scale of scores, on which each score has its chance."""

import math
from dataclasses import replace

import numpy as np

from stumpc.data.matching import EXCUSED, match
from stumpc.model import Model
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.detector.validation import Trial

USUAL_THRESHOLD = 20  # the score of the chance below
_USUAL_CHANCE = 0.35
_POINTS = 3.0  # of score, for each unit of log-odds
_THRESHOLDS = np.arange(16, 24)  # those of chances from 0.12 to 0.6
_PRIOR = 2.0  # the weight of the scale so far, against the detections'


def _log_odds(scores: Array) -> Array:
    usual = math.log(_USUAL_CHANCE / (1 - _USUAL_CHANCE))
    return np.asarray((scores - USUAL_THRESHOLD) / _POINTS + usual)


def _chances(log_odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-30, 30))))


_KNOTS = np.array([1, 5, 8, *range(10, 34), 36, 40, 50], float)
CALIBRATION = tuple(
    zip(_KNOTS.tolist(), _chances(_log_odds(_KNOTS)).round(5).tolist(), strict=True)
)


def calibrated(model: Model, trial: Trial) -> tuple[Model, Trial]:
    """Platt's scaling of the model that was tried, and the threshold with the best F1."""
    pairs = zip(trial.found, trial.validation.truths, strict=True)
    matches = np.concatenate([match(found, truth, [0.5])[0] for found, truth in pairs])
    scores = np.concatenate([found.scores for found in trial.found])[matches != EXCUSED]
    slope, offset = _logistic_fit(_log_odds(scores), matches[matches != EXCUSED] >= 0)
    shift = _POINTS * (offset + (slope - 1) * float(_log_odds(np.zeros(1))[0]))
    trial = replace(trial, found=[f._replace(scores=slope * f.scores + shift) for f in trial.found])

    (stage,) = model.second_stages
    weight = max(round(256 * slope * stage.weight), 1) / 256
    stage = replace(stage, weight=weight, bias=slope * stage.bias + shift)
    precisions, recalls = np.array([trial.figures.at(score) for score in _THRESHOLDS.tolist()]).T
    f1 = 2 * precisions * recalls / (precisions + recalls + 1e-9)
    threshold = _THRESHOLDS[np.argmax(f1 - 0.002 * abs(_THRESHOLDS - USUAL_THRESHOLD))]
    policy = replace(model.policy, min_neighbors=int(threshold), calibration=CALIBRATION)
    return replace(model, policy=policy, second_stages=(stage,)), trial


def _logistic_fit(log_odds: Array, is_right: Array) -> tuple[float, float]:
    """The slope and offset that make these log-odds true. Without evidence, they are 1 and 0."""
    inputs, prior = np.column_stack([log_odds, np.ones(len(log_odds))]), np.array([1.0, 0.0])
    weights = np.zeros(2)  # from here, Newton's steps do not overshoot
    for _ in range(25):
        chances = _chances(inputs @ weights)
        gradient = inputs.T @ (is_right - chances) + _PRIOR * (prior - weights)
        curvature = (inputs.T * (chances * (1 - chances))) @ inputs + _PRIOR * np.eye(2)
        weights += np.linalg.solve(curvature, gradient)
    return max(float(weights[0]), 0.1), float(weights[1])
