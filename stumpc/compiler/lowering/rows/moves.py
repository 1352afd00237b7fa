"""Unfold an ensemble's trees into the moves that `templates/rows/blocks/tables.h` describes.

All trees are unfolded together, a level at a time. A node that several ways lead to is repeated.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.model import Ensemble

MOST_LABELS = 256

Indices = NDArray[np.intp]


class Moves(NamedTuple):
    """The first four have a place for each move, by tree and then in the order to make them."""

    tree: Indices
    node: Indices
    first: Indices  # the label of the node's first leaf
    skip: Indices
    leaves: Indices  # by tree and label
    labels: Indices  # [tree]: how many it uses
    oblivious: bool  # is every tree full, with one test for each level? Then a level is one move.


class _Level(NamedTuple):
    tree: Indices
    node: Indices
    children: Indices  # [node, yes or no]


def unfold(trees: Ensemble) -> Moves | None:
    """None if a tree has more ways through it than a byte can label, or two if it is oblivious."""
    levels, oblivious = _levels(trees)
    if not levels:
        return None
    sizes, below = [], np.zeros(0, np.intp)  # in leaves, of each child
    for level in reversed(levels):
        size = np.ones_like(level.children)
        size[level.children >= 0] = below
        sizes.append(size)
        below = size.sum(1)
    first = np.zeros(len(below), np.intp)
    leaves, starts = np.zeros(below.sum(), np.intp), below.cumsum() - below
    moves = []
    for tree, node, children in levels:
        skip = sizes.pop()[:, 0]
        moves.append((tree, node, first, skip))
        firsts, ends = np.c_[first, first + skip], children < 0
        leaves[(starts[tree, None] + firsts)[ends]] = ~children[ends]
        first = firsts[~ends]
    tree, node, first, skip = map(np.concatenate, zip(*moves, strict=True))
    made = np.lexsort((first, tree))
    made = made[first[made] == 0] if oblivious else made
    return Moves(tree[made], node[made], first[made], skip[made], leaves, below, oblivious)


def _levels(trees: Ensemble) -> tuple[list[_Level], bool]:
    count, oblivious = len(trees.outputs), True
    tree, node, nodes = np.arange(count), trees.starts[:-1].astype(np.intp), np.zeros(count, int)
    most = np.diff(trees.starts).clip(MOST_LABELS - 1, MOST_LABELS**2 - 1)  # if oblivious
    levels: list[_Level] = []
    while len(tree):
        nodes += (sizes := np.bincount(tree, minlength=count))
        is_full = oblivious and bool((sizes[tree] == 1 << len(levels)).all())
        oblivious = is_full and _same_tests(trees, node, node[tree.searchsorted(tree)])
        if (nodes > (most if oblivious else MOST_LABELS - 1)).any():
            return [], False
        children = trees.children[node, ::-1].astype(np.intp)
        levels.append(_Level(tree, node, children))
        tree, node = np.c_[tree, tree][children >= 0], children[children >= 0]
    return levels, oblivious


def _same_tests(trees: Ensemble, nodes: Indices, others: Indices) -> bool:
    alike = ~np.isin(nodes, trees.set_nodes) & ~np.isin(others, trees.set_nodes)
    for field in (trees.columns, trees.thresholds, trees.missing):
        alike &= field[nodes] == field[others]
    return bool((alike | (nodes == others)).all())
