"""From an imported ensemble to a checked model."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stumpc.errors import Error, require
from stumpc.formats.parsing import storable
from stumpc.model import Columns, Ensemble, Head, Identity, Label, Model, Sum, Threshold
from stumpc.model.heads import check_head
from stumpc.model.limits import COUNTED_TREES, MAX_MAGNITUDE, MAX_NODES
from stumpc.model.validate import validate

# The threshold of a sum that accepts only totals above zero.
ABOVE_ZERO = sys.float_info.min


def assembled(columns: Columns, trees: Ensemble, head: Head, threshold: float = 0.0) -> Model:
    """With two classes and one output, the rule is a sum. It is checked while it is in arrays."""
    if not isinstance(head, Threshold):
        return validate(Model(columns, trees, head))
    require(len(trees.biases) == 1, "multi-label models are not supported")
    model, nodes = validate(Model(columns, trees, Identity())), len(trees.columns)
    require(nodes <= MAX_NODES, f"the model has {nodes:,} nodes; the limit is {MAX_NODES:,}")
    require(abs(threshold) <= MAX_MAGNITUDE, "the threshold is out of range")
    check_head(head, None)
    rule = Sum(trees.graphs(), threshold, trees.biases[0], precision=trees.precision)
    return replace(model, rule=rule, head=head)


def with_leaf_counts(
    model: Model, trees: Ensemble, counts: ArrayLike, most: int = COUNTED_TREES
) -> Model:
    """`counts` are of the training rows in the leaves of at least the first `most` trees.

    They serve only to shorten a classifier. Sums of weights, which are not whole, are left out.
    """
    starts = trees.starts[: most + 1]
    end = starts[-1]
    leaves, sets = -trees.children[:end].min(initial=0), np.searchsorted(trees.set_nodes, end)
    counts = np.asarray(counts, float)[:leaves, None]
    is_whole = (abs(counts) < 2**40).all() and np.allclose(counts, counts.round(), atol=0.01)
    if not (model.head.labels and len(counts) == leaves > 0 and is_whole):
        return model
    first = Ensemble(
        starts,
        np.zeros(len(starts) - 1, np.int32),
        trees.columns[:end],
        trees.thresholds[:end],
        trees.missing[:end],
        trees.children[:end],
        counts.round(),
        set_nodes=trees.set_nodes[:sets],
        sets=trees.sets[:sets],
    )
    return replace(model, leaf_counts=first)


def two_classes(classes: Iterable[Any], link_scale: float = 1.0) -> Threshold:
    labels = class_labels(classes)
    require(len(labels) == 2, f"the model parts two classes, but has {len(labels)} labels")
    return Threshold((labels[0], labels[1]), link_scale)


def class_labels(classes: Iterable[Any]) -> tuple[Label, ...]:
    require(len(labels := plain_values(classes)) > 1, "one-class models are not supported")
    return labels


def plain_values(values: Iterable[Any]) -> tuple[Label, ...]:
    """Labels or categories as Python's own types."""
    plain = tuple(value.item() if hasattr(value, "item") else value for value in values)
    for value in plain:
        if not isinstance(value, Label):
            raise Error(f"labels and categories of type {type(value).__name__} are not supported")
    return tuple(storable(value) if isinstance(value, str) else value for value in plain)
