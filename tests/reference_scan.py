"""The scan, written the slow and obvious way on the reference evaluator and OpenCV's resize."""

import cv2
import numpy as np

from stumpc.model import Model, reference
from stumpc.model.rules import first_stage


def reference_hits(model, image, scale_factor):
    """Rows of (level, row, column), and their scores."""
    window, places, scores = model.input, [], []
    factor, stripes, level = 1.0, None, 0
    while all(round(a * factor) <= b for a, b in zip(window.shape, image.shape, strict=True)):
        scale = np.float32(factor)
        height, width = (round(float(np.float32(side) / scale)) for side in image.shape)
        if model.policy.sparse:
            resized = _smoothly_resized(image, width, height)
        else:
            resized = cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR_EXACT)
        step = 2 if model.policy.sparse or scale < 2 else 1
        grid = np.lib.stride_tricks.sliding_window_view(resized, window.shape)
        if window.opencv_scan:
            stripes = stripes or -(-grid.shape[1] // 32)
            grid = grid[: stripes * step * max(1, -(-(len(grid) // step) // stripes))]
        found, score = _decide(model, grid[::step, ::step])
        places += [(level, step * y, step * x) for y, x in zip(*np.nonzero(found), strict=True)]
        scores += list(score[found])
        factor, level = factor * scale_factor, level + 1
    return places, scores


def _smoothly_resized(image, width, height):
    total = image.astype(np.int64)
    for resized in (height, width):
        source, half = len(total), len(total) // resized // 2
        fine = np.rint(256 * (1 / (resized / source) * (np.arange(resized) + 0.5) - 0.5)).astype(
            int
        )
        lower, share = fine // 256 - half // 2, 128 if half else fine % 256
        upper = np.minimum(lower + (half | 1), source - 1)
        total = total[lower].T * (256 - share) + total[upper].T * share
    return ((total + 32768) >> 16).astype(np.uint8)


def _decide(model, grid):
    patches, sides = grid.reshape(-1, *grid.shape[2:]), grid.shape[:2]
    outcome = reference.evaluate(model, patches)
    seen = np.ones(sides, bool)
    if model.input.opencv_scan:
        first = reference.evaluate(Model(model.input, first_stage(model.rule)), patches)
        skips = (~first.accepted & (first.score != reference.FLAT_SCORE)).reshape(sides)
        for x in range(1, sides[1]):
            seen[:, x] = ~(seen[:, x - 1] & skips[:, x - 1])
    return outcome.accepted.reshape(sides) & seen, outcome.score.reshape(sides)
