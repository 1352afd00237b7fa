"""The rows of `templates/cells/tables.h` that say what to look for. Their trees go to a forest."""

import math
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from stumpc.compiler.lowering.cells.forest import SCORE_ONE, Forest
from stumpc.compiler.lowering.table import Table, records
from stumpc.model import CellWindow, Graph, Inspection, Model, Sum, View, rules
from stumpc.model.graphs import depth
from stumpc.model.octaves import ONE
from stumpc.model.refiners import BOX_UNIT

_DEGREE = 64
_LARGEST_SCALE = 1 << 22  # no frame holds a box of this scale
_DEEPEST_IN_BATCHES = 5
_LONG_GATE = 32  # shared trees after which few enough windows are left to pack them all


class Parts(NamedTuple):
    """A view's places in the forest."""

    rule: int
    tail: int
    regression: int
    is_exact: bool


class Views:
    """Rules that are written out `as_code` leave the forest nothing to filter."""

    def __init__(self, model: Model, forest: Forest, as_code: bool, batches: bool) -> None:
        self._model, views = model, model.plain_views
        _, first_is_exact = forest.add_rule(Sum(()) if as_code else model.rule)
        self.parts: list[Parts] = []
        for view in views:
            rule, is_exact = forest.add_rule(view.rule) if view.rule and not as_code else (0, True)
            regression = forest.add_regression([t for each in view.refiners for t in each.terms])
            self.parts.append(
                Parts(rule, 0, regression, is_exact and first_is_exact and not as_code)
            )
        self._shares_batches = (
            batches
            and len(rules.graphs(model.rule)) >= _LONG_GATE
            and all(
                own.rule and own.is_exact and forest.suits_batches(own.rule) for own in self.parts
            )
        )
        for index, own in enumerate(self.parts):
            if self._shares_batches:
                self.parts[index] = own._replace(rule=0, tail=own.rule)
            elif batches and own.is_exact and (own.rule or len(views) == 1):
                self.parts[index] = own._replace(tail=forest.split_tail(own.rule))

    def tables(self, window: CellWindow, tap_counts: tuple[int, int]) -> list[Table]:
        model, policy = self._model, self._model.policy
        grouping = (model.inspection and model.inspection.grouping) or policy.suppression
        *limits, merge, pooled = (round(SCORE_ONE * share) for share in astuple(grouping))
        detector = (
            *(window.cell // 2, window.colour, window.stretches_tones),
            *(window.columns, window.rows),
            *(len(self.parts), model.whole_rule is not model.rule, self._shares_batches),
            *(round(SCORE_ONE * policy.overhang), policy.max_angle, *tap_counts),
            *(limits, merge, pooled),
        )
        shared_cells = _cells_read(rules.graphs(model.rule))
        views = [
            (*self._facts(view, shared_cells), *parts)
            for view, parts in zip(model.plain_views, self.parts, strict=True)
        ]
        detector_fields = *["i4"] * 12, ("i4", 3), "i4", "i4"
        view_fields = "i8", "i8", *["i4"] * 11, ("i4", 2), *["i4"] * 4
        return [
            Table("detector", "detector_row", records([detector], *detector_fields)),
            Table("views", "view_row", records(views, *view_fields)),
        ]

    def _facts(self, view: View, shared_cells: set[tuple[int, int]]) -> tuple[object, ...]:
        columns, rows = zip(*shared_cells | _cells_read(view.graphs) or [(0, 0)], strict=True)
        return (
            *_pitches(view),
            *(round(BOX_UNIT * length) for length in view.box),
            *(min(columns), min(rows), max(columns) + 1, max(rows) + 1),
            self._model.classes.index(str(view.label)),
            round(SCORE_ONE * view.weight),
            round(_DEGREE * view.angle),
            [round(ONE * turn(math.radians(view.angle))) for turn in (math.cos, math.sin)],
        )


def inspection_tables(inspection: Inspection | None, forest: Forest) -> list[Table]:
    row, looks, shape = (0,) * 8, [], []
    if inspection:
        for look in inspection.looks:
            mirrored = inspection.window if look.mirrored else None
            verifier = forest.add_verifier(look.verifier, mirrored) if look.verifier else 0
            carry = round(SCORE_ONE * look.carry)
            deepest = max(map(depth, look.verifier.terms if look.verifier else ()), default=0)
            alignment = forest.add_regression(look.alignment)
            looks.append((verifier, alignment, carry, deepest <= _DEEPEST_IN_BATCHES))
        shape = [round(BOX_UNIT * length) for length in inspection.shape]
        row = (
            *(inspection.window.columns, inspection.window.rows, round(BOX_UNIT * inspection.size)),
            *(inspection.least_votes, len(looks), forest.add_regression(inspection.outline)),
            *(round(SCORE_ONE * inspection.weight), round(SCORE_ONE * inspection.bias)),
        )
    return [
        Table("inspection", "inspection_row", records([row], *["i4"] * 8)),
        Table("looks", "look_row", records(looks, *["i4"] * 4)),
        Table("shape", "int32_t", np.array(shape, "i4")),
    ]


def _pitches(view: View) -> tuple[int, int]:
    """A little wider than its scales, so that a level's own scale takes in that level."""
    least, most = (ONE * min(scale, _LARGEST_SCALE) for scale in (view.min_scale, view.max_scale))
    return math.floor(least * 0.9995), math.ceil(most * 1.0005)


def _cells_read(graphs: list[Graph[object]]) -> set[tuple[int, int]]:
    features = (node.test.feature for graph in graphs for node in graph.nodes)
    return {(x, y) for feature in features for _, x, y in getattr(feature, "taps", ())}
