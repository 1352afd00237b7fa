"""Findings: objects as `templates/poses/findings.h` holds them, and as users get them."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.runtime.description import Description
from stumpc.runtime.library import Library, ffi

Findings = NDArray[np.void]

_OF_HITS = "score", "neighbors", "view", "total"
_DEGREE = _PIXEL = 64


@dataclass(frozen=True)
class Detections:
    """Boxes are (N, 4): x, y, width, height. A higher score is surer.

    `neighbors` counts each box's windows, `views` says which view of a multi-view model fired,
    and `totals` is the largest last-stage sum among the windows.

    `labels` names each object's class, and `class_ids` are its place in the detector's `names`.
    `angles` are in degrees, anticlockwise, and `landmarks` are (N, K, 2) of x and y, where K is 0
    for a model without any. `chances` say how likely each object is to be real, and are NaN unless
    the model is calibrated.
    """

    boxes: NDArray[np.int32]
    scores: NDArray[np.float64]
    neighbors: NDArray[np.int32]
    views: NDArray[np.int32]
    totals: NDArray[np.float64]
    labels: NDArray[np.str_] = field(default_factory=lambda: np.empty(0, str))
    angles: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    landmarks: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 0, 2)))
    chances: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    class_ids: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, kept: Any) -> "Detections":
        """The objects that a mask, a slice, an index or an array of indexes picks."""
        kept = [kept] if isinstance(kept, int | np.integer) else kept
        columns = vars(self).values()
        return Detections(*(each[kept] if len(each) == len(self) else each for each in columns))


class Extras(NamedTuple):
    """Which fields of its detections a model tells something by, and how many landmarks it has."""

    labels: bool = False
    angles: bool = False
    chances: bool = False
    landmarks: int = 0

    @classmethod
    def of(cls, model: Description) -> "Extras":
        turns_crops = bool(model.closer) and not model.stretches
        leans = turns_crops or any(view.angle for view in model.views)
        return cls(len(model.names) > 1, leans, bool(model.policy.calibration), model.landmarks)


@cache
def finding_type(landmarks: int, has_pose: bool = False) -> np.dtype[np.void]:
    whole = [(name, "i4") for name in ("neighbors", "view", "label", "angle", "box_angle")]
    points = "points", "i4", (max(landmarks, 1), 2)
    fields: list[Any] = [("score", "f8"), ("total", "f8"), ("box", "i4", 4), *whole, points]
    return np.dtype([*fields, ("pose", "i8", 4)] if has_pose else fields, align=True)


def as_detections(found: NDArray[np.void], boxes: Any, description: Description) -> Detections:
    """Of findings, or of hits, which are upright and have no landmarks."""
    scores, neighbors, views, totals = (found[name].copy() for name in _OF_HITS)
    if "angle" in (found.dtype.fields or ()):
        ids, angles = found["label"].copy(), found["angle"] / _DEGREE
        landmarks = found["points"][:, : description.landmarks] / _PIXEL
    else:
        ids, angles = np.zeros(len(found), np.int32), np.zeros(len(found))
        landmarks = np.empty((len(found), 0, 2))
    labels, knots = description.names.take(ids), description.calibration
    chances = np.interp(scores, knots[0], knots[1]) if knots else scores * np.nan
    return Detections(
        boxes, scores, neighbors, views, totals, labels, angles, landmarks, chances, ids
    )


def settled(
    library: Library, description: Description, found: Findings, size: tuple[int, int], thin: bool
) -> Detections:
    """In a frame of this width and height. With `thin`, only the surest of those that overlap."""
    most = description.policy.suppression
    limits = [round(256 * share) for share in (most.overlap, most.cover, most.rivals)]
    settle = library.calls.poses.settle
    found = found[: settle(ffi.from_buffer(found), len(found), *size, limits if thin else ffi.NULL)]
    return as_detections(found, found["box"].copy(), description)
