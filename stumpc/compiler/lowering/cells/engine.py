"""The plan of a scan on channels: its forest, its views and its exact rules."""

import math
from dataclasses import astuple, replace

import numpy as np

from stumpc.compiler.lowering.cells.forest import SCORE_ONE, Forest, whole_threshold
from stumpc.compiler.lowering.cells.tile import FIRST_SMALL_OCTAVE, Tile
from stumpc.compiler.lowering.exact.rules import plan_rules
from stumpc.compiler.lowering.exact.tables import ExactTables
from stumpc.compiler.lowering.plan import Plan
from stumpc.compiler.lowering.table import C_TYPES, Table, records
from stumpc.compiler.lowering.target import Target
from stumpc.model import CellWindow, Graph, Inspection, Less, Model, Rule, Sum, Test, View, rules
from stumpc.model.limits import MAX_VIEWS
from stumpc.model.octaves import ONE
from stumpc.model.refiners import BOX_UNIT

_DEGREE = 64
_LARGEST_SCALE = 1 << 22  # no frame holds a box of this scale


class _ExactRules(ExactTables):
    """A feature is a place in `taps`, which `templates/cells/exact.h` reads."""

    def __init__(self, rule: Rule, tile: Tile) -> None:
        self._tile = tile
        self.taps: list[int] = []
        super().__init__(rule, None, "int16")

    def _lower_test(self, test: Test) -> tuple[float, int, int]:
        assert isinstance(test, Less)
        index = self.features.setdefault(test.feature, len(self.features))
        if 2 * index == len(self.taps):
            self.taps += self._tile.taps(test.feature)
        return whole_threshold(test), index, 0


def lower_cells(model: Model, window: CellWindow, target: Target) -> Plan:
    tile, views = Tile.of(_largest_window(model, window), target), model.plain_views
    as_code = target.window_nodes == math.inf
    exact = _ExactRules(model.whole_rule, tile)
    exact_target = replace(target, vectors=False, row_nodes=math.inf if as_code else 0)
    plan = plan_rules("cells", model.whole_rule, exact, exact_target)
    forest = Forest(tile)
    view_rows = _view_rows(model, forest, as_code, target.vectors)
    has_tails = any(row[-3] for row in view_rows)
    detector_row = _detector_row(model, window, forest.tap_count, len(exact.taps))
    plan.tables["forest"] = [
        Table(
            "detector", "detector_row", records([detector_row], *["i4"] * 10, ("i4", 3), "i4", "i4")
        ),
        Table(
            "views",
            "view_row",
            records(view_rows, "i8", "i8", *["i4"] * 11, ("i4", 2), *["i4"] * 4),
        ),
        *_inspection_tables(model.inspection, forest),
        *forest.tables(window.columns * has_tails),
        Table("features", "tap_type", np.array(exact.taps, tile.tap_type)),
    ]
    plan.types["tap"] = C_TYPES[tile.tap_type]
    plan.constants |= tile.constants() | {
        "SMALLEST_CELL": window.cell,
        "FIRST_KEPT_OCTAVE": FIRST_SMALL_OCTAVE if target.small else 0,
        "VIEW_COUNT": len(views),
        "DEPTHS": forest.depths,
        "HAS_TAILS": int(has_tails or target.interpreted),
        "HAS_REGRESSION": int(any(view.refiners for view in views)),
        "HAS_INSPECTION": int(bool(model.inspection or target.interpreted)),
        "LANDMARKS": model.inspection.landmarks if model.inspection else 0,
        "HAS_EXACT": int(not all(row[-1] for row in view_rows)),
    }
    if target.interpreted:
        plan.constants |= {"SMALLEST_CELL": 2, "VIEW_COUNT": MAX_VIEWS, "DEPTHS": 0b1111110}
        plan.constants |= {"HAS_REGRESSION": 1, "HAS_EXACT": 1, "HAS_GATE": 0}
    plan.vector = target.vectors
    plan.scan_bytes = tile.scan_bytes(len(views)) if target.small else 0
    return plan


