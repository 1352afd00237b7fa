"""Lower stages to the tables that every way of running them reads."""

import numpy as np

from stumpc.compiler.lowering.table import Table
from stumpc.model import Staged, Sum
from stumpc.model.graphs import rounded_up

_LARGEST_LEAD = 2**31 - 1


def stage_constants(rule: Staged | None) -> dict[str, object]:
    if not rule:
        return {"STAGED": 0}
    sizes = {"STAGE_COUNT": len(rule.stages), "CLASS_COUNT": len(rule.stages[0].leads)}
    return {
        "STAGED": 1,
        "UNDECIDED": "(-1)",
        "ONE_TOTAL": int(isinstance(rule.original, Sum)),
        **sizes,
    }


def stage_tables(rule: Staged, fraction_bits: int | None = None) -> list[Table]:
    """A sum's bars are a floor and a ceiling. An ensemble's are the least lead for each class."""
    original = rule.original
    leads = np.array([stage.leads for stage in rule.stages])
    bars = np.array(rule.bars) if isinstance(original, Sum) else np.nextafter(leads, np.inf)
    if fraction_bits is None or isinstance(original, Sum):
        with np.errstate(over="ignore"):
            bars = rounded_up(bars.ravel(), original.precision).astype(original.precision)
    else:  # each leaf that was rounded may have moved a lead by a unit
        units = np.ceil(bars.ravel() / original.divisor * 2**fraction_bits) + len(rule.order) + 2
        bars = units.clip(0, _LARGEST_LEAD).astype("i4")
    starts = np.array([0, *(stage.end for stage in rule.stages)], "i4")
    return [
        Table("order", "int32_t", np.array(rule.order, "i4"), "The trees, as stages take them."),
        Table("starts", "int32_t", starts, "Where each stage starts in ORDER."),
        Table("bars", "sum_type", bars, "What decides a row, by stage and class."),
    ]
