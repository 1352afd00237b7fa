"""A Haar feature as weighted corners of an integral image."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from stumpc.model import Haar, Rect

_LARGEST_MAPPED = 1024  # pixels in a rectangle


def area(rect: Rect, tilted: bool) -> int:
    return rect.width * rect.height * (2 if tilted else 1)


def magnitude(feature: Haar) -> float:
    """More than any partial sum on the way to the feature's value."""
    return 255 * sum(abs(rect.weight) * area(rect, feature.tilted) for rect in feature.rects)


def is_whole(feature: Haar) -> bool:
    """Does float32 arithmetic give the same value as integer arithmetic?"""
    return magnitude(feature) < 2**24 and all(
        rect.weight == int(rect.weight) and abs(rect.weight) < 2**15 for rect in feature.rects
    )


def merged_corners(feature: Haar) -> dict[tuple[int, int], int]:
    """The weight of each corner (x, y) of a whole feature, with shared corners merged."""
    weights: dict[tuple[int, int], int] = defaultdict(int)
    for rect in feature.rects:
        for corner, sign in zip(rect.corners(feature.tilted), (1, -1, -1, 1), strict=True):
            weights[corner] += sign * int(rect.weight)
    return {corner: weight for corner, weight in weights.items() if weight}


def reach(feature: Haar) -> float:
    """At least the largest size that the weighted sum of pixels can have."""
    rects, tilted = feature.rects, feature.tilted
    if max(area(rect, tilted) for rect in rects) > _LARGEST_MAPPED:
        return 255 * max(
            sum(max(sign * rect.weight, 0) * area(rect, tilted) for rect in rects)
            for sign in (1, -1)
        )
    left = min(rect.x - tilted * rect.height for rect in rects)
    top = min(rect.y for rect in rects)
    return _mapped_reach(tuple(Rect(r.x - left, r.y - top, *r[2:]) for r in rects), tilted)


@lru_cache(maxsize=1 << 14)
def _mapped_reach(rects: tuple[Rect, ...], tilted: bool) -> float:
    width, height = np.max([rect.corners(tilted) for rect in rects], axis=(0, 1))
    weights = np.zeros((height, width))
    for x, y, across, down, weight in rects:
        if tilted:
            rows, columns = np.ogrid[-y : height - y, 1 - x : width + 1 - x]
            right, left = rows + columns, rows - columns
            weights += weight * (
                (right >= 0) & (right < 2 * across) & (left >= 0) & (left < 2 * down)
            )
        else:
            weights[y : y + down, x : x + across] += weight
    return 255 * float(np.abs(weights).sum() + abs(weights.sum())) / 2
