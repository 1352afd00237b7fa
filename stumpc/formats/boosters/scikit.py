"""scikit-learn's fitted AdaBoost, gradient boosting and histogram gradient boosting classifiers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.boosters.options import check_estimator, refuse_unknown
from stumpc.formats.boosters.trees import (
    ABOVE_ZERO,
    Entries,
    at_most,
    graph,
    in_set,
    plain_values,
    two_labels,
)
from stumpc.formats.importing import bit_set
from stumpc.formats.tables.categories import Categories, is_worded
from stumpc.model import Column, Columns, Graph, InSet, Model, Node, Sum, Threshold
from stumpc.model.inputs import Precision

_GROWING = """ccp_alpha criterion max_depth max_features max_leaf_nodes min_impurity_decrease
    min_samples_leaf min_samples_split min_weight_fraction_leaf random_state"""
_BOOSTING = """learning_rate loss n_iter_no_change tol validation_fraction verbose warm_start"""
_TREE_OPTIONS = f"{_GROWING} categorical_features class_weight monotonic_cst splitter"
_ADA_OPTIONS = "algorithm estimator learning_rate n_estimators random_state"
_GRADIENT_OPTIONS = f"{_GROWING} {_BOOSTING} init n_estimators subsample"
_HISTOGRAM_OPTIONS = f"""{_BOOSTING} categorical_features class_weight early_stopping
    interaction_cst l2_regularization max_bins max_depth max_features max_iter max_leaf_nodes
    min_samples_leaf monotonic_cst random_state scoring"""
_TREE_FIELDS = """left_child right_child feature threshold left_cat_bitset impurity n_node_samples
    weighted_n_node_samples missing_go_to_left split_kind"""
_HISTOGRAM_FIELDS = """is_leaf value feature_idx num_threshold missing_go_to_left left right
    is_categorical bitset_idx count gain depth bin_threshold"""
_BY_THRESHOLD, _BY_BITS = 0, 1  # kinds of split
_LINK_SCALES = {"log_loss": 1.0, "exponential": 2.0}

Known = dict[int, Categories]  # by column


def ada_boost(estimator: Any) -> Model:
    """Each tree votes with its weight. Scores are scaled to span -2 to 2, as scikit-learn's are."""
    check_estimator(estimator, _ADA_OPTIONS)
    labels, first = two_labels(estimator.classes_), estimator.estimators_[0]
    if not hasattr(first, "tree_"):
        raise Error(f"AdaBoost of {type(first).__name__} is not supported, only of trees")
    check_estimator(first, _TREE_OPTIONS)
    refuse_unknown([getattr(estimator, "algorithm", "SAMME")], "SAMME deprecated", "algorithm")
    known = _known_categories(first, "categorical")
    codes = _codes(known, "float32")
    weights = 2 * estimator.estimator_weights_ / estimator.estimator_weights_.sum()
    terms = []
    for learner, weight in zip(estimator.estimators_, weights, strict=False):  # it may stop early
        votes = learner.classes_[learner.tree_.value[:, 0].argmax(1)] == estimator.classes_[1]
        terms.append(_tree(learner.tree_, np.where(votes, weight, -weight), codes))
    columns = _columns(estimator, "float32", known)
    return Model(columns, Sum(tuple(terms), ABOVE_ZERO), Threshold(labels))


def gradient_boosting(estimator: Any) -> Model:
    check_estimator(estimator, _GRADIENT_OPTIONS)
    labels = two_labels(estimator.classes_)
    refuse_unknown([estimator.loss], " ".join(_LINK_SCALES), "loss")
    start = estimator.init_
    if start != "zero" and getattr(start, "strategy", "") not in ("prior", "most_frequent"):
        raise Error(f"init={type(start).__name__} is not supported, only a constant first score")
    bias = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32)).item()
    trees = (learner.tree_ for learner in estimator.estimators_[:, 0])
    terms = tuple(_tree(tree, estimator.learning_rate * tree.value[:, 0, 0], {}) for tree in trees)
    head = Threshold(labels, _LINK_SCALES[estimator.loss])
    return Model(_columns(estimator, "float32", {}), Sum(terms, 0.0, bias), head)


