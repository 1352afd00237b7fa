"""Gather everything that the templates need to know about a model."""

import math
import typing
from dataclasses import dataclass, field

from stumpc.compiler.lowering.batch import Batch, lower_batch
from stumpc.compiler.lowering.code import MOST_SLOTS, ROLES
from stumpc.compiler.lowering.dct import dct_constants, dct_tables
from stumpc.compiler.lowering.exact import ExactTables
from stumpc.compiler.lowering.filter import MOST_CHUNKS, MOST_STATIONS, Filter
from stumpc.compiler.lowering.integer import check_integer, integer_types, round_tables
from stumpc.compiler.lowering.layout import Layout
from stumpc.compiler.lowering.shapes import LARGE_LBP, LBP, deviation_error
from stumpc.compiler.lowering.table import C_TYPES, Table, literal
from stumpc.compiler.lowering.unrolled import Unrolled, unroll
from stumpc.model import Columns, Haar, Lbp, Model, NoisyOr, Rule, Screen, Sum, SuperTree, Window
from stumpc.model.columns import as_columns
from stumpc.model.rules import walk

# Nodes to write out as code. More would cost build time and instruction cache, and gain nothing.
_UNROLLED_WINDOW_NODES = 160
_UNROLLED_PORTABLE_NODES = 720  # with no filter before them, they see every window
_UNROLLED_ROW_NODES = 2000
_WIDEST_TYPES = {
    "index": "int32",
    "offset": "int32",
    "across": "int32",
    "weight": "float32",
    "leaf": "float64",
}


@dataclass
class Plan:
    """`constants` and `types` shape the code; the tables may be built in or passed at run time."""

    constants: dict[str, typing.Any]
    types: dict[str, str]
    exact: list[Table]
    filter: list[Table] = field(default_factory=list)
    batch: list[Table] = field(default_factory=list)
    dct: list[Table] = field(default_factory=list)
    unrolled: list[Unrolled] = field(default_factory=list)
    scan_bytes: int = 0  # of workspace, where that is the same for every compiler


def lower(model: Model, shape: str, interpreted: bool = False) -> Plan:
    """An interpreted plan's constants and types suit any model of the same window and features."""
    source = model.input
    if shape == "integer":
        check_integer(model)
    if isinstance(source, Window) and source.colour:
        return _lower_colour(model, source, shape)
    small = shape in ("small", "integer")
    sizes = Layout.small if small else Layout if shape in ("auto", "vector") else Layout.portable
    layout = sizes(source) if isinstance(source, Window) else None
    precision = source.precision if isinstance(source, Columns) else "float32"
    exact = ExactTables(model.rule, layout, precision)
    quick_rows = isinstance(source, Columns) and shape in ("auto", "vector") and not interpreted
    nodes = 0 if interpreted or small else _unrolled_nodes(shape, layout)
    # A small core predicts no branches, so there too a shorter path always pays.
    unrolled = unroll(exact, nodes, shape == "branches" or small, quick_rows)
    types = _WIDEST_TYPES if interpreted else exact.narrowest_types()
    types = types | {"threshold": precision, "total": "float64"}
    if layout and shape == "portable":
        types["leaf"] = "float64"  # which spares each test a conversion
    constants = {name: int(used or interpreted) for name, used in _rules_used(model).items()}
    constants["INTEGER"] = int(shape == "integer")
    if shape == "integer":
        types |= integer_types(precision)
        constants |= round_tables(exact) | {"HAS_SUM32": 0}
    c_types = {role: C_TYPES[kind] for role, kind in types.items()}
    plan = Plan(constants, c_types, exact.tables(types), unrolled=unrolled)
    if isinstance(source, Columns):
        plan.constants |= {"COLUMNS": source.count, "HAS_SETS": int(interpreted or any(exact.sets))}
        plan.constants["EXACT_SETS"] = int(source.exact_sets)
        plan.types["column"] = C_TYPES[precision]
        if quick_rows and (batch := lower_batch(model.rule, source)):
            _add_batch(plan, batch)
    elif layout:
        plan.constants |= _window_constants(layout, exact, types)
        if shape in ("auto", "vector"):
            _add_filter(plan, Filter(model.rule, layout), interpreted)
            plan.constants["LONG_SUM"] = int(_is_long_sum(model.rule, layout.window, constants))
        if small:
            plan.scan_bytes = layout.scan_bytes(bool(plan.constants["HAS_TILTED"]))
    return plan


