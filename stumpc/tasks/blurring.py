"""Boxes covered beyond recognition, and kept covered in a video where a detector drops them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, product
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from stumpc.formats.canvas import Canvas, Samples
from stumpc.model import ScanPolicy

Boxes = NDArray[np.float64]
Cover = Literal["blur", "solid"]
Frame = TypeVar("Frame")
_Lost = list[tuple[int, Boxes]]  # how many frames away each was last seen, and its box

_LEAST_CHANCE = 0.1  # a needless cover costs far less than a face that shows
_SHARE_OF_THRESHOLD = 0.6
_MARGIN = 0.2  # of a box's side, on each side: a face's box leaves out its ears and hair
_SPOTS = 4  # colours kept each way. A convolution could be undone; what is averaged away cannot
_BUSY_LINES = 0.2  # of a box's rows or columns, which make its transparency a drawing
_DRIFT = 0.04  # of its side, that a lost box grows each way with each frame
_FASTEST = 0.5  # of its side, that an object may move in a frame


def cautious_threshold(policy: ScanPolicy) -> int:
    """The `min_neighbors` to blur by: the score of a low chance, or a share of the model's own."""
    score = _SHARE_OF_THRESHOLD * policy.min_neighbors
    if policy.calibration:
        scores, chances = np.array(policy.calibration).T
        if np.interp(policy.min_neighbors, scores, chances) > _LEAST_CHANCE:
            score = float(np.interp(_LEAST_CHANCE, chances, scores))
    return min(max(round(score), 1), policy.min_neighbors)  # 0 would give every hit


def cover_boxes(canvas: Canvas, boxes: ArrayLike, cover: Cover = "blur") -> None:
    """Blur or black out each box, and a margin around it."""
    grown = _grown(np.asarray(boxes, np.float64).reshape(-1, 4), _MARGIN)

    def parts(plane: Samples) -> list[Samples]:
        sides = plane.shape[::-1]
        places = grown * np.tile(np.divide(sides, canvas.size), 2)
        starts = np.floor(places[:, :2]).clip(0, sides).astype(int)
        ends = np.ceil(places[:, :2] + places[:, 2:]).clip(0, sides).astype(int)
        corners = np.hstack([starts, ends])[(starts < ends).all(1)].tolist()
        return [plane[top:bottom, left:right] for left, top, right, bottom in corners]

    for plane, black in zip(canvas.planes, canvas.black, strict=True):
        for part in parts(plane):
            part[:] = black if cover == "solid" else _blurred(part)
    if canvas.alpha is not None:
        for part in list(filter(_is_drawing, parts(canvas.alpha))):
            part[:] = part.max() if cover == "solid" else _blurred(part)
    canvas.erase_hidden()


def _is_drawing(alpha: Samples) -> bool:
    """Whether it holds more than a cut-out's outline, as that of lettering or a sketch does.

    A row or column enters and leaves a cut-out once.
    """
    levels = alpha.astype(np.float32)
    changes = (abs(np.diff(levels, axis=axis)).sum(axis) for axis in (0, 1))
    return any((lines > 2.5 * np.ptp(levels)).mean() > _BUSY_LINES for lines in changes)


def _blurred(part: Samples) -> Samples:
    is_float = part.dtype.kind == "f"
    values = Image.fromarray((np.nan_to_num(part) if is_float else part).astype(np.float32))
    spots = values.resize((_SPOTS, _SPOTS), Image.Resampling.BOX)
    smooth = np.asarray(spots.resize(values.size, Image.Resampling.BICUBIC))
    smooth = smooth.clip(*spots.getextrema())
    return smooth if is_float else np.rint(smooth)


@contextmanager
def bridging(
    emit: Callable[[Frame, Boxes], None], reach: int
) -> Iterator[Callable[[Frame, ArrayLike], None]]:
    """Yield a function that takes each frame and its boxes, and passes them to `emit` later.

    A frame then also has boxes for the objects that it lacks and that frames within `reach` have.
    """
    earlier: deque[Boxes] = deque(maxlen=reach)
    waiting: deque[tuple[Frame, Boxes]] = deque()

    def release() -> None:
        frame, own = waiting.popleft()
        before = _lost(own, reversed(earlier))
        after = _lost(own, (boxes for _, boxes in islice(waiting, reach)))
        kept = [_grown(box, _DRIFT * gap) for gap, box in before + after]
        emit(frame, np.vstack([own, *kept, *_on_the_way(before, after)]))
        earlier.append(own)

    def add(frame: Frame, boxes: ArrayLike) -> None:
        waiting.append((frame, np.asarray(boxes, np.float64).reshape(-1, 4)))
        if len(waiting) > reach:
            release()

    yield add
    while waiting:
        release()


def _lost(own: Boxes, others: Iterable[Boxes]) -> _Lost:
    """Each object is followed from frame to frame, so that one that moves leaves no trail."""
    followed, lost = own.copy(), []
    for gap, boxes in enumerate(others, 1):
        distances, new = _distances(boxes, followed), []
        for box, row in zip(boxes, distances, strict=True):
            if row.min(initial=np.inf) <= _FASTEST:
                nearest = row.argmin()
                followed[nearest], distances[:, nearest] = box, np.inf
            else:
                new.append(box)
        followed = np.vstack([followed, *new])
        lost += [(gap, box) for box in new]
    return lost


def _on_the_way(before: _Lost, after: _Lost) -> Iterator[Boxes]:
    starts, ends = (np.reshape([box for _, box in lost], (-1, 4)) for lost in (before, after))
    pairs = zip(product(before, after), _distances(starts, ends).flat, strict=True)
    for ((since, start), (until, end)), distance in pairs:
        if distance <= _FASTEST * (since + until):
            yield (start * until + end * since) / (since + until)


def _distances(a: Boxes, b: Boxes) -> Boxes:
    """For each pair, the furthest that an edge moves, as a share of the smaller box's side."""
    moves = a[:, None] - b
    moves[:, :, 2:] += moves[:, :, :2]
    sides = np.minimum.outer(a[:, 2:].mean(1), b[:, 2:].mean(1))
    return np.asarray(abs(moves).max(2) / sides.clip(1))


def _grown(boxes: Boxes, share: float) -> Boxes:
    sides = boxes[..., 2:]
    return np.concatenate([boxes[..., :2] - share * sides, (1 + 2 * share) * sides], -1)
