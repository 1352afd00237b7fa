"""The nodes of scikit-learn's two kinds of tree, and how its estimators number categories."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.boosters.assembly import plain_values
from stumpc.formats.boosters.options import refuse_unknown
from stumpc.formats.boosters.splits import Splits, check_size, with_leaves
from stumpc.formats.importing import bit_set
from stumpc.formats.tables.categories import is_worded
from stumpc.model import Columns
from stumpc.model.inputs import NONE_CODE, Precision

_TREE_FIELDS = """left_child right_child feature threshold left_cat_bitset impurity n_node_samples
    weighted_n_node_samples missing_go_to_left split_kind"""
_HISTOGRAM_FIELDS = """is_leaf value feature_idx num_threshold missing_go_to_left left right
    is_categorical bitset_idx count gain depth bin_threshold"""
_BY_THRESHOLD, _BY_BITS = 0, 1  # kinds of split


class Encoding:
    """An estimator's columns. For a categorical one, `codes` are what a row holds for each value.

    That is the value's place if it is text, and otherwise the number itself. To
    scikit-learn, None is one more category, which comes last, and only NaN is missing.
    """

    def __init__(self, estimator: Any, step: str, precision: Precision, owner: Any = None) -> None:
        found = _known_categories(estimator if owner is None else owner, step)
        with_none = tuple(index for index, values in found.items() if None in values)
        known = {
            index: plain_values(value for value in values if value is not None)
            for index, values in found.items()
        }
        count, names = int(estimator.n_features_in_), getattr(estimator, "feature_names_in_", ())
        worded = {index: values for index, values in known.items() if is_worded(values)}
        listed = tuple(worded.get(index, ()) for index in range(count)) if worded else ()
        self.columns = Columns(
            count,
            tuple(map(str, names)),
            precision,
            listed,
            exact_sets=bool(known),  # 2.5 is an unknown category, not 2
            with_none=with_none,
        )
        self.codes: dict[int, list[float]] = {}
        for index, values in known.items():
            numbers = range(len(values)) if index in worded else values
            self.codes[index] = np.array(numbers, precision).tolist()
            if index in with_none:
                self.codes[index].append(NONE_CODE)
            if len(set(self.codes[index])) < len(self.codes[index]):
                raise Error(f"two categories of column {index} are the same {precision}; use text")

    def test_sets(
        self, splits: Splits, bits: dict[int, Any], columns: NDArray[Any], missing: NDArray[Any]
    ) -> None:
        """Unknown categories go the way of NaN, so a set holds those that go the other way."""
        nodes, sets = np.array(list(bits), np.intp), []
        for node, words in bits.items():
            lefts, codes = bit_set(words.tolist()), enumerate(self.codes[columns[node]])
            sets.append(frozenset(code for at, code in codes if (at in lefts) != missing[node]))
        splits.test_sets(nodes, sets, False, go_left=missing[nodes] == 0, exact=True)


def leaf_values(learners: Sequence[Any]) -> list[NDArray[np.float64]]:
    """For each tree, as (leaves, classes or outputs)."""
    check_size(sum(learner.tree_.node_count for learner in learners))
    trees = (learner.tree_ for learner in learners)
    return [tree.value[tree.children_left < 0].reshape(tree.n_leaves, -1) for tree in trees]


def splits_of(learners: Sequence[Any], encoding: Encoding, numbers: NDArray[Any]) -> Splits:
    """`numbers` give each leaf, in the order of `leaf_values`, its place in the ensemble's."""
    trees = [learner.tree_ for learner in learners]
    states = [tree.__getstate__()["nodes"] for tree in trees]
    refuse_unknown(states[0].dtype.names, _TREE_FIELDS, "tree field")
    lefts, rights, columns, limits, missing = (
        np.concatenate([state[name] for state in states])
        for name in ("left_child", "right_child", "feature", "threshold", "missing_go_to_left")
    )
    is_leaf = lefts < 0
    lefts[is_leaf] = rights[is_leaf] = ~numbers
    splits = Splits(list(map(len, states)), columns, limits, missing, lefts, rights, inclusive=True)
    bits = {}
    for tree, state, start in zip(trees, states, splits.starts.tolist(), strict=False):
        kinds = getattr(tree, "split_kind", _BY_THRESHOLD)
        for node in np.flatnonzero((kinds != _BY_THRESHOLD) & (state["left_child"] >= 0)).tolist():
            if tree.split_kind[node] != _BY_BITS or columns[start + node] not in encoding.codes:
                raise Error("random splits of categories, as extra trees make, are not supported")
            bits[start + node] = state["left_cat_bitset"][node]
    encoding.test_sets(splits, bits, columns, missing)
    return splits


def histogram_splits(trees: Sequence[Any], encoding: Encoding) -> tuple[Splits, NDArray[Any]]:
    """And the leaves. These trees see the categorical columns first."""
    refuse_unknown(trees[0].nodes.dtype.names, _HISTOGRAM_FIELDS, "tree field")
    nodes = np.concatenate([tree.nodes for tree in trees])
    plain = (index for index in range(encoding.columns.count) if index not in encoding.codes)
    columns, is_leaf = (
        np.take([*encoding.codes, *plain], nodes["feature_idx"]),
        nodes["is_leaf"] > 0,
    )
    ways = with_leaves(is_leaf, nodes["left"].astype(int), nodes["right"].astype(int))
    sizes, missing = [len(tree.nodes) for tree in trees], nodes["missing_go_to_left"] > 0
    splits = Splits(sizes, columns, nodes["num_threshold"], missing, *ways, inclusive=True)
    bits = {}
    for node in np.flatnonzero(nodes["is_categorical"] & ~is_leaf).tolist():
        tree = trees[int(np.searchsorted(splits.starts, node, "right")) - 1]
        bits[node] = tree.raw_left_cat_bitsets[nodes["bitset_idx"][node]]
    encoding.test_sets(splits, bits, columns, missing)
    return splits, nodes["value"][is_leaf]


def _known_categories(estimator: Any, encoder: str) -> dict[int, list[Any]]:
    if getattr(estimator, "is_categorical_", None) is None:
        return {}
    found = estimator._preprocessor.named_transformers_[encoder].categories_
    places = np.flatnonzero(estimator.is_categorical_).tolist()
    return {
        index: [value for value in values if not _is_nan(value)]
        for index, values in zip(places, found, strict=True)
    }


def _is_nan(value: object) -> bool:
    return isinstance(value, float | np.floating) and math.isnan(value)
