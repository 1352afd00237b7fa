"""Pixels of any depth as eight bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Sensors fill only the low bits of a file's 16 or 32, and the file seldom says how many.
_DEPTHS = (8, 10, 12, 14, 16, 20, 24, 31, 32)
_BRIGHTEST_HIGHLIGHT = 16  # in floats whose white is 1
_PIXELS_AT_ONCE = 1 << 19


def eight_bits(values: NDArray[Any]) -> NDArray[np.uint8]:
    """The high bits of the least depth that holds the values. Signed ones start at their least."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0)
        if values.max(initial=0) < _BRIGHTEST_HIGHLIGHT:
            return np.asarray(np.rint(values.clip(0, 1) * 255), np.uint8)
        values = np.rint(values.clip(0, 2.0**32 - 256)).astype(np.uint32)
    if (least := int(values.min(initial=0))) < 0:
        values = values.astype(np.int64) - least
    depth = next(bits for bits in _DEPTHS if int(values.max(initial=0)) >> bits == 0)
    return np.asarray(values >> (depth - 8), np.uint8)


def strips(height: int, width: int) -> list[slice]:
    """Rows to convert at a time, so that a large image needs little beyond its result."""
    step = max(1, _PIXELS_AT_ONCE // max(1, width))
    return [slice(top, min(top + step, height)) for top in range(0, height, step)]
