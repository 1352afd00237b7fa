"""The trackers that users call, with the conventions of cv2's."""

import copy
import math
from collections.abc import Iterable
from typing import Any, Literal, get_args

import numpy as np

from stumpc.errors import Error
from stumpc.formats.images import ImageLike, Pixels, in_rgb_order
from stumpc.formats.parsing import brief
from stumpc.tasks.track.geometry import Box, Pose
from stumpc.tasks.track.planes import Planes
from stumpc.tasks.track.pursuit import SMALLEST_SIDE, Pursuit
from stumpc.tasks.track.target import LEAST_INSIDE, Target
from stumpc.trainers.multi.online import MOST_VIEWS

Method = Literal["mcbq", "mcboost", "adaboost"]
WholeBox = tuple[int, int, int, int]


class Tracker:
    """Follows one object. Frames are paths, Pillow images, or grey or colour uint8 arrays.

    Parameters
    ----------
    method : the online classifier. "adaboost" has one view; "mcboost" has views but no gate.
    n_views : how many appearances of the object get a classifier of their own.
    follow_scale : let the box change its size and shape. Otherwise it keeps its first width and
        height, around the same centre.
    order : "bgr" for the arrays of cv2.
    random_state : the same seed gives the same track.

    Attributes
    ----------
    box : x, y, width and height, with the fractions that `update` rounds away.
    view : the view that matched last, from 0.
    confidence : from 0 to 1: how well the last frame matched.
    lost : whether the last frame did not show the target.
    """

    def __init__(
        self,
        method: Method = "mcbq",
        n_views: int = 2,
        *,
        follow_scale: bool = True,
        order: Literal["rgb", "bgr"] = "rgb",
        random_state: int | None = 0,
    ) -> None:
        if method not in get_args(Method):
            raise Error(f"the method must be one of {', '.join(get_args(Method))}, not {method!r}")
        if not (isinstance(n_views, int | np.integer) and 1 <= n_views <= MOST_VIEWS):
            raise Error(f"the number of views must be from 1 to {MOST_VIEWS}, not {n_views!r}")
        if order not in ("rgb", "bgr"):
            raise Error(f"the order must be 'rgb' or 'bgr', not {order!r}")
        seed = 0 if random_state is None else random_state
        if not (isinstance(seed, int | np.integer) and seed >= 0):
            raise Error(f"the seed must be a whole number from 0, not {random_state!r}")
        self.method: Method = method
        self.n_views: int = 1 if method == "adaboost" else int(n_views)
        self.follow_scale: bool = follow_scale
        self.order: Literal["rgb", "bgr"] = order
        self.random_state: int | None = random_state
        self.box: Box = 0.0, 0.0, 0.0, 0.0
        self.view: int = 0
        self.confidence: float = 0.0
        self.lost: bool = True
        self._pursuit: Pursuit | None = None

    def init(
        self,
        frame: "ImageLike | None" = None,
        box: Any = None,
        examples: Iterable[tuple[ImageLike, Any]] = (),
        *,
        image: Any = None,
        boundingBox: Any = None,
    ) -> None:
        """Start at a box (x, y, width, height). `examples` are more frames, each with its box.

        `image` and `boundingBox` are cv2's names for the frame and the box.
        """
        frame, box = image if frame is None else frame, boundingBox if box is None else box
        planes, pose = self._labelled(frame, box)
        self._pursuit = None
        others, rng = (self._labelled(*one) for one in examples), self.random_state
        gated = self.method == "mcbq"
        target = Target(planes, pose, others, self.n_views, gated, np.random.default_rng(rng))
        self._pursuit, self._first, self._size = Pursuit(target, planes, pose), pose, planes.size
        self._report(self._pursuit)

    def update(
        self, frame: "ImageLike | None" = None, *, image: Any = None
    ) -> tuple[bool, WholeBox]:
        """Whether the target is in this frame, and its box. While it is lost, its last box."""
        return self._advance(Planes(in_rgb_order(image if frame is None else frame, self.order)))

    def _advance(self, frame: Planes) -> tuple[bool, WholeBox]:
        if self._pursuit is None:
            raise Error("the tracker has no target yet; call init(frame, box) first")
        if frame.size != self._size:
            sizes = _words(frame.size), _words(self._size)
            raise Error("the frame is {}, but the first was {}".format(*sizes))
        self._pursuit.advance(frame)
        self._report(self._pursuit)
        x, y, width, height = map(round, self.box)
        return not self.lost, (x, y, width, height)

    def _report(self, pursuit: Pursuit) -> None:
        self.box = (pursuit.pose if self.follow_scale else self._first.at(*pursuit.pose[:2])).box
        self.view, self.confidence, self.lost = pursuit.view, pursuit.confidence, pursuit.lost

    def _labelled(self, frame: ImageLike, box: Any) -> tuple[Planes, Pose]:
        image = in_rgb_order(frame, self.order)
        pose = checked_pose(image, box)
        return Planes(image), pose


class MultiTracker:
    """Follows several objects, and reads each frame once for them all. Options are `Tracker`'s.

    Attributes
    ----------
    trackers : a `Tracker` for each target, in the order added. Remove one to drop its target.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._blank = Tracker(*arguments, **options)
        self.trackers: list[Tracker] = []

    def add(
        self, frame: ImageLike, box: Any, examples: Iterable[tuple[ImageLike, Any]] = ()
    ) -> Tracker:
        """Start on one more target, in any frame. Gives its tracker."""
        tracker = copy.copy(self._blank)
        tracker.init(frame, box, examples)
        self.trackers.append(tracker)
        return tracker

    def update(self, frame: ImageLike) -> list[tuple[bool, WholeBox]]:
        """What `Tracker.update` gives, for each target."""
        planes = Planes(in_rgb_order(frame, self._blank.order))
        return [tracker._advance(planes) for tracker in self.trackers]


def checked_pose(image: Pixels, box: Any) -> Pose:
    try:
        left, top, width, height = np.asarray_chkfinite(box, float).reshape(4).tolist()
    except (TypeError, ValueError):
        raise Error(f"a box is four numbers: x, y, width and height, not {brief(box)}") from None
    pose, words = Pose.of((left, top, width, height)), f"{left:g},{top:g},{width:g},{height:g}"
    size = image.shape[1], image.shape[0]
    if min(width, height) < SMALLEST_SIDE:
        raise Error(f"the box {words} must be at least {SMALLEST_SIDE} pixels wide and high")
    if not pose.share_inside(size) >= LEAST_INSIDE:
        raise Error(f"the box {words} lies mostly outside the {_words(size)} frame")
    # With a rim, since a plain target can be followed by its outline.
    x, y, width, height = pose.changed(0.2).box
    held = image[max(int(y), 0) : math.ceil(y + height), max(int(x), 0) : math.ceil(x + width)]
    if held.std((0, 1)).flat[:3].max() < 1:
        raise Error(f"the box {words} holds one flat shade, so there is nothing in it to follow")
    return pose


def _words(size: tuple[int, int]) -> str:
    return f"{size[0]}x{size[1]}"
