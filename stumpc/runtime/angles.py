"""Objects at any angle: the image is turned to each heading that is needed, and scanned there."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.model import CellWindow
from stumpc.runtime.description import Description
from stumpc.runtime.findings import Detections, settled
from stumpc.runtime.library import Library, ffi
from stumpc.runtime.scan import Scan, check_sides, is_number, pixel_source

_MOST_CANVASES = 60
_LARGEST_CANVAS = 500_000_000


def detect_at_angles(
    library: Library,
    description: Description,
    pixels: NDArray[np.uint8],
    max_angle: float,
    min_neighbors: int,
    scan: Callable[[NDArray[np.uint8], tuple[int, int]], Scan],
) -> Detections:
    """`scan` takes a canvas's pixels, and its heading with the whole degrees that are asked for."""
    if not (is_number(max_angle) and 0 <= max_angle <= 180):
        raise Error(f"the largest angle must be from 0 to 180 degrees, not {max_angle!r}")
    if not description.turns:
        raise Error("this library is from a stumpc that had no max_angle; compile the model again")
    check_sides(pixels)
    calls, window, most = library.calls.poses, description.input, math.ceil(max_angle)
    size = pixels.shape[1], pixels.shape[0]
    in_colour = isinstance(window, CellWindow) and window.colour and pixels.ndim == 3
    canvases = np.empty((_MOST_CANVASES, 5), np.int32)
    angles = description.policy.max_angle, most, description.makes_quarter_turns
    count = calls.list_canvases(*angles, *size, ffi.from_buffer("int32_t[]", canvases))
    upright, *others = canvases[: count if pixels.size else 1].tolist()
    if any(width * height > _LARGEST_CANVAS for _, width, height, *_ in others):
        raise Error(
            f"a turned copy of this {size[0]}x{size[1]} image would have over {_LARGEST_CANVAS:,} "
            "pixels; cut it into squarer parts, or leave out the angle"
        )

    def painted(canvas: list[int], source: NDArray[np.uint8]) -> NDArray[np.uint8]:
        _, width, height, *_ = canvas
        copy = np.empty((height, width, 3) if in_colour else (height, width), np.uint8)
        calls.paint_canvas(canvas, pixel_source(source), in_colour, ffi.from_buffer(copy))
        return copy

    if others and pixels.ndim == 3 and not in_colour:
        pixels = painted(upright, pixels)  # made grey only once
    found = [scan(pixels, (0, most)).findings(min_neighbors)]
    for canvas in others:
        heading, turned = canvas[0], painted(canvas, pixels)
        found.append(more := scan(turned, (heading, most)).findings(min_neighbors))
        calls.leave_canvas(canvas, ffi.from_buffer(more), len(more))
    thin = min_neighbors > 0 and (count > 1 or description.least_votes is not None)
    return settled(library, description, np.concatenate(found, dtype=found[0].dtype), size, thin)
