"""Lower a model of Haar and LBP features for `templates/scan/engine.c.j2`."""

import math
import typing

from stumpc.compiler.lowering.exact.rules import plan_rules
from stumpc.compiler.lowering.exact.tables import ExactTables
from stumpc.compiler.lowering.layout import Layout
from stumpc.compiler.lowering.plan import Plan
from stumpc.compiler.lowering.table import literal
from stumpc.compiler.lowering.target import Target
from stumpc.compiler.lowering.vector.code import MOST_SLOTS, ROLES
from stumpc.compiler.lowering.vector.filter import MOST_CHUNKS, MOST_STATIONS, Filter
from stumpc.compiler.lowering.vector.forms import LARGE_LBP, LBP, deviation_error
from stumpc.model import Haar, Lbp, Rule, ScanPolicy, Sum, Window


def lower_scan(rule: Rule, window: Window, policy: ScanPolicy, target: Target) -> Plan:
    layout = Layout(window, target.blocks)
    exact = ExactTables(rule, layout, "float32")
    plan = plan_rules("scan", rule, exact, target)
    plan.constants |= _window_constants(layout, exact, plan.types)
    plan.constants |= {"SPARSE": int(policy.sparse), "WEIGHTED_VOTES": int(policy.weighted_votes)}
    if target.vectors:
        _add_filter(plan, Filter(rule, layout), target.interpreted)
        plan.constants["LONG_SUM"] = int(_is_long_sum(rule, window, plan.constants))
    if target.small:
        plan.scan_bytes = layout.scan_bytes(bool(plan.constants["HAS_TILTED"]))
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


def _is_long_sum(rule: Rule, window: Window, constants: dict[str, int]) -> bool:
    """Whether `templates/vector/long_sum.h` can check the rule's hits, and would gain by it."""
    if not (isinstance(rule, Sum) and constants["WHOLE_WEIGHTS"] and constants["NORMALISED"]):
        return False
    sizes = [len(term.nodes) for term in rule.terms]
    unusual = (constants[name] for name in ("HAS_LBP", "HAS_TILTED", "HAS_SUM32", "OPENCV_SCAN"))
    small = max(window.width, window.height) <= 64 and max(sizes, default=0) <= 7
    return small and sum(sizes) > 160 and not any(unusual)


def _add_filter(plan: Plan, lowered: Filter, interpreted: bool) -> None:
    window, constants = lowered.layout.window, plan.constants
    least = 256 * (window.min_deviation or 0) * (1 - deviation_error(window))
    constants |= lowered.needs() | {"FLAT_DEVIATION": min(math.ceil(least) - 1, 32767)}
    plan.tables["filter"], plan.vector = lowered.tables(), True
    if interpreted:
        haar_kinds, every_kind = 2 ** (ROLES * LBP) - 1, 2 ** (ROLES * (LARGE_LBP + 1)) - 1
        chunks = (1 + constants["HAS_TILTED"]) * (window.height + 1) * (window.width // 8 + 1)
        constants |= {
            "BATCH_CHUNKS": min(chunks, MOST_CHUNKS),
            "STATIONS": MOST_STATIONS,
            "SLOTS": MOST_SLOTS,
            "KINDS_OF_RUN": constants["NORMALISED"] * haar_kinds
            | constants["HAS_LBP"] * (every_kind - haar_kinds),
        }
