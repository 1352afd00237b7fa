"""Lower a model for `templates/rows/engine.c.j2`."""

from stumpc.compiler.lowering.exact.rules import plan_rules
from stumpc.compiler.lowering.exact.tables import ExactTables
from stumpc.compiler.lowering.exits import lower_exits
from stumpc.compiler.lowering.plan import Plan
from stumpc.compiler.lowering.rows.dct import dct_constants, dct_tables
from stumpc.compiler.lowering.rows.stages import stage_constants, stage_tables
from stumpc.compiler.lowering.rows.vectors import add_vectors
from stumpc.compiler.lowering.table import C_TYPES, literal
from stumpc.compiler.lowering.target import Target
from stumpc.errors import Error
from stumpc.model import Columns, Model, PixelPatch, Rule, Staged, Sum
from stumpc.model.columns import as_columns
from stumpc.model.rules import unshortened


def lower_rows(rule: Rule, columns: Columns, target: Target) -> Plan:
    staged = rule if isinstance(rule, Staged) else None
    rule = staged.prefilter if staged else rule
    exact = ExactTables(rule, None, columns.precision)
    plan = plan_rules("rows", rule, exact, target)
    plan.constants |= {
        "COLUMNS": columns.count,
        "HAS_SETS": int(target.interpreted or any(exact.sets)),
        "EXACT_SETS": int(columns.exact_sets),
    }
    plan.constants |= stage_constants(staged)
    plan.types["column"] = C_TYPES[columns.precision]
    plain = unshortened(rule)
    if target.vectors and not target.interpreted and isinstance(plain, Sum) and not plain.floors:
        add_vectors(plan, plain, staged, columns)
        plan.constants["SUM_THRESHOLD"] = literal(plain.threshold)
        if staged and plan.vector:
            plan.tables["stages"], plan.types["class"] = stage_tables(staged), "uint8_t"
    return plan


def lower_patches(model: Model, window: PixelPatch, target: Target) -> Plan:
    if target.integer:
        raise Error("a segmenter needs floating point; use the small shape for this model")
    table, features = as_columns(model)
    assert isinstance(table.input, Columns)
    plan = lower_rows(table.rule, table.input, target)
    plan.constants |= dct_constants(window, features)
    plan.tables["dct"], plan.vector = dct_tables(window, features), True
    exits = lower_exits(table.rule)
    plan.constants |= {"HAS_EXITS": int(bool(exits)), "EXIT_COUNT": len(exits.rows) if exits else 0}
    plan.tables["dct"] += [exits] if exits else []
    return plan
