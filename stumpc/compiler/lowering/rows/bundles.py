"""Lay the trees' moves side by side, for `templates/rows/blocks/bundles.h` to run on one row."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from stumpc.compiler.lowering.table import Table, records
from stumpc.model import Staged

_TREES = 64  # in a bundle
_BYTE = 256  # a lane names its plane and its leaf in one
_IDLE = 0, 127, 0, 0  # no byte is above this bar
# In cycles: to rank a column, to make a step for 16 planes, and to walk one node.
_RANKING, _PICKING, _WALKING = 20, 1, 7


def lower_bundles(
    moves: NDArray[np.void], counts: NDArray[np.intp], leaves: NDArray[np.intp], planes: int,
    staged: Staged | None,
) -> tuple[dict[str, int], list[Table]]:  # fmt: skip
    """`counts` are each tree's moves. There are no bundles where walking is quicker."""
    runs = _runs(np.arange(len(counts)), [0, len(counts)])
    whole = len(runs)
    steps = sum(counts[trees].max() for _, trees in runs)
    cost = _RANKING * planes + steps * (2 + _PICKING * planes / 16)
    if max(planes, leaves.max()) > _BYTE or cost > _WALKING * np.log2(leaves).sum():
        return {"BUNDLE_COUNT": 0}, []
    if staged:
        runs += _runs(np.array(staged.order), [0, *(stage.end for stage in staged.stages)])
    fields = [moves[name].astype(np.uint8) for name in moves.dtype.names or ()]
    every_move, firsts = np.vstack([np.transpose(fields), _IDLE]), counts.cumsum() - counts
    rows, parts, first = [], [], 0
    for place, trees in runs:
        step = np.arange(counts[trees].max())[:, None]
        chosen = np.full((len(step), _TREES), -1)
        chosen[:, : len(trees)] = np.where(step < counts[trees], firsts[trees] + step, -1)
        parts.append(every_move[chosen].swapaxes(1, 2).astype(np.uint8).ravel())
        rows.append((first, len(step), place, len(trees)))
        first += len(step)
    return {"BUNDLE_COUNT": whole, "BUNDLE_TREES": _TREES}, [
        Table("bundles", "bundle_row", records(rows, *["i4"] * 4), "In order, and then by stage."),
        Table("steps", "uint8_t", np.concatenate(parts), "Each field of a move, for every lane."),
    ]


def _runs(order: NDArray[np.intp], cuts: list[int]) -> list[tuple[int, NDArray[np.intp]]]:
    return [
        (place, order[place:end][:_TREES])
        for start, end in pairwise(cuts)
        for place in range(start, end, _TREES)
    ]
