"""`stumpc info`: what a model file holds."""

import math
from collections import Counter
from collections.abc import Iterator

from stumpc.cli.display import print_lines, print_table
from stumpc.cli.options import ModelFile
from stumpc.formats.parsing import brief
from stumpc.model import (
    CellWindow,
    Column,
    Ensemble,
    Model,
    PixelPatch,
    Threshold,
    View,
    Window,
    rules,
)
from stumpc.model.model import TRAINED_ON
from stumpc.model.rules import All, Rule


def info(model: ModelFile) -> None:
    """Show a model's input, features and stages."""
    from stumpc.formats.models import read

    found = read(model)
    print_table(("Model", brief(found.name)), (tuple(map(brief, fact)) for fact in _facts(found)))
    if found.views:
        print_lines()
        print_table(("View", "Box", "Sizes", "Angle", "Copies", "Trees"), map(_view, found.views))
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
    yield "Shared trees", _size(model.rule)[0]
    yield "Trees", f"{len(graphs) + sum(map(len, later)):,}"
    yield "Nodes", f"{nodes:,}"
    yield "Labels", ", ".join(model.classes)
    for stage in model.second_stages:
        crops = ", ".join(f"{step.window.width}x{step.window.height}" for step in stage.steps)
        yield "Second stage", f"{'stretched' if stage.stretched else 'turned'} crops of {crops}"
    if model.second_stages:
        yield "Landmarks", model.landmarks
    yield "Calibrated", "yes" if model.policy.calibration else "no"
    yield from _notes(model)


def _notes(model: Model) -> Iterator[tuple[str, object]]:
    for name, note in model.notes.items():
        yield name, f"{len(str(note).split()):,} images" if name == TRAINED_ON else note


def _view(view: View) -> tuple[object, ...]:
    """Its sizes are the heights of the boxes that it finds by default."""
    *_, width, height = view.box
    least, most = height * view.min_scale, height * view.max_scale
    sizes = f"{least:.0f} and up" if math.isinf(most) else f"{least:.0f} to {most:.0f}"
    facts = f"{width:.0f}x{height:.0f}", sizes, f"{view.angle:g}", len(view.transforms)
    return brief(view.label), *facts, f"{len(view.graphs):,}"


def _input(model: Model) -> Iterator[tuple[str, object]]:
    source, policy = model.input, model.policy
    if isinstance(source, PixelPatch):
        yield "Input", f"{source.width}x{source.height} colour patch around each pixel"
    elif isinstance(source, CellWindow):
        kind = ("colour or grey" if source.takes_grey else "colour") if source.colour else "grey"
        yield "Input", f"{source.width}x{source.height} window, {kind}, in cells of {source.cell}"
        defaults = f"scale factor {policy.scale_factor:g}, {policy.min_neighbors} weighted votes"
        yield "Defaults", f"{defaults}, {policy.max_angle} degrees each way"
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
