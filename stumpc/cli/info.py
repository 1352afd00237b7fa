"""`stumpc info`: what a model file holds."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from stumpc.cli.display import print_lines, print_table
from stumpc.cli.options import ModelFile
from stumpc.formats.parsing import brief
from stumpc.model import (
    CellWindow,
    Column,
    Ensemble,
    Model,
    PixelPatch,
    ScanPolicy,
    SecondStage,
    Threshold,
    Trees,
    View,
    Window,
    rules,
)
from stumpc.model.model import TRAINED_ON
from stumpc.model.rules import All, Rule

_LONGEST_FACT = 800  # characters; enough for a trainer's advice, or some dozens of classes


def info(model: ModelFile) -> None:
    """Show a model's input, features and stages."""
    from stumpc.formats.models import read

    found = read(model)
    facts = ((brief(name), brief(fact, _LONGEST_FACT)) for name, fact in _facts(found))
    print_table(("Model", brief(found.name)), facts)
    if found.views:
        print_lines()
        views = (_view(found, view) for view in found.views)
        print_table(("View", "Box", "Sizes", "Angle", "Copies", "Own trees"), views)
    for stage in found.second_stages:
        print_lines()
        print_table(
            ("Second stage", "Crop", "Object", "Classifier", "Box regression"), _steps(stage)
        )
    if isinstance(found.rule, All):
        print_lines()
        print_table(
            ("Stage", "Rule", "Trees", "Nodes"),
            ((i, str(stage), *_size(stage)) for i, stage in enumerate(found.rule.rules, 1)),
        )


def _facts(model: Model) -> Iterator[tuple[str, object]]:
    yield from _input(model)
    if isinstance(model.input, CellWindow):
        yield from _channel_facts(model)
        return
    yield "Rule", model.rule
    yield from zip(("Trees", "Nodes"), _size(model.rule), strict=True)
    features = Counter(each.family for each in {test.feature for test in rules.tests(model.rule)})
    if isinstance(plain := rules.unshortened(model.rule), Ensemble):
        features[Column.family] = len(set(plain.columns.tolist()))
    yield "Features", ", ".join(f"{features[kind]:,} {kind}" for kind in sorted(features)) or "none"
    if model.head.labels:
        yield "Labels", ", ".join(map(str, model.head.labels))
    if not isinstance(model.head, Threshold):
        yield "Probabilities" if model.head.labels else "Values", f"{model.head.link} link"
    yield from _notes(model)


def _channel_facts(model: Model) -> Iterator[tuple[str, object]]:
    graphs = rules.graphs(model.rule) + [tree for view in model.views for tree in view.graphs]
    later = [trees for stage in model.second_stages for trees in stage.trees]
    nodes = sum(len(tree.nodes) for tree in graphs) + sum(t.thresholds.size for t in later)
    yield "Labels", ", ".join(model.classes)
    yield "Trees", f"{len(graphs) + sum(map(len, later)):,}"
    yield "Nodes", f"{nodes:,}"
    yield "Shared trees", _size(model.rule)[0]
    if model.second_stages:
        yield "First stage", f"{len(graphs):,} trees propose boxes"
    for stage in model.second_stages:
        crops = "stretched to each box" if stage.stretched else "turned to each object's angle"
        yield "Second stage", f"{sum(map(len, stage.trees)):,} trees on crops {crops}"
    if model.landmarks:
        yield "Landmarks", model.landmarks
    yield "Calibrated", "yes" if model.policy.calibration else "no"
    yield from _notes(model)


def _steps(stage: SecondStage) -> Iterator[tuple[object, ...]]:
    def described(trees: Trees | None) -> str:
        return f"{len(trees):,} trees of depth {trees.depth}" if trees else "-"

    for number, step in enumerate(stage.steps, 1):
        crop, size = f"{step.window.width}x{step.window.height}", "{:.0f}x{:.0f}".format(*step.size)
        classifier = described(step.classifier) + (", mirrored too" if step.mirrored else "")
        yield f"step {number}", crop, size, classifier, described(step.regression)
    if stage.shape_regression:
        yield "shape", crop, size, "-", described(stage.shape_regression)


def _threshold(policy: ScanPolicy) -> str:
    score = f"a score over {policy.min_neighbors}"
    if not policy.calibration:
        return score
    scores, chances = np.array(policy.calibration).T
    chance = np.interp(policy.min_neighbors, scores, chances)
    return f"confidence {chance:.2f} ({score})"


def _notes(model: Model) -> Iterator[tuple[str, object]]:
    for name, note in model.notes.items():
        yield name, f"{len(str(note).split()):,} images" if name == TRAINED_ON else note


def _view(model: Model, view: View) -> tuple[object, ...]:
    """Its sizes are the heights of the boxes that it finds by default."""
    *_, width, height = view.box
    least, most = height * view.min_scale, height * view.max_scale
    sizes = f"{least:.0f} and up" if math.isinf(most) else f"{least:.0f} to {most:.0f}"
    facts = f"{width:.0f}x{height:.0f}", sizes, f"{view.angle:g}", len(view.transforms)
    return brief(view.label or ", ".join(model.labels(view))), *facts, f"{len(view.graphs):,}"


def _input(model: Model) -> Iterator[tuple[str, object]]:
    source, policy = model.input, model.policy
    if isinstance(source, PixelPatch):
        yield "Input", f"{source.width}x{source.height} colour patch around each pixel"
    elif isinstance(source, CellWindow):
        kind = ("colour or grey" if source.takes_grey else "colour") if source.colour else "grey"
        yield "Input", f"{source.width}x{source.height} window, {kind}, in cells of {source.cell}"
        defaults = f"scale factor {policy.scale_factor:g}, {_threshold(policy)}"
        leans = any(view.angle for view in model.views)
        yield "Defaults", defaults + (f", {policy.max_angle} degrees each way" if leans else "")
    elif isinstance(source, Window):
        yield "Input", f"{source.width}x{source.height} window"
        grid = "OpenCV's windows" if source.opencv_scan else "every window"
        votes = "weighted votes" if policy.weighted_votes else "neighbours"
        yield "Scan", grid + ", two pixels apart" * policy.sparse
        if policy.coarse:
            yield (
                "Coarse pass",
                f"seeds pass {policy.coarse.stages} stages; {policy.coarse.votes} votes are needed",
            )
        yield "Defaults", f"scale factor {policy.scale_factor:g}, {policy.min_neighbors} {votes}"
    else:
        yield "Input", f"{source.count:,} {source.precision} columns"
        if source.names:
            yield "Columns", ", ".join(source.names)


def _size(rule: Rule) -> tuple[str, str]:
    """The number of boosted trees and of their nodes, leaving out what shortening added."""
    if isinstance(plain := rules.unshortened(rule), Ensemble):
        return f"{len(plain.outputs):,}", f"{len(plain.columns):,}"
    trees = list(rules.graphs(plain))
    return f"{len(trees):,}", f"{sum(len(tree.nodes) for tree in trees):,}"
