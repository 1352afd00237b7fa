"""What the C is made for. Users name a target by its shape; the lowering reads only the fields."""

import math
from dataclasses import dataclass, replace

from stumpc.compiler.lowering.layout import Blocks

_BLOCKS = Blocks()


@dataclass(frozen=True)
class Target:
    vectors: bool = False  # is there a vector path beside the plain one?
    integer: bool = False  # no floating point
    small: bool = False  # the least memory, and a workspace whose size the header states
    as_written: bool = False  # every shortened form runs and every test branches, quicker or not
    free: bool = False  # no shape was named, so a prefilter that does not pay may be left out
    wide_leaves: bool = False  # a scan's leaves are doubles, which spares each test a conversion
    interpreted: bool = False  # the code suits any model of its kind, whose tables come at run time
    # Nodes to write out as code. More would cost build time and instruction cache for no gain.
    window_nodes: float = 0
    row_nodes: float = 0
    super_tree_nodes: float = 0  # on rows, beside those
    blocks: Blocks = _BLOCKS


# Where blocks do the whole scan, larger ones resize fewer pixels twice.
_LARGE_BLOCKS = Blocks(columns=192, rows=128, queued_windows=3072)
# Smaller ones would spend their time resizing overlaps.
_SMALL_BLOCKS = Blocks(columns=48, rows=32, queued_windows=96, open_ahead=False)

_VECTOR = Target(vectors=True, window_nodes=160, row_nodes=2000, super_tree_nodes=2000)
_SMALL = Target(small=True, super_tree_nodes=2000, blocks=_SMALL_BLOCKS)

TARGETS = {
    "auto": replace(_VECTOR, free=True),
    "vector": _VECTOR,
    "portable": Target(
        wide_leaves=True,
        window_nodes=720,
        row_nodes=2000,
        super_tree_nodes=2000,
        blocks=_LARGE_BLOCKS,
    ),
    "branches": Target(
        as_written=True,
        window_nodes=math.inf,
        row_nodes=math.inf,
        super_tree_nodes=math.inf,
        blocks=_LARGE_BLOCKS,
    ),
    "small": _SMALL,
    "integer": replace(_SMALL, integer=True),
}
INTERPRETED = Target(vectors=True, interpreted=True)