def _largest_window(model: Model, window: CellWindow) -> CellWindow:
    closer = model.inspection.window if model.inspection else window
    width, height = max(window.width, closer.width), max(window.height, closer.height)
    return replace(window, width=width, height=height)


def _detector_row(model: Model, window: CellWindow, *tap_counts: int) -> tuple[object, ...]:
    policy = model.policy
    grouping = (model.inspection and model.inspection.grouping) or policy.suppression
    *limits, merge, pooled = (round(SCORE_ONE * share) for share in astuple(grouping))
    views = len(model.plain_views), model.whole_rule is not model.rule
    sizes = window.cell // 2, window.colour, window.columns, window.rows
    reach = round(SCORE_ONE * policy.overhang), policy.max_angle
    return *sizes, *views, *reach, *tap_counts, limits, merge, pooled


def _inspection_tables(inspection: Inspection | None, forest: Forest) -> list[Table]:
    row, looks, shape = (0,) * 8, [], []
    if inspection:
        for look in inspection.looks:
            mirrored = inspection.window if look.mirrored else None
            verifier = forest.add_verifier(look.verifier, mirrored) if look.verifier else 0
            carry = round(SCORE_ONE * look.carry)
            looks.append((verifier, forest.add_regression(look.alignment), carry))
        shape = [round(BOX_UNIT * length) for length in inspection.shape]
        row = (
            *(inspection.window.columns, inspection.window.rows, round(BOX_UNIT * inspection.size)),
            *(inspection.least_votes, len(looks), forest.add_regression(inspection.outline)),
            *(round(SCORE_ONE * inspection.weight), round(SCORE_ONE * inspection.bias)),
        )
    return [
        Table("inspection", "inspection_row", records([row], *["i4"] * 8)),
        Table("looks", "look_row", records(looks, *["i4"] * 3)),
        Table("shape", "int32_t", np.array(shape, "i4")),
    ]


def _view_rows(
    model: Model, forest: Forest, as_code: bool, batches: bool
) -> list[tuple[object, ...]]:
    """Rules that are written out as code leave the forest nothing to filter."""
    _, first_is_exact = forest.add_rule(Sum(()) if as_code else model.rule)
    first_cells = _cells_read(rules.graphs(model.rule))
    rows: list[tuple[object, ...]] = []
    for view in model.plain_views:
        rule, is_exact = forest.add_rule(view.rule) if view.rule and not as_code else (0, True)
        is_exact &= first_is_exact and not as_code
        owns_rule = view.rule or len(model.plain_views) == 1
        tail = forest.split_tail(rule) if batches and is_exact and owns_rule else 0
        terms = [term for refiner in view.refiners for term in refiner.terms]
        columns, cell_rows = zip(*first_cells | _cells_read(view.graphs) or [(0, 0)], strict=True)
        rows.append(
            (
                *_pitches(view),
                *(round(BOX_UNIT * length) for length in view.box),
                *(min(columns), min(cell_rows), max(columns) + 1, max(cell_rows) + 1),
                model.classes.index(str(view.label)),
                round(SCORE_ONE * view.weight),
                round(_DEGREE * view.angle),
                [round(ONE * turn(math.radians(view.angle))) for turn in (math.cos, math.sin)],
                rule,
                tail,
                forest.add_regression(terms),
                is_exact,
            )
        )
    return rows


def _pitches(view: View) -> tuple[int, int]:
    """A little wider than its scales, so that a level's own scale takes in that level."""
    least, most = (ONE * min(scale, _LARGEST_SCALE) for scale in (view.min_scale, view.max_scale))
    return math.floor(least * 0.9995), math.ceil(most * 1.0005)


def _cells_read(graphs: list[Graph[object]]) -> set[tuple[int, int]]:
    features = (node.test.feature for graph in graphs for node in graph.nodes)
    return {(x, y) for feature in features for _, x, y in getattr(feature, "taps", ())}
