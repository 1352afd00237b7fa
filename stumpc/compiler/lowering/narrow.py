"""Let a model of float64 columns run where a double has 32 bits, as on AVR."""

from dataclasses import replace

import numpy as np

from stumpc.compiler.lowering.exact.integer import bit_constants, ordered_bits
from stumpc.compiler.lowering.plan import Plan
from stumpc.compiler.lowering.table import cells_of
from stumpc.model.graphs import rounded_up


def for_either_double(plan: Plan) -> Plan:
    """Each node gets two thresholds, and `templates/narrow.h` picks one."""
    if plan.types["column"] != "double":
        return plan
    tables = {table.name: table for table in plan.tables["exact"]}
    wide, types, constants = tables["nodes"].rows["f0"], dict(plan.types), dict(plan.constants)
    if constants["INTEGER"]:
        narrow = ordered_bits(rounded_up(np.copysign(abs(wide).view("f8"), wide), "float32"))
        types["threshold"] = "double_bits"
        for name, value in bit_constants("float32").items():
            constants[name] = f"(NARROW_DOUBLE ? {value} : {constants[name]})"
    else:
        narrow = rounded_up(wide, "float32")
    both = list(map("THRESHOLD({},{})".format, cells_of(wide), cells_of(narrow)))
    tables["nodes"] = replace(tables["nodes"], first_field=both)
    return replace(
        plan,
        constants=constants,
        types=types,
        tables=plan.tables | {"exact": list(tables.values())},
        code=plan.code | {"both_thresholds": both},
    )
