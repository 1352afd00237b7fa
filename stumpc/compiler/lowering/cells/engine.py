"""The plan of a scan on channels: its forest, its views and its exact rules."""

import math
from dataclasses import replace

import numpy as np

from stumpc.compiler.lowering.cells.forest import Forest, whole_threshold
from stumpc.compiler.lowering.cells.second_stage import SecondStages, crop_constants, crop_memory
from stumpc.compiler.lowering.cells.tile import FIRST_SMALL_OCTAVE, Tile
from stumpc.compiler.lowering.cells.views import Views
from stumpc.compiler.lowering.exact.rules import plan_rules
from stumpc.compiler.lowering.exact.tables import ExactTables
from stumpc.compiler.lowering.plan import Plan
from stumpc.compiler.lowering.table import C_TYPES, Table
from stumpc.compiler.lowering.target import Target
from stumpc.model import CellWindow, Less, Model, Rule, Test
from stumpc.model.limits import MAX_VIEWS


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
    crops = [step.window for stage in model.second_stages for step in stage.steps]
    tile = Tile.of(window, crops, target)
    as_code = target.window_nodes == math.inf
    exact = _ExactRules(model.whole_rule, tile)
    exact_target = replace(target, vectors=False, row_nodes=math.inf if as_code else 0)
    plan = plan_rules("cells", model.whole_rule, exact, exact_target)
    forest = Forest(tile)
    views = Views(model, forest, as_code, target.vectors)
    has_tails = any(own.tail for own in views.parts)
    plan.tables["forest"] = [
        *views.tables(window, (forest.tap_count, len(exact.taps))),
        *SecondStages(model).tables(),
        *forest.tables(has_tails),
        Table("features", "tap_type", np.array(exact.taps, tile.tap_type)),
    ]
    plan.types["tap"] = C_TYPES[tile.tap_type]
    plan.constants |= tile.constants() | crop_constants(model, target.interpreted)
    plan.constants |= {
        "SMALLEST_CELL": window.cell,
        "FIRST_KEPT_OCTAVE": FIRST_SMALL_OCTAVE if target.small else 0,
        "VIEW_COUNT": len(views.parts),
        "DEPTHS": forest.depths,
        "HAS_BATCHES": int(has_tails or target.interpreted or (target.vectors and bool(crops))),
        "HAS_REGRESSION": int(any(own.regression for own in views.parts)),
        "HAS_EXACT": int(not all(own.is_exact for own in views.parts)),
    }
    if target.interpreted:
        plan.constants |= {"SMALLEST_CELL": 2, "VIEW_COUNT": MAX_VIEWS, "DEPTHS": 0b11110}
        plan.constants |= {"HAS_REGRESSION": 1, "HAS_EXACT": 1, "HAS_GATE": 0}
    plan.vector = target.vectors
    if target.small:
        plan.scan_bytes = tile.scan_bytes(len(views.parts)) + crop_memory(plan.constants)
    return plan