def _unrolled_nodes(shape: str, layout: Layout | None) -> float:
    if shape == "branches":
        return math.inf
    if not layout:
        return _UNROLLED_ROW_NODES
    return _UNROLLED_PORTABLE_NODES if shape == "portable" else _UNROLLED_WINDOW_NODES


def _lower_colour(model: Model, window: Window, shape: str) -> Plan:
    table, features = as_columns(model)
    plan = lower(table, shape)
    plan.constants |= dct_constants(window)
    plan.dct = dct_tables(window, features)
    return plan


def _rules_used(model: Model) -> dict[str, bool]:
    rules = list(walk(model.rule))
    sums = [rule for rule in rules if isinstance(rule, Sum)]
    kinds = set(map(type, rules))
    return {
        "HAS_SUM32": any(rule.precision == "float32" for rule in sums),
        "HAS_BOUNDS": Screen in kinds or any(rule.floors for rule in sums),
        "HAS_NOISY_OR": NoisyOr in kinds,
        "HAS_GATE": any(isinstance(rule, NoisyOr) and rule.gate for rule in rules),
        "HAS_TREE": SuperTree in kinds,
        "HAS_SCREEN": Screen in kinds,
    }


def _add_batch(plan: Plan, lowered: Batch) -> None:
    plan.constants |= lowered.constants()
    plan.types |= lowered.types()
    plan.batch = lowered.tables()


def _window_constants(
    layout: Layout, exact: ExactTables, types: dict[str, str]
) -> dict[str, typing.Any]:
    window = layout.window
    haars = [feature for feature in exact.features if isinstance(feature, Haar)]
    return {
        "HAS_TILTED": int(any(feature.tilted for feature in haars)),
        "HAS_LBP": int(any(isinstance(feature, Lbp) for feature in exact.features)),
        "WHOLE_WEIGHTS": int(types["weight"] != "float32"),
        "WINDOW_WIDTH": window.width,
        "WINDOW_HEIGHT": window.height,
        "NORMALISED": int(window.min_deviation is not None),
        "MIN_DEVIATION": literal(window.min_deviation or 0),
        "OPENCV_SCAN": int(window.opencv_scan),
        "SPARSE": int(window.sparse),
        "WEIGHTED_VOTES": int(window.weighted_votes),
        **layout.constants(),
    }


def _is_long_sum(rule: Rule, window: Window, constants: dict[str, int]) -> bool:
    """Whether `templates/vector/long_sum.h` can check the rule's hits, and would gain by it."""
    if not (isinstance(rule, Sum) and constants["WHOLE_WEIGHTS"] and constants["NORMALISED"]):
        return False
    sizes = [len(term.nodes) for term in rule.terms]
    unusual = (constants[name] for name in ("HAS_LBP", "HAS_TILTED", "HAS_SUM32", "OPENCV_SCAN"))
    small = max(window.width, window.height) <= 64 and max(sizes, default=0) <= 7
    return small and sum(sizes) > _UNROLLED_WINDOW_NODES and not any(unusual)


def _add_filter(plan: Plan, lowered: Filter, interpreted: bool) -> None:
    window, constants = lowered.layout.window, plan.constants
    least = 256 * (window.min_deviation or 0) * (1 - deviation_error(window))
    constants |= lowered.needs() | {"FLAT_DEVIATION": min(math.ceil(least) - 1, 32767)}
    plan.filter = lowered.tables()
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
