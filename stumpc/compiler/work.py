"""The part of a detector's work that depends on what the frames show."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.compiler.pipeline import interpret
from stumpc.model import Model, Step, Window
from stumpc.model.graphs import depth
from stumpc.model.rules import first_stage, graphs
from stumpc.model.transforms import Transform
from stumpc.runtime.cell_scan import CellScan

_SAMPLED_WINDOWS, _SAMPLED_CROPS = 20_000, 64  # in all the frames together


class StepWork(NamedTuple):
    proposals: float  # that enter the step, in a frame
    trees: float  # of its classifier, that a proposal meets before it exits
    kept: float  # proposals in a frame that reach its box regression


class Work(NamedTuple):
    """Means over frames. How many windows there are follows from the model and the frame's size."""

    tests: float  # that the first stage makes on a window; a tree of depth 3 makes three
    hits: float  # windows that it accepts in a frame
    steps: tuple[StepWork, ...] = ()  # of the first second stage, which stands for any others


def typical_work(model: Model, windows: float) -> Work:
    """For a frame of so many windows, if there are no photos to measure on."""
    is_haar = isinstance(model.input, Window)
    depths = sum(map(depth, graphs(model.rule)))
    own = sum(sum(map(depth, view.graphs)) * len(view.transforms) for view in model.views)
    tests = min(depths + own, 1.2 * math.sqrt(depths + own) if is_haar else 40 + 0.02 * own)
    hits = windows * (1e-4 if is_haar else 0.015)
    steps, proposals = [], hits / 3
    for step in model.second_stages[0].steps if model.second_stages else ():
        trees = len(step.classifier or ()) * (0.5 if step.exits else 1)
        steps.append(StepWork(proposals, trees, proposals / 2))
        proposals /= 2
    return Work(tests, hits, tuple(steps))


def measured_work(model: Model, frames: Sequence[NDArray[np.uint8]]) -> Work:
    """The frames are grey or RGB, and of the camera's size."""
    detector, rng = interpret(model), np.random.default_rng(0)
    paths, hits = [], []
    for frame in frames:
        scan = detector.scan(frame)
        hits.append(len(scan.hits))
        if scan.windows:
            windows = scan.sample(1 + _SAMPLED_WINDOWS // len(frames), rng)
            paths.append(detector.path_lengths(scan.patches(windows)))
    tests = _mean_tests(model, np.concatenate(paths)) if paths else 0.0
    count = len(model.second_stages[0].steps) if model.second_stages else 0
    steps = tuple(_step_work(model, index, frames) for index in range(count))
    return Work(tests, float(np.mean(hits)), steps)


def _mean_tests(model: Model, paths: NDArray[np.int64]) -> float:
    """OpenCV's scan skips the window after each one that its first stage rejects."""
    if not (isinstance(model.input, Window) and model.input.opencv_scan):
        return float(paths.mean())
    first = sum(map(depth, graphs(first_stage(model.rule))))
    return float(paths.mean() / (1 + np.mean((paths > 0) & (paths <= first))))


def _step_work(model: Model, index: int, frames: Sequence[NDArray[np.uint8]]) -> StepWork:
    """Runs the model as far as this step twice: without its trees, and with them."""
    stage = model.second_stages[0]
    step = replace(stage.steps[index], regression=None, suppression=None)
    cut_short = (
        replace(stage, steps=(*stage.steps[:index], last), shape_regression=None)
        for last in (replace(step, classifier=None, exits=(), floor=-math.inf), step)
    )
    before, after = (
        interpret(replace(model, second_stages=(each, *model.second_stages[1:])))
        for each in cut_short
    )
    entered, kept, trees = 0, 0, []
    for frame in frames:
        scan, through = before.scan(frame), after.scan(frame)
        assert isinstance(scan, CellScan) and isinstance(through, CellScan)
        proposals = scan.proposals()
        entering = scan.refined(proposals)
        entered += len(entering)
        kept += len(through.refined(proposals))
        sampled = entering[:: 1 + len(entering) * len(frames) // _SAMPLED_CROPS]
        trees += [_trees_met(step, crop) for crop in scan.crops(sampled)]
    return StepWork(entered / len(frames), sum(trees) / max(len(trees), 1), kept / len(frames))


def _trees_met(step: Step, crop: NDArray[np.uint8]) -> int:
    if step.classifier is None or not step.exits:
        return len(step.classifier or ())
    totals = step.classifier.values(crop).cumsum(0)
    if step.mirrored:
        totals += step.classifier.values(Transform(mirrored=True).cells(crop)).cumsum(0)
    exits = (trees for trees, least in step.exits if totals[trees - 1].max() < least)
    return next(exits, len(step.classifier))
