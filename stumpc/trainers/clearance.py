"""Which windows lie far enough from the annotated boxes to be negatives."""

import numpy as np

from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.jit import kernel

_IN_IGNORED = 0.2  # the most of a window that may lie in an ignored box


def clear_of(windows: Array, boxes: Array, ignored: Array, near: float) -> Array:
    """True for each that overlaps no box by over `near`, and hardly reaches into an ignored one."""
    marked = np.concatenate([boxes, ignored]).astype(np.float64)
    order = np.argsort(marked[:, 1])
    tops, reached = marked[order, 1], np.maximum.accumulate(marked[order, 1] + marked[order, 3])
    # Only the boxes in a window's rows are tried, so the time does not grow with windows x boxes.
    firsts = np.searchsorted(reached, windows[:, 1])
    ends = np.searchsorted(tops, windows[:, 1] + windows[:, 3])
    is_ignored = order >= len(boxes)
    return _clear(
        np.ascontiguousarray(windows, float), firsts, ends, marked[order], is_ignored, near
    )


@kernel
def _clear(
    windows: Array, firsts: Array, ends: Array, boxes: Array, is_ignored: Array, near: float
) -> Array:
    clear = np.empty(len(windows), np.bool_)
    for i in range(len(windows)):
        x, y, width, height = windows[i, 0], windows[i, 1], windows[i, 2], windows[i, 3]
        clear[i], area = True, width * height
        for k in range(firsts[i], ends[i]):
            across = min(x + width, boxes[k, 0] + boxes[k, 2]) - max(x, boxes[k, 0])
            if across > 0:
                shared = across * (min(y + height, boxes[k, 1] + boxes[k, 3]) - max(y, boxes[k, 1]))
                joint = area + boxes[k, 2] * boxes[k, 3] - shared
                if shared > near * joint or (is_ignored[k] and shared > _IN_IGNORED * area):
                    clear[i] = False
                    break
    return clear
