"""The part of a plan that every engine shares: its exact rules."""

from stumpc.compiler.lowering.exact.integer import integer_types, round_tables
from stumpc.compiler.lowering.exact.tables import ExactTables
from stumpc.compiler.lowering.exact.unrolled import unroll
from stumpc.compiler.lowering.plan import Plan
from stumpc.compiler.lowering.table import C_TYPES
from stumpc.compiler.lowering.target import Target
from stumpc.errors import Error
from stumpc.model import NoisyOr, Prefilter, Rule, Sum, SuperTree
from stumpc.model.rules import walk

_WIDEST_TYPES = {
    "index": "int32",
    "offset": "int32",
    "across": "int32",
    "weight": "float32",
    "leaf": "float64",
}


def plan_rules(engine: str, rule: Rule, exact: ExactTables, target: Target) -> Plan:
    """A plan that holds what `templates/exact/rules.c.j2` needs, for an engine to add to."""
    used = _rules_used(rule)
    if target.integer and used["HAS_NOISY_OR"]:
        raise Error("a noisy-OR needs floating point; use the small shape for this model")
    plan = Plan(engine, built_in=not target.interpreted)
    plan.constants = {name: int(is_used or target.interpreted) for name, is_used in used.items()}
    plan.constants["INTEGER"] = int(target.integer)
    types = _WIDEST_TYPES if target.interpreted else exact.narrowest_types()
    types = types | {"threshold": exact.precision, "total": "float64"}
    if exact.layout and target.wide_leaves:
        types["leaf"] = "float64"
    if target.integer:
        types |= integer_types(exact.precision)
        plan.constants |= round_tables(exact) | {"HAS_SUM32": 0}
    plan.code["unrolled"] = unroll(exact, target)
    plan.types = {role: C_TYPES[kind] for role, kind in types.items()}
    plan.tables["exact"] = exact.tables(types)
    return plan


def _rules_used(whole: Rule) -> dict[str, bool]:
    rules = list(walk(whole))
    sums = [rule for rule in rules if isinstance(rule, Sum)]
    kinds = set(map(type, rules))
    return {
        "HAS_SUM32": any(rule.precision == "float32" for rule in sums),
        "HAS_BOUNDS": Prefilter in kinds or any(rule.floors for rule in sums),
        "HAS_NOISY_OR": NoisyOr in kinds,
        "HAS_GATE": any(isinstance(rule, NoisyOr) and rule.gate for rule in rules),
        "HAS_TREE": SuperTree in kinds,
        "HAS_PREFILTER": Prefilter in kinds,
    }
