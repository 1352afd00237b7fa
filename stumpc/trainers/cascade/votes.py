"""Sets how many votes a box needs, from the false boxes in images without the object."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.model import Model
from stumpc.runtime.detector import Detector
from stumpc.runtime.scan import TooManyHits
from stumpc.trainers.augment.views import View, look
from stumpc.trainers.cascade.inputs import Inputs
from stumpc.trainers.cascade.mining import hits_clear_of

_VGA_PIXELS = 640 * 480
_FALSE_BOXES = 0.1
_MOST_VIEWS = 300
_UNSEEN_TURN = 256  # upright and warped, and past those that training can take
_FEWEST_VOTES = 3


def with_threshold(model: Model, inputs: Inputs, threads: int) -> Model:
    """A model with weighted votes gets its threshold from warped views of its backgrounds.

    However many false boxes that leaves, two typical windows of an object are always enough.
    """
    detector = interpret(model)
    if not detector.policy.weighted_votes:
        return model
    count = len(inputs.backgrounds)
    pictures = inputs.backgrounds[:: count // _MOST_VIEWS + 1]
    views = (look(picture, _UNSEEN_TURN) for picture in pictures)
    typical = np.median(detector.decision_function(inputs.positives[:2000]).clip(0))
    votes = max(int(2 * (1 + typical)), _FEWEST_VOTES)
    with suppress(TooManyHits):  # a model so weak needs the most votes
        votes = min(votes, votes_needed(detector, views, _FALSE_BOXES, threads))
    return replace(model, policy=replace(model.policy, min_neighbors=votes))


def votes_needed(
    detector: Detector, views: Iterable[View], false_boxes: float, threads: int | None = None
) -> int:
    """The fewest that leave at most `false_boxes` for each 640x480 pixels of these views."""
    scores: list[float] = []
    allowed = 0.0
    for pixels, boxes, ignored in views:
        hits = hits_clear_of(detector.scan(pixels, threads=threads), boxes, ignored)
        scores += detector.group(hits, _FEWEST_VOTES)["score"].tolist()
        allowed += false_boxes * pixels.size / _VGA_PIXELS
    too_many = sorted(scores, reverse=True)[int(allowed) :]
    return math.ceil(max(too_many, default=_FEWEST_VOTES))
