"""Choose and lower the vector path of `templates/rows/vectors.c.j2`."""

import math

import numpy as np

from stumpc.compiler.lowering.plan import Plan
from stumpc.compiler.lowering.rows.blocks import lower_blocks
from stumpc.compiler.lowering.rows.moves import unfold
from stumpc.compiler.lowering.rows.stumps import is_stumps, lower_stumps
from stumpc.compiler.lowering.table import C_TYPES, Table
from stumpc.model import Columns, Ensemble, Staged, Sum
from stumpc.model.columns import as_ensemble

_MOST_FETCHED_LINES = 16


def add_vectors(plan: Plan, rule: Sum | Ensemble, staged: Staged | None, columns: Columns) -> None:
    """Give the plan a vector path, if the rule's trees fit one."""
    trees = as_ensemble(rule)
    if not (moves := unfold(trees)):
        return
    if isinstance(rule, Sum) and is_stumps(rule, columns):
        stumps, (constants, tables) = True, lower_stumps(rule)
    else:
        stumps, (constants, tables) = False, lower_blocks(trees, moves, staged, columns)
    if isinstance(rule, Sum):
        tables.append(Table("biases", "sum_type", np.array(trees.biases, trees.precision)))
    first_trees = staged.stages[0].end if staged else len(trees.outputs)
    plan.constants |= constants | {
        "ONLY_STUMPS": int(stumps),
        "OUTPUT_COUNT": len(trees.biases),
        "LEAF_WIDTH": trees.width,
        "TREE_COUNT": len(trees.outputs),
        "FETCHED_LINES": _fetched_lines(trees, columns, not stumps, first_trees),
    }
    plan.types |= {
        "value": C_TYPES[trees.precision if stumps else "float32"],
        "sum": C_TYPES[trees.precision],
    }
    plan.tables["batch"], plan.vector = tables, True


def _fetched_lines(trees: Ensemble, columns: Columns, is_ranked: bool, count: int) -> int:
    """For 64 rows, with each column ranked and each of `count` trees; none if few are read."""
    used = len(np.unique(trees.columns))
    row_bytes = columns.count * np.dtype(columns.precision).itemsize
    lines = math.ceil(row_bytes / (used * is_ranked + count * trees.width))
    return min(lines, _MOST_FETCHED_LINES) * (
        row_bytes <= 64 * min(used, count / 4 + used * is_ranked)
    )
