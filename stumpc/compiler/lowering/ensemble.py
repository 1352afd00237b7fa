"""Lower an ensemble for `templates/ensemble/engine.c.j2`, array by array."""

import math
import typing
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.compiler.lowering.exact.integer import (
    bit_constants,
    fraction_bits,
    integer_types,
    ordered_bits,
)
from stumpc.compiler.lowering.exact.tables import SET, set_words
from stumpc.compiler.lowering.plan import Plan
from stumpc.compiler.lowering.rows.stages import stage_constants, stage_tables
from stumpc.compiler.lowering.rows.vectors import add_vectors
from stumpc.compiler.lowering.table import C_TYPES, Table, literal, records
from stumpc.compiler.lowering.target import Target
from stumpc.errors import Error, require
from stumpc.model import Columns, Ensemble, Head, Identity, Staged, Threshold
from stumpc.model.graphs import rounded_up
from stumpc.model.heads import Link

MAX_BRANCHES = 200_000  # the C compiler takes minutes for so many


class Branch(NamedTuple):
    """A node, by its column or, for a set, by its row of the node table."""

    number: int
    column: int | None
    threshold: str
    missing: bool
    no: int
    yes: int


def lower_ensemble(
    rule: Ensemble, staged: Staged | None, head: Head, columns: Columns, target: Target
) -> Plan:
    assert not isinstance(head, Threshold)
    require(not target.interpreted, "an ensemble cannot be interpreted; compile it")
    plan = Plan("ensemble")
    plan.constants = {
        "INTEGER": int(target.integer),
        "COLUMNS": columns.count,
        "HAS_SETS": int(bool(rule.sets)),
        "EXACT_SETS": int(columns.exact_sets),
        "TREE_COUNT": len(rule.outputs),
        "OUTPUT_COUNT": len(rule.biases),
        "TWO_CLASSES": int(len(head.labels) == 2),
        "LEAF_WIDTH": rule.width,
        "DIVISOR": literal(rule.divisor),
        "LINK_SCALE": literal(head.link_scale),
    }
    for link in typing.get_args(Link)[1:]:
        plan.constants[f"LINK_{link.upper()}"] = int(link == head.link and not target.integer)
    thresholds = rounded_up(rule.thresholds, columns.precision)
    types = dict[str, str](column=columns.precision, threshold=columns.precision, total="float64")
    leaves, biases = rule.leaves.astype(rule.precision), np.array(rule.biases, rule.precision)
    if target.integer:
        leaves, biases, bits = _fixed_point(rule, head)
        types, thresholds = types | integer_types(columns.precision), ordered_bits(thresholds)
        plan.constants |= bit_constants(columns.precision) | {"TOTAL_BITS": bits, "DIVISOR": 1}
    elif np.array_equal(leaves.astype(np.float32), leaves):
        leaves = leaves.astype(np.float32)
    features, sets = _features(rule)
    longest = max(len(features), len(leaves), len(sets), len(biases), columns.count)
    index = "int16" if longest < 2**15 else "int32"
    types |= {"index": index, "leaf": leaves.dtype.name, "sum": biases.dtype.name}
    plan.types = {role: C_TYPES[kind] for role, kind in types.items()}
    plan.types["class"] = "uint8_t" if len(head.labels) == 2 else "int32_t"
    plan.tables["exact"] = [
        Table("roots", "index_type", rule.starts[:-1].astype(index)),
        Table("outputs", "index_type", rule.outputs.astype(index)),
        Table("nodes", "node_row", _nodes(rule, thresholds, features, index)),
        Table("leaves", "leaf_type", leaves.ravel()),
        Table("biases", "sum_type", biases),
        Table("sets", "uint32_t", np.array(sets, "u4")),
    ]
    is_written_out = target.row_nodes == math.inf
    plan.code["branches"] = list(_branches(rule, thresholds)) if is_written_out else []
    walks = not (is_written_out or target.small)
    plan.constants |= {"WALKS": int(walks), "WRITTEN_OUT": int(bool(plan.code["branches"]))}
    plan.constants |= stage_constants(staged)
    if staged:
        plan.tables["stages"] = stage_tables(staged, plan.constants.get("TOTAL_BITS"))
    if target.vectors:
        add_vectors(plan, rule, staged, columns)
    return plan


def _features(rule: Ensemble) -> tuple[NDArray[np.int32], list[int]]:
    """Each node's column or its place among the words of the sets, and those words."""
    features, words = rule.columns.copy(), list[int]()
    for node, members in zip(rule.set_nodes.tolist(), rule.sets, strict=True):
        own = set_words(members, max(members, default=0) + 1)
        features[node] = len(words)
        words += int(rule.columns[node]), len(own), *own
    return features, words


def _nodes(
    rule: Ensemble, thresholds: NDArray[Any], features: NDArray[np.int32], index: str
) -> NDArray[np.void]:
    layout = records([], thresholds.dtype, index, (index, 2), "u1", "u1").dtype
    nodes, kinds = np.zeros(len(features), layout), np.zeros(len(features), np.uint8)
    kinds[rule.set_nodes] = SET
    fields = thresholds, features, rule.children, kinds, rule.missing
    for name, values in zip(layout.names or (), fields, strict=True):
        nodes[name] = values
    return nodes


def _fixed_point(rule: Ensemble, head: Head) -> tuple[NDArray[Any], NDArray[Any], int]:
    """The leaves and the biases in units of the score, and the bits of their fraction."""
    if isinstance(head, Identity) and head != Identity():
        raise Error(f"the {head.link} link needs floating point; use the small shape")
    leaves, biases = rule.leaves / rule.divisor, np.array(rule.biases) / rule.divisor
    sizes = np.append(np.abs(leaves).max(1), 0)[np.where(rule.children < 0, ~rule.children, -1)]
    largest = np.zeros(len(rule.outputs))
    np.maximum.at(largest, rule.tree_of_node, sizes.max(1))
    totals = np.convolve(np.bincount(rule.outputs, largest, 1), np.ones(rule.width))
    bits = fraction_bits(
        max(totals.max() + np.abs(biases).max(), np.abs(leaves).max(initial=0)), 29
    )
    return np.rint(leaves * 2**bits).astype("i4"), np.rint(biases * 2**bits).astype("i4"), bits


def _branches(rule: Ensemble, thresholds: NDArray[Any]) -> Iterator[list[Branch]]:
    """For each tree, the nodes that can be reached."""
    if len(thresholds) > MAX_BRANCHES:
        raise Error(
            f"the branches shape takes up to {MAX_BRANCHES:,} nodes, and this model has "
            f"{len(thresholds):,}; use the portable shape"
        )
    columns, missing, ways = rule.columns.tolist(), rule.missing.tolist(), rule.children.tolist()
    for node in rule.set_nodes:
        columns[node] = None
    for start, end in pairwise(rule.starts.tolist()):
        tree, reached = [], {start}
        for node in filter(reached.__contains__, range(start, end)):
            reached.update(ways[node])
            threshold = literal(thresholds[node], thresholds.dtype.name)
            tree.append(Branch(node, columns[node], threshold, missing[node], *ways[node]))
        yield tree
