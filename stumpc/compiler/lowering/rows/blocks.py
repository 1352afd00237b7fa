"""Lower an ensemble to the tables that `templates/rows/blocks/` runs on many rows at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.compiler.lowering.rows.bundles import lower_bundles
from stumpc.compiler.lowering.rows.moves import MOST_LABELS, Moves
from stumpc.compiler.lowering.rows.planes import Planes
from stumpc.compiler.lowering.table import Table
from stumpc.model import Columns, Ensemble, Staged

_OVERREAD = MOST_LABELS  # each tree's leaves are loaded as if it were the largest


def lower_blocks(
    trees: Ensemble, moves: Moves, staged: Staged | None, columns: Columns
) -> tuple[dict[str, int], list[Table]]:
    planes, counts = Planes(trees, columns.precision), np.bincount(moves.tree)
    plane, bar = planes.plane[moves.node], planes.bar[moves.node] - 128
    shift = np.diff(moves.first, prepend=0).clip(0)  # each tree starts again at 0
    skip = np.where(moves.skip < MOST_LABELS, moves.skip, moves.skip // MOST_LABELS)
    move_rows = _rows("i4,i1,u1,u1", plane, bar, shift, skip)
    constants, bundles = lower_bundles(move_rows, counts, moves.labels, planes.count, staged)
    constants |= {"MOST_LEAVES": int(moves.labels.max()), "OBLIVIOUS": int(moves.oblivious)}
    tables = Table("moves", "move_row", move_rows), *_tree_tables(trees, moves, counts)
    return planes.constants() | constants, [*planes.tables(), *tables, *bundles]


def _tree_tables(trees: Ensemble, moves: Moves, counts: NDArray[np.intp]) -> list[Table]:
    ends, sizes = counts.cumsum(), moves.labels * trees.width
    fields = ends - counts, counts, moves.first[ends - 1], trees.outputs, sizes.cumsum() - sizes
    values = [trees.leaves[own].T.ravel() for own in np.split(moves.leaves, moves.labels.cumsum())]
    values.append(np.zeros(_OVERREAD))
    return [
        Table("trees", "tree_row", _rows("i4,i4,i4,i4,i4,i4", *fields, moves.labels)),
        Table("values", "sum_type", np.concatenate(values).astype(trees.precision)),
    ]


def _rows(formats: str, *fields: NDArray[Any]) -> NDArray[np.void]:
    table = np.zeros(len(fields[0]), np.dtype(formats, align=True))  # so that padding never varies
    for name, values in zip(table.dtype.names or (), fields, strict=True):
        table[name] = values
    return table
