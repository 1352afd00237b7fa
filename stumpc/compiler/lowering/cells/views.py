"""The rows of `templates/cells/tables.h` that say what to look for. Their trees go to a forest."""

import math
from typing import NamedTuple

from stumpc.compiler.lowering.cells.forest import SCORE_ONE, Forest
from stumpc.compiler.lowering.cells.second_stage import SUPPRESSION_ROW, suppression_row
from stumpc.compiler.lowering.table import Table, records
from stumpc.model import CellWindow, Graph, Model, Sum, View, rules
from stumpc.model.octaves import ONE
from stumpc.model.refiners import BOX_UNIT

_DEGREE = 64
_LARGEST_SCALE = 1 << 22  # no frame holds a box of this scale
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
        steps = [step for stage in model.second_stages for step in stage.steps]
        detector = (
            *(window.cell // 2, window.colour, window.stretches_tones),
            *(window.columns, window.rows),
            *(len(self.parts), model.whole_rule is not model.rule, self._shares_batches),
            *(round(SCORE_ONE * policy.overhang), policy.max_angle, *tap_counts),
            *(model.makes_quarter_turns, len(model.second_stages), policy.proposal_votes),
            any(step.suppression for step in steps),
            suppression_row(policy.grouping or policy.suppression),
        )
        shared_cells = _cells_read(rules.graphs(model.rule))
        views = [
            (*self._facts(view, shared_cells), *parts)
            for view, parts in zip(model.plain_views, self.parts, strict=True)
        ]
        detector_fields = *["i4"] * 16, SUPPRESSION_ROW
        view_fields = "i8", "i8", *["i4"] * 12, ("i4", 2), *["i4"] * 4
        return [
            Table("detector", "detector_row", records([detector], *detector_fields)),
            Table("views", "view_row", records(views, *view_fields)),
        ]

    def _label(self, view: View) -> int:
        """Proposals that have no class yet are grouped only with those of their second stage."""
        names, stage = self._model.classes, view.second_stage
        if stage is not None and self._model.second_stages[stage].classes:
            return len(names) + stage
        return names.index(str(view.label))

    def _facts(self, view: View, shared_cells: set[tuple[int, int]]) -> tuple[object, ...]:
        columns, rows = zip(*shared_cells | _cells_read(view.graphs) or [(0, 0)], strict=True)
        return (
            *_pitches(view),
            *(round(BOX_UNIT * length) for length in view.box),
            *(min(columns), min(rows), max(columns) + 1, max(rows) + 1),
            self._label(view),
            round(SCORE_ONE * view.weight),
            -1 if view.second_stage is None else view.second_stage,
            round(_DEGREE * view.angle),
            [round(ONE * turn(math.radians(view.angle))) for turn in (math.cos, math.sin)],
        )


def _pitches(view: View) -> tuple[int, int]:
    """A little wider than its scales, so that a level's own scale takes in that level."""
    least, most = (ONE * min(scale, _LARGEST_SCALE) for scale in (view.min_scale, view.max_scale))
    return math.floor(least * 0.9995), math.ceil(most * 1.0005)


def _cells_read(graphs: list[Graph[object]]) -> set[tuple[int, int]]:
    features = (node.test.feature for graph in graphs for node in graph.nodes)
    return {(x, y) for feature in features for _, x, y in getattr(feature, "taps", ())}
