"""Lower an ensemble to the tables that `templates/rows/blocks/` runs on many rows at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.compiler.lowering.rows.moves import MOST_LABELS, Moves
from stumpc.compiler.lowering.rows.planes import Planes
from stumpc.compiler.lowering.table import Table
from stumpc.model import Columns, Ensemble

_OVERREAD = MOST_LABELS  # each tree's leaves are loaded as if it were the largest


def lower_blocks(
    trees: Ensemble, moves: Moves, columns: Columns
) -> tuple[dict[str, int], list[Table]]:
    planes = Planes(trees, columns.precision)
    constants = planes.constants() | {"MOST_LEAVES": int(moves.labels.max())}
    return constants, planes.tables() + _tree_tables(trees, planes, moves)


def _tree_tables(trees: Ensemble, planes: Planes, moves: Moves) -> list[Table]:
    plane, bar = planes.plane[moves.node], planes.bar[moves.node] - 128
    counts, sizes = np.bincount(moves.tree), moves.labels * trees.width
    ends = counts.cumsum()
    shift = np.diff(moves.first, prepend=0).clip(0)  # each tree starts again at 0
    move_rows = _rows("i4,i1,u1,u1", plane, bar, shift, moves.skip)
    tree_rows = _rows(
        "i4,i4,i4,i4,i4,i4,i4", ends - counts, counts, moves.oblivious, moves.first[ends - 1],
        trees.outputs, sizes.cumsum() - sizes, moves.labels,
    )  # fmt: skip
    values = [
        trees.leaves[leaves[:count]].T.ravel()
        for leaves, count in zip(moves.leaves, moves.labels, strict=True)
    ]
    values.append(np.zeros(_OVERREAD))
    return [
        Table("moves", "move_row", move_rows),
        Table("trees", "tree_row", tree_rows),
        Table("values", "sum_type", np.concatenate(values).astype(trees.precision)),
    ]


def _rows(formats: str, *fields: NDArray[Any]) -> NDArray[np.void]:
    table = np.zeros(len(fields[0]), np.dtype(formats, align=True))  # so that padding never varies
    for name, values in zip(table.dtype.names or (), fields, strict=True):
        table[name] = values
    return table
