"""Version 2 had one second stage, its "inspection", whose trees were graphs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stumpc.errors import require
from stumpc.formats.native.reader import Reader
from stumpc.model import (
    Cell,
    CellPair,
    CellWindow,
    Graph,
    Less,
    Model,
    SecondStage,
    Step,
    Sum,
    Suppression,
    Trees,
    View,
)
from stumpc.model.graphs import depth
from stumpc.model.limits import MAX_CROP_TREE_DEPTH, MAX_CROP_TREES, MAX_LANDMARKS
from stumpc.model.trees import NO_CELL
from stumpc.model.validate import check_graphs

Document = dict[str, Any]

_SCORE_ONE = 256
_FURTHEST_TOTAL = 2**30


@dataclass(frozen=True)
class Look:
    verifier: Sum | None
    carry: float
    alignment: tuple[Graph[tuple[int, int, int, int]], ...]
    mirrored: bool


@dataclass(frozen=True)
class Inspection:
    window: CellWindow
    size: float
    shape: tuple[float, ...]
    least_votes: int
    looks: tuple[Look, ...]
    outline: tuple[Graph[tuple[int, ...]], ...]
    weight: float
    bias: float
    grouping: Suppression | None


def inspecting(model: Model, stored: Document, reader: Reader) -> Model:
    """The model with a stored inspection as its second stage."""
    old: Inspection = reader.record(Inspection, {k: v for k, v in stored.items() if k != "type"})
    old.window.check()
    _check_size(old)
    bare = Step(old.window, (old.size, old.size))
    steps = tuple(_step(look, bare) for look in old.looks) or (bare,)
    # Even without trees, the shape lay in the last crop and not at its corrected pose.
    outline = old.outline or (Graph((), ((0,) * len(old.shape),)),)
    stage = SecondStage(steps, old.shape, (), False, _trees(outline, bare), old.weight, old.bias)
    require(isinstance(window := model.input, CellWindow), "an inspection needs a window of cells")
    assert isinstance(window, CellWindow)
    views = model.views or (View(model.label, (0, 0, window.width, window.height)),)
    return replace(
        model,
        policy=replace(model.policy, grouping=old.grouping, proposal_votes=old.least_votes),
        views=tuple(replace(view, second_stage=0) for view in views),
        second_stages=(stage,),
    )


def downgraded(new: Document) -> Document:
    """For a detector's fingerprint in the resume files of that time; nothing is stored so."""
    old = {"inspection" if key == "second_stages" else key: value for key, value in new.items()}
    old["policy"] = _without(new["policy"], "grouping", "proposal_votes")
    old["views"] = [_without(view, "second_stage") for view in new["views"]]
    return old | {"version": 2, "inspection": None}


def _without(fields: Document, *keys: str) -> Document:
    return {key: value for key, value in fields.items() if key not in keys}


def _check_size(old: Inspection) -> None:
    """Before the trees are made full, which may take 64 times the room."""
    sums = (look.verifier.terms for look in old.looks if look.verifier)
    count = sum(map(len, [*sums, *(look.alignment for look in old.looks), old.outline]))
    require(count <= MAX_CROP_TREES, f"an inspection has over {MAX_CROP_TREES:,} trees")
    require(
        len(old.shape) <= 4 + 2 * MAX_LANDMARKS
        and all(len(leaf) == len(old.shape) for term in old.outline for leaf in term.leaves),
        f"an inspection's shape and outline must agree, on up to {MAX_LANDMARKS} landmarks",
    )


def _step(look: Look, bare: Step) -> Step:
    step = replace(bare, regression=_trees(look.alignment, bare))
    if not (rule := look.verifier):
        return step
    rule.check(bare.window)
    unit = math.gcd(*(round(_SCORE_ONE * leaf) for term in rule.terms for leaf in term.leaves)) or 1
    unit = unit if unit <= 64 else math.gcd(unit, 64)

    def least_total(bar: float) -> int:
        total = np.ceil(_SCORE_ONE * (bar - rule.bias) / unit)
        return int(np.clip(total, -_FURTHEST_TOTAL, _FURTHEST_TOTAL))

    floors = dict(enumerate(rule.floors, 1))
    floors[len(rule.terms)] = max(floors.get(len(rule.terms), -math.inf), rule.threshold)
    return replace(
        step,
        classifier=_trees(rule.terms, bare, _SCORE_ONE / unit),
        unit=unit,
        biases=(rule.bias - rule.threshold,),
        carry=look.carry,
        exits=tuple((n, least_total(bar)) for n, bar in floors.items() if n and bar > -math.inf),
        mirrored=look.mirrored,
    )


def _trees(graphs: Sequence[Graph[Any]], step: Step, scale: float = 1) -> Trees | None:
    """A leaf above the lowest level becomes a test of nothing, with that leaf on both sides."""
    if not graphs:
        return None
    check_graphs(graphs, step.window)
    levels = max(1, *map(depth, graphs))
    require(levels <= MAX_CROP_TREE_DEPTH, "a tree of an inspection is too deep")
    tests, leaves = [], []
    for graph in graphs:
        reached = [0 if graph.nodes else ~0]
        for _ in range(levels):
            nodes = [graph.nodes[at] if at >= 0 else (None, at, at) for at in reached]
            tests += [_test(test, step.window) for test, _, _ in nodes]
            reached = [yes for _, yes, _ in nodes] + [no for _, _, no in nodes]
        leaves += [graph.leaves[~at] for at in reached]
    table = np.array(tests, np.int32).reshape(len(graphs), -1, 3)
    values = scale * np.array(leaves, float).reshape(len(graphs), 2**levels, -1)
    require((abs(values) <= 127).all(), "a leaf of an inspection does not fit a byte")
    return Trees(table[..., :2], table[..., 2].astype(np.int8), np.rint(values).astype(np.int8))


def _test(test: object, window: CellWindow) -> tuple[int, int, int]:
    if not (isinstance(test, Less) and isinstance(test.feature, Cell | CellPair)):
        return NO_CELL, NO_CELL, 0
    rows, columns = window.rows, window.columns
    taps = [(channel * rows + y) * columns + x for channel, x, y in test.feature.taps]
    first, second, *_ = *taps, NO_CELL
    return first, second, math.ceil(max(-127, min(test.threshold, 128))) - 1
