"""Looks for the target: near its last place, or in the whole frame with the compiled scan."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from stumpc.formats.images import Pixels
from stumpc.runtime.detector import Detector
from stumpc.tasks.track.memory import NEAR, REACH
from stumpc.tasks.track.windows import BOX_SIDE, SIDE, Neighbourhood, Place, crop, grid
from stumpc.trainers.multi.online import OnlineMCBQ

_RADIUS = 12  # window pixels that the target may move in one frame
_COARSE, _FINE = grid(_RADIUS, 2), grid(2)
_PULL = 0.4  # the margin that a move of the whole radius costs
_SIZES = np.array([1, 1.06, 1 / 1.06])
_GROWTH = 0.25  # the share of a measured change of size that is believed
_SOFTNESS = 0.05  # windows within about this margin of the best are averaged
_RIVALS = 10
_SIZES_SOUGHT, _SCAN_STEP = (0.7, 1.5), 1.13  # of the last size, when lost
_WIDEST_SEARCH = 80  # box sides, since a tiny target's frame is enlarged many times
_LEADS = 3


class Sighting(NamedTuple):
    """`rivals` are the best windows that lie well off the place."""

    place: Place
    view: int
    margin: float
    window: Pixels
    rivals: Pixels
    around: Neighbourhood


def look_near(learner: OnlineMCBQ, frame: Pixels, last: Place) -> Sighting:
    """Every second window nearby, and then every window around the best, at three sizes."""
    around = Neighbourhood(frame, last, _RADIUS + 3 + REACH)
    coarse = around.windows(last, _COARSE)
    margins = learner.margins(coarse).max(0)
    shift = _COARSE[np.argmax(margins - _PULL * np.square(_COARSE / _RADIUS).sum(1))]
    place = last.moved(*shift)
    fine = np.concatenate([around.windows(place.scaled(size), _FINE) for size in _SIZES])
    by_view = learner.margins(fine)
    view, best = divmod(int(by_view.argmax()), len(fine))
    margin = float(by_view[view, best])
    weights = np.exp((by_view.max(0) - margin) / _SOFTNESS).reshape(len(_SIZES), -1)
    weights /= weights.sum()
    nudge, growth = weights.sum(0) @ _FINE, np.exp(_GROWTH * weights.sum(1) @ np.log(_SIZES))
    apart = np.flatnonzero(np.hypot(*(_COARSE - shift - nudge).T) >= NEAR)
    rivals = coarse[apart[np.argsort(-margins[apart])[:_RIVALS]]]
    return Sighting(place.moved(*nudge).scaled(growth), view, margin, fine[best], rivals, around)


def leads(detector: Detector, frame: Pixels, last: Place) -> list[Place]:
    """The few best places in the whole frame, apart from each other, at about the last size."""
    smallest, largest = _SIZES_SOUGHT
    pixels, *corner = crop(frame, last.scaled(_WIDEST_SEARCH))
    whole = np.array(pixels.shape[::-1])
    size = np.ceil(whole * BOX_SIDE / (smallest * np.array(last[2:]))).astype(int)
    squared = Image.fromarray(pixels).resize(size.tolist(), Image.Resampling.BILINEAR)
    limit = round(SIDE * largest / smallest)
    scan = detector.scan(np.asarray(squared), _SCAN_STEP, max_size=(limit, limit), threads=1)
    boxes = scan.boxes[np.argsort(-scan.hits["score"], kind="stable")]
    centres, places = boxes[:, :2] + boxes[:, 2:] / 2, list[Place]()
    while len(boxes) and len(places) < _LEADS:
        x, y = (corner + centres[0] * whole / size).tolist()
        places.append(Place(x, y, last.width, last.height).scaled(smallest * boxes[0, 2] / SIDE))
        apart = abs(centres - centres[0]).max(1) > boxes[0, 2] / 2
        boxes, centres = boxes[apart], centres[apart]
    return places
