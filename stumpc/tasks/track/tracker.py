"""The tracker: look, judge whether the target is there, and learn."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, Literal, get_args

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.errors import Error
from stumpc.formats.images import ImageLike, Pixels, pixels
from stumpc.formats.parsing import brief
from stumpc.model.samples import Patches
from stumpc.runtime.detector import Detector
from stumpc.tasks.track.memory import Memory
from stumpc.tasks.track.search import Sighting, leads, look_near
from stumpc.tasks.track.windows import BOX_SIDE, SIDE, STILL, WINDOW, Box, Neighbourhood, Place
from stumpc.trainers.multi.online import OnlineMCBQ

Method = Literal["mcbq", "mcboost", "adaboost"]

MOST_VIEWS = 16
SMALLEST_SIDE = 4  # pixels
_LEAST_INSIDE = 0.5  # of a box's area, in the frame
# The confidence that it takes to keep the target, and to find it again: nearby, or elsewhere.
_KEEP, _RESUME, _FIND = 0.3, 0.4, 0.55
_SURE, _MOST_IDLE = 0.7, 2  # above this confidence, so many frames in a row are not learned
_LEAD_MARGIN = 0.2


class Tracker:
    """Follows one object. Frames are paths, Pillow images, or grey or RGB uint8 arrays.

    Parameters
    ----------
    method : the online classifier. "adaboost" has one view; "mcboost" has views but no gate.
    n_views : how many appearances of the object get a classifier of their own.
    follow_scale : let the box grow and shrink. Otherwise it keeps its first size, around the
        same centre. Its shape never changes.
    random_state : the same seed gives the same track.

    Attributes
    ----------
    view : the view that matched last, from 0.
    confidence : from 0 to 1: the mean of that view's margin and the likeness to earlier frames.
    lost : whether the last frame did not show the target.
    """

    def __init__(
        self,
        method: Method = "mcbq",
        n_views: int = 2,
        *,
        follow_scale: bool = True,
        random_state: int | None = 0,
    ) -> None:
        if method not in get_args(Method):
            raise Error(f"the method must be one of {', '.join(get_args(Method))}, not {method!r}")
        if not (isinstance(n_views, int | np.integer) and 1 <= n_views <= MOST_VIEWS):
            raise Error(f"the number of views must be from 1 to {MOST_VIEWS}, not {n_views!r}")
        seed = 0 if random_state is None else random_state
        if not (isinstance(seed, int | np.integer) and seed >= 0):
            raise Error(f"the seed must be a whole number from 0, not {random_state!r}")
        self.method: Method = method
        self.n_views: int = 1 if method == "adaboost" else n_views
        self.follow_scale: bool = follow_scale
        self.random_state: int | None = random_state
        self.view: int = 0
        self.confidence: float = 0.0
        self.lost: bool = True
        self._shape: tuple[int, ...] = ()

    def init(
        self, frame: ImageLike, box: Any, examples: Iterable[tuple[ImageLike, Any]] = ()
    ) -> None:
        """Start at a box (x, y, width, height). `examples` are more frames, each with its box."""
        rng, first = np.random.default_rng(self.random_state), checked_target(frame, box)
        self._shape = ()
        self._memory = Memory(chain([first], (checked_target(*one) for one in examples)), rng)
        self._learner = OnlineMCBQ(
            WINDOW, *self._memory.first_batch, self.n_views, self.method == "mcbq", rng
        )
        self._shape, self._place = first[0].shape[:2], first[1]
        self._first_size = self._place[2:]
        self._detector: Detector | None = None
        self.view = look_near(self._learner, *first).view
        self.confidence, self.lost, self._idle = 1.0, False, 0

    def update(self, frame: ImageLike) -> tuple[bool, Box]:
        """Whether the target is in this frame, and its box. While it is lost, its last box."""
        image = self._checked(frame)
        confidence, seen = self._look(image, self._place)
        self.lost = confidence < (_RESUME if self.lost else _KEEP)
        if self.lost:
            best = max(self._look_everywhere(image), key=lambda pair: pair[0], default=None)
            if best and best[0] >= _FIND:
                self.lost, (confidence, seen) = False, best
        self.confidence = confidence
        if not self.lost:
            self._place, self.view = seen.place, seen.view
            self._learn(seen)
        size = self._place[2:] if self.follow_scale else self._first_size
        return not self.lost, Place(*self._place[:2], *size).box

    def _learn(self, seen: Sighting) -> None:
        """A frame that the tracker is sure of has little to teach, so most are passed over."""
        self._idle += 1
        if self.confidence < _SURE or self._idle > _MOST_IDLE:
            self._learner.update(*self._memory.lesson(seen.around, seen.place, seen.rivals))
            self._detector, self._idle = None, 0

    def _look(self, image: Pixels, place: Place) -> tuple[float, Sighting]:
        seen = look_near(self._learner, image, place)
        confidence = min(max((seen.margin + self._memory.likeness(seen.window)) / 2, 0.0), 1.0)
        # A doubtful match, as of a half-hidden target, says little about its size.
        belief = float(np.interp(confidence, (_RESUME, _SURE), (0, 1)))
        growth = max((seen.place.width / place.width) ** belief, SMALLEST_SIDE / min(place[2:]))
        found = Place(*seen.place[:2], *place[2:]).scaled(growth)
        return confidence * (found.share_inside(image) >= _LEAST_INSIDE), seen._replace(place=found)

    def _look_everywhere(self, image: Pixels) -> list[tuple[float, Sighting]]:
        """Nothing is learned while the target is lost, so the model is lowered once a loss."""
        if self._detector is None:
            self._detector = interpret(self._learner.model(_LEAD_MARGIN))
        places = leads(self._detector, image, self._place)
        return [self._look(image, place) for place in places]

    def _checked(self, frame: ImageLike) -> Pixels:
        if not self._shape:
            raise Error("the tracker has no target yet; call init(frame, box) first")
        image = pixels(frame)
        if image.shape[:2] != self._shape:
            raise Error(
                f"the frame is {_size(image.shape)}, but the first was {_size(self._shape)}"
            )
        return image


def checked_target(frame: ImageLike, box: Any) -> tuple[Pixels, Place]:
    image = pixels(frame)
    try:
        left, top, width, height = np.asarray_chkfinite(box, float).reshape(4).tolist()
    except (TypeError, ValueError):
        raise Error(f"a box is four numbers: x, y, width and height, not {brief(box)}") from None
    place, words = Place.of((left, top, width, height)), f"{left:g},{top:g},{width:g},{height:g}"
    if min(width, height) < SMALLEST_SIDE:
        raise Error(f"the box {words} must be at least {SMALLEST_SIDE} pixels wide and high")
    if not place.share_inside(image) >= _LEAST_INSIDE:
        raise Error(f"the box {words} lies mostly outside the {_size(image.shape)} frame")
    window = Neighbourhood(image, place, 0).windows(place.scaled(BOX_SIDE / SIDE), STILL)
    if not Patches(WINDOW, window).usable[0]:
        raise Error(f"the box {words} holds one flat shade, so there is nothing in it to follow")
    return image, place


def _size(sides: tuple[int, ...]) -> str:
    return f"{sides[1]}x{sides[0]}"