def histogram_boosting(estimator: Any) -> Model:
    check_estimator(estimator, _HISTOGRAM_OPTIONS)
    labels = two_labels(estimator.classes_)
    if estimator.loss != "log_loss":
        raise Error(f"the loss {type(estimator.loss).__name__} is not supported, only log_loss")
    known = _known_categories(estimator, "encoder")
    columns, codes = _columns(estimator, "float64", known), _codes(known, "float64")
    # Its trees see the categorical columns first, each with its values numbered in order.
    order = [*known, *(index for index in range(columns.count) if index not in known)]
    terms = tuple(_histogram_tree(tree, order, codes) for (tree,) in estimator._predictors)
    rule = Sum(terms, ABOVE_ZERO, estimator._baseline_prediction.item())
    return Model(columns, rule, Threshold(labels))


def _columns(estimator: Any, precision: Precision, known: Known) -> Columns:
    count, names = int(estimator.n_features_in_), getattr(estimator, "feature_names_in_", ())
    worded = {index: values for index, values in known.items() if is_worded(values)}
    listed = tuple(worded.get(index, ()) for index in range(count)) if worded else ()
    # 2.5 is an unknown category, not 2
    return Columns(count, tuple(map(str, names)), precision, listed, exact_sets=bool(known))


def _tree(tree: Any, values: NDArray[np.float64], codes: dict[int, list[Any]]) -> Graph[float]:
    nodes = tree.__getstate__()["nodes"]
    refuse_unknown(nodes.dtype.names, _TREE_FIELDS, "tree field")
    fields = nodes[["feature", "threshold", "missing_go_to_left", "left_child", "right_child"]]
    kinds = getattr(tree, "split_kind", np.full(len(nodes), _BY_THRESHOLD)).tolist()
    entries: Entries = values.tolist()
    for place, (index, limit, missing_left, left, right) in enumerate(fields.tolist()):
        if left < 0:
            continue
        if kinds[place] == _BY_THRESHOLD:
            entries[place] = at_most(Column(index), limit, bool(missing_left), left, right)
        elif kinds[place] == _BY_BITS and index in codes:
            bits = nodes["left_cat_bitset"][place]
            entries[place] = _set(entries, index, codes[index], bits, missing_left, left, right)
        else:
            raise Error("random splits of categories, as extra trees make, are not supported")
    return graph(entries)


def _histogram_tree(tree: Any, order: list[int], codes: dict[int, list[Any]]) -> Graph[float]:
    refuse_unknown(tree.nodes.dtype.names, _HISTOGRAM_FIELDS, "tree field")
    entries: Entries = tree.nodes["value"].tolist()
    for place, node in enumerate(tree.nodes[_HISTOGRAM_FIELDS.split()].tolist()):
        is_leaf, _, seen, limit, missing_left, left, right, is_set, set_index, *_ = node
        if is_leaf:
            continue
        index = order[seen]
        if is_set:
            bits = tree.raw_left_cat_bitsets[set_index]
            entries[place] = _set(entries, index, codes[index], bits, missing_left, left, right)
        else:
            entries[place] = at_most(Column(index), limit, bool(missing_left), left, right)
    return graph(entries)


def _set(
    entries: Entries, index: int, codes: list[Any], bits: NDArray[np.uint32], missing_left: int,
    left: int, right: int,
) -> Node:  # fmt: skip
    """Unknown categories go the way of NaN, so the set holds those that go the other way."""
    lefts = bit_set(bits.tolist())
    others = frozenset(c for place, c in enumerate(codes) if (place in lefts) != missing_left)
    children = (right, left) if missing_left else (left, right)
    return in_set(entries, InSet(Column(index), others), *children, exact=True)


def _known_categories(estimator: Any, encoder: str) -> Known:
    if getattr(estimator, "is_categorical_", None) is None:
        return {}
    found = estimator._preprocessor.named_transformers_[encoder].categories_
    places = np.flatnonzero(estimator.is_categorical_).tolist()
    return {
        index: plain_values(value for value in values if not _is_nan(value))
        for index, values in zip(places, found, strict=True)
    }


def _is_nan(value: object) -> bool:
    return isinstance(value, float | np.floating) and math.isnan(value)


def _codes(known: Known, precision: Precision) -> dict[int, list[Any]]:
    """What a row holds for each category: its place if it is text, else the number itself."""
    codes = {}
    for index, values in known.items():
        numbers = range(len(values)) if is_worded(values) else values
        codes[index] = np.array(numbers, precision).tolist()
        if len(set(codes[index])) < len(values):
            raise Error(f"two categories of column {index} are the same {precision}; use text")
    return codes
