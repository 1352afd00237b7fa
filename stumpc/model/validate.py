"""Checks that make an untrusted model safe to evaluate, lower and run."""

import math
from collections import Counter

import numpy as np

from stumpc.errors import Error
from stumpc.model.features import Column, Dct, Feature, Haar, Lbp
from stumpc.model.gate import MAX_DIMENSIONS, MAX_MODES, Gate
from stumpc.model.graphs import Graph, InSet, Test
from stumpc.model.model import Columns, Model, Window
from stumpc.model.rules import (
    NoisyOr,
    OpenEnd,
    Rule,
    Screen,
    Sum,
    SuperTree,
    graphs,
    parts,
    tests,
    walk,
)

MAX_WINDOW_SIDE = 1024
MAX_COLOUR_SIDE = 45  # so that a DCT total fits 32 bits
MAX_COLUMNS = 1_000_000
MAX_NODES = 4_000_000
MAX_NESTING = 16
MAX_CATEGORY = 65_535
MAX_SET_BITS = 500_000_000  # a set is built as a bit for each number up to its largest member
MAX_MAGNITUDE = 1e30  # of leaves and weights, so that no total overflows even a float32


def validate(model: Model) -> Model:
    """Return the model, or raise an `Error` that says what is wrong with it."""
    _check_input(model.input)
    _check_rule(model.rule, 1)
    for rule in walk(model.rule):
        if isinstance(rule, NoisyOr) and rule.gate:
            _check_gate(rule.gate, len(rule.views), model.input)
    every_graph = list(graphs(model.rule))
    nodes = sum(len(graph.nodes) for graph in every_graph)
    _require(nodes <= MAX_NODES, f"the model has {nodes:,} nodes; the limit is {MAX_NODES:,}")
    _check_sets(model.rule)
    features = set()
    for graph in every_graph:
        _check_edges(graph)
        for node in graph.nodes:
            _check_test(node.test)
            features.add(node.test.feature)
    for feature in features:
        _check_feature(feature, model.input)
    _require(
        0 < abs(model.output.link_scale) <= MAX_MAGNITUDE,
        f"the link scale is zero, NaN or beyond {MAX_MAGNITUDE:g}",
    )
    return model


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise Error(complaint)


def _check_input(source: Window | Columns) -> None:
    if isinstance(source, Columns):
        _require(1 <= source.count <= MAX_COLUMNS, f"a model takes 1 to {MAX_COLUMNS:,} columns")
        _require(
            len(source.names) in (0, source.count),
            f"{len(source.names)} names are given for {source.count} columns",
        )
        return
    if source.colour:
        _require(
            all(
                3 <= side <= MAX_COLOUR_SIDE and side % 2 for side in (source.width, source.height)
            ),
            f"the colour patch is {source.width}x{source.height}; "
            f"each side must be an odd number from 3 to {MAX_COLOUR_SIDE}",
        )
        _require(source.min_deviation is None, "a colour patch takes no minimum deviation")
    _require(
        all(3 <= side <= MAX_WINDOW_SIDE for side in (source.width, source.height)),
        f"the window is {source.width}x{source.height}; each side must be 3 to {MAX_WINDOW_SIDE}",
    )
    _require(
        source.min_deviation is None or 1 <= source.min_deviation <= 128,
        "the window's minimum deviation must be from 1 to 128",
    )
    _require(1 < source.scale_factor < math.inf, "the default scale factor must be above 1")
    _require(0 <= source.min_neighbors < 2**31, "the default neighbour count is out of range")


def _check_rule(rule: Rule, depth: int) -> None:
    _require(depth <= MAX_NESTING, f"rules are nested more than {MAX_NESTING} deep")
    _require(isinstance(rule, Sum) or bool(parts(rule)), "a cascade or group of rules is empty")
    for part in parts(rule):
        _check_rule(part, depth + 1)
    match rule:
        case Sum():
            _check_values(rule.terms, rule.bias, rule.threshold)
            _check_bounds(rule.floors, rule, "floor")
        case NoisyOr():
            _check_values((), rule.threshold)
        case Screen():
            _check_bounds(rule.ceilings, rule.trace, "ceiling")
        case SuperTree():
            _require(not rule.original.floors, "a super tree cannot stand for a soft cascade")
            ends = [end for end in rule.tree.leaves if isinstance(end, OpenEnd)]
            _check_values(rule.tail, *(end.total for end in ends))
            _require(
                all(0 <= index < len(rule.tail) for end in ends for index in end.settled),
                "an open end of a super tree names a term that its tail does not have",
            )


