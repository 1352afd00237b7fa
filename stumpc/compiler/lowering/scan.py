"""Lower a model of Haar and LBP features for `templates/scan/engine.c.j2`."""

import typing

from stumpc.compiler.lowering.exact.rules import plan_rules
from stumpc.compiler.lowering.exact.tables import ExactTables
from stumpc.compiler.lowering.layout import Layout
from stumpc.compiler.lowering.plan import Plan
from stumpc.compiler.lowering.table import literal
from stumpc.compiler.lowering.target import Target
from stumpc.compiler.lowering.vector.filter import Filter
from stumpc.model import Haar, Lbp, Rule, ScanPolicy, Window

_MOST_EXACT_BATCH_POINTS = 32768  # of 64 bytes each


def lower_scan(rule: Rule, window: Window, policy: ScanPolicy, target: Target) -> Plan:
    layout = Layout(window, target.blocks)
    exact = ExactTables(rule, layout, "float32")
    plan = plan_rules("scan", rule, exact, target)
    plan.constants |= _window_constants(layout, exact, plan.types)
    plan.constants |= {"SPARSE": int(policy.sparse), "WEIGHTED_VOTES": int(policy.weighted_votes)}
    plan.constants["HAS_COARSE"] = int(bool(coarse := policy.coarse) or target.interpreted)
    if target.vectors:
        planes = 1 + plan.constants["HAS_TILTED"]
        lowered = Filter(
            rule, window, planes, target.interpreted, coarse.stages if coarse else None
        )
        points = planes * (window.height + 1) * layout.block_stride
        plan.constants |= lowered.constants()
        plan.constants["EXACT_BATCHES"] = int(points <= _MOST_EXACT_BATCH_POINTS)
        plan.tables["filter"], plan.code["head"] = lowered.tables(), lowered.head()
        plan.vector = True
    if target.small:
        plan.scan_bytes = layout.scan_bytes(bool(plan.constants["HAS_TILTED"]), bool(coarse))
    return plan


def _window_constants(
    layout: Layout, exact: ExactTables, types: dict[str, str]
) -> dict[str, typing.Any]:
    window = layout.window
    haars = [feature for feature in exact.features if isinstance(feature, Haar)]
    return {
        "HAS_TILTED": int(any(feature.tilted for feature in haars)),
        "HAS_LBP": int(any(isinstance(feature, Lbp) for feature in exact.features)),
        "WHOLE_WEIGHTS": int(types["weight"] != "float"),
        "WINDOW_WIDTH": window.width,
        "WINDOW_HEIGHT": window.height,
        "NORMALISED": int(window.min_deviation is not None),
        "MIN_DEVIATION": literal(window.min_deviation or 0),
        "OPENCV_SCAN": int(window.opencv_scan),
        **layout.constants(),
    }