def _check_gate(gate: Gate, views: int, source: Window | Columns) -> None:
    size = len(gate.axes)
    _require(not (isinstance(source, Window) and source.colour), "a colour model takes no gate")
    inputs = source.count if isinstance(source, Columns) else source.width * source.height
    _require(1 <= size <= MAX_DIMENSIONS, f"a gate needs 1 to {MAX_DIMENSIONS} axes")
    _require(
        len(gate.modes) == views <= MAX_MODES,
        f"a gate needs one mode for each view, and at most {MAX_MODES}",
    )
    sides = (side for _, centre, whitener in gate.modes for side in (centre, whitener, *whitener))
    _require(
        all(len(axis) == inputs for axis in gate.axes) and all(len(side) == size for side in sides),
        f"a gate needs {inputs:,} numbers in each axis, and {size} dimensions in each mode",
    )
    _require(
        all(abs(number) <= MAX_MAGNITUDE for number in gate.numbers()),
        f"a number of a gate is NaN or beyond {MAX_MAGNITUDE:g}",
    )


def _check_values(terms: tuple[Graph[float], ...], *others: float) -> None:
    values = (*others, *(leaf for term in terms for leaf in term.leaves))
    _require(
        all(abs(value) <= MAX_MAGNITUDE for value in values),
        f"a leaf value, bias or stage threshold is NaN or beyond {MAX_MAGNITUDE:g}",
    )


def _check_bounds(bounds: tuple[float, ...], rule: Sum, kind: str) -> None:
    _require(len(bounds) in (0, len(rule.terms)), f"a sum needs one {kind} for each term, or none")
    _require(not any(map(math.isnan, bounds)), f"a {kind} of a sum is NaN")


def _check_edges(graph: Graph[object]) -> None:
    _require(bool(graph.leaves), "a tree has no leaves")
    for index, node in enumerate(graph.nodes):
        for child in (node.yes, node.no):
            if not (index < child < len(graph.nodes) or 0 <= ~child < len(graph.leaves)):
                raise Error(f"node {index} of a tree has a child index out of range")


def _check_sets(rule: Rule) -> None:
    """Each leaf of a super tree counts as a set of its tail's terms."""
    trees = (inner for inner in walk(rule) if isinstance(inner, SuperTree))
    bits = sum(len(tree.tree.leaves) * len(tree.tail) for tree in trees)
    uses = Counter(
        (test.members, 255 if isinstance(test.feature, Lbp) else MAX_CATEGORY)
        for test in tests(rule)
        if isinstance(test, InSet) and test.members
    )
    for (members, top), count in uses.items():
        largest = max(members)
        _require(
            min(members) >= 0 and largest <= top, f"the members of a set must be from 0 to {top:,}"
        )
        bits += count * (largest + 1)
    _require(
        bits <= MAX_SET_BITS, f"the model's sets need {bits:,} bits; the limit is {MAX_SET_BITS:,}"
    )


def _check_test(test: Test) -> None:
    if isinstance(test, InSet):
        _require(
            not isinstance(test.feature, Haar | Dct),
            "a Haar or DCT feature takes a threshold, not a set",
        )
    else:
        _require(not isinstance(test.feature, Lbp), "an LBP feature takes a set, not a threshold")
        _require(not math.isnan(test.threshold), "a threshold is NaN")


def _check_feature(feature: Feature, source: Window | Columns) -> None:
    if isinstance(feature, Column):
        _require(
            isinstance(source, Columns) and 0 <= feature.index < source.count,
            f"column index {feature.index} is out of range for the model's input",
        )
        return
    if not isinstance(source, Window):
        raise Error("a model of table columns has an image feature")
    _require(
        isinstance(feature, Dct) == source.colour,
        "DCT features need a colour patch, and Haar and LBP features a grey window",
    )
    if isinstance(feature, Dct):
        _require(
            0 <= feature.channel < 3
            and 0 <= feature.u < source.width
            and 0 <= feature.v < source.height,
            f"a DCT feature's channel or frequency is out of range: {feature}",
        )
        return
    if isinstance(feature, Haar):
        _require(source.min_deviation is not None, "Haar features need a minimum deviation")
        _require(1 <= len(feature.rects) <= 3, "a Haar feature needs one to three rectangles")
        rects, tilted = feature.rects, feature.tilted
    else:
        rects, tilted = (feature.cell(0, 0), feature.cell(2, 2)), False
    heaviest = float(np.finfo(np.float32).max) / (1024 * source.width * source.height)
    for rect in rects:
        _require(abs(rect.weight) <= heaviest, "a rectangle's weight is NaN or too large")
        inside = min(rect.width, rect.height) >= 0 and all(
            0 <= x <= source.width and 0 <= y <= source.height for x, y in rect.corners(tilted)
        )
        if not inside:
            raise Error(
                f"a feature lies outside the {source.width}x{source.height} window: "
                f"{'tilted ' * tilted}rectangle {rect.x} {rect.y} {rect.width} {rect.height}"
            )
