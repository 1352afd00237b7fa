"""scikit-learn's fitted AdaBoost, gradient boosting and histogram gradient boosting classifiers."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.boosters.trees import (
    ABOVE_ZERO,
    Entries,
    at_most,
    graph,
    plain_values,
    two_labels,
)
from stumpc.formats.importing import bit_set
from stumpc.model import Column, Columns, Graph, InSet, Label, Model, Node, Sum, Threshold
from stumpc.model.inputs import Precision
from stumpc.model.limits import MAX_CATEGORY


def ada_boost(estimator: Any) -> Model:
    """Each tree votes with its weight. Scores are scaled to span -2 to 2, as scikit-learn's are."""
    labels = two_labels(estimator.classes_)
    weights = 2 * estimator.estimator_weights_ / estimator.estimator_weights_.sum()
    terms = []
    for learner, weight in zip(estimator.estimators_, weights, strict=False):  # it may stop early
        if not hasattr(learner, "tree_"):
            raise Error(f"AdaBoost of {type(learner).__name__} is not supported, only of trees")
        votes = learner.classes_[learner.tree_.value[:, 0].argmax(1)] == estimator.classes_[1]
        terms.append(_tree(learner.tree_, np.where(votes, weight, -weight)))
    return Model(_columns(estimator, "float32"), Sum(tuple(terms), ABOVE_ZERO), Threshold(labels))


def gradient_boosting(estimator: Any) -> Model:
    labels = two_labels(estimator.classes_)
    start = estimator.init_
    if start != "zero" and getattr(start, "strategy", "") not in ("prior", "most_frequent"):
        raise Error(f"init={type(start).__name__} is not supported, only a constant first score")
    bias = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32)).item()
    trees = (learner.tree_ for learner in estimator.estimators_[:, 0])
    terms = tuple(_tree(tree, estimator.learning_rate * tree.value[:, 0, 0]) for tree in trees)
    output = Threshold(labels, 2.0 if estimator.loss == "exponential" else 1.0)
    return Model(_columns(estimator, "float32"), Sum(terms, 0.0, bias), output)


def histogram_boosting(estimator: Any) -> Model:
    labels = two_labels(estimator.classes_)
    if estimator.loss != "log_loss":
        raise Error(f"the loss {type(estimator.loss).__name__} is not supported, only log_loss")
    columns, known = _columns(estimator, "float64"), _known_categories(estimator)
    # Its trees see the categorical columns first, each with its values numbered in order.
    order = [*known, *(index for index in range(columns.count) if index not in known)]
    codes = [_codes(values) for values in known.values()]
    terms = tuple(_histogram_tree(tree, order, codes) for (tree,) in estimator._predictors)
    columns = replace(columns, exact_sets=bool(known))  # 2.5 is an unknown category, not 2
    if worded := {index: values for index, values in known.items() if _is_text(values)}:
        listed = tuple(worded.get(index, ()) for index in range(columns.count))
        columns = replace(columns, categories=listed)
    rule = Sum(terms, ABOVE_ZERO, estimator._baseline_prediction.item())
    return Model(columns, rule, Threshold(labels))


def _columns(estimator: Any, precision: Precision) -> Columns:
    names = tuple(map(str, getattr(estimator, "feature_names_in_", ())))
    return Columns(int(estimator.n_features_in_), names, precision)


def _tree(tree: Any, values: NDArray[np.float64]) -> Graph[float]:
    fields = (
        tree.feature, tree.threshold, tree.missing_go_to_left,
        tree.children_left, tree.children_right, values,
    )  # fmt: skip
    return graph(
        [
            value if left < 0 else at_most(Column(index), limit, bool(missing), left, right)
            for index, limit, missing, left, right, value in zip(
                *(field.tolist() for field in fields), strict=True
            )
        ]
    )


def _histogram_tree(tree: Any, order: list[int], codes: list[list[int]]) -> Graph[float]:
    fields = [
        "is_leaf", "value", "feature_idx", "num_threshold", "missing_go_to_left",
        "left", "right", "is_categorical", "bitset_idx",
    ]  # fmt: skip
    entries: Entries = []
    for node in tree.nodes[fields].tolist():
        is_leaf, value, index, limit, missing_left, left, right, is_set, set_index = node
        if is_leaf:
            entries.append(value)
        elif not is_set:
            entries.append(at_most(Column(order[index]), limit, bool(missing_left), left, right))
        else:  # unknown categories go the way of NaN, so the set holds those that go the other way
            lefts = bit_set(tree.raw_left_cat_bitsets[set_index].tolist())
            others = (c for place, c in enumerate(codes[index]) if (place in lefts) != missing_left)
            children = (right, left) if missing_left else (left, right)
            entries.append(Node(InSet(Column(order[index]), frozenset(others)), *children))
    return graph(entries)


def _known_categories(estimator: Any) -> dict[int, tuple[Label, ...]]:
    if estimator.is_categorical_ is None:
        return {}
    found = estimator._preprocessor.named_transformers_["encoder"].categories_
    return {
        index: plain_values(value for value in values if not _is_missing(value))
        for index, values in zip(
            np.flatnonzero(estimator.is_categorical_).tolist(), found, strict=True
        )
    }


def _is_missing(value: object) -> bool:
    return isinstance(value, float | np.floating) and math.isnan(value)


def _is_text(categories: tuple[Label, ...]) -> bool:
    return any(isinstance(category, str) for category in categories)


def _codes(categories: tuple[Label, ...]) -> list[int]:
    """What a row holds for each category: its place if it is text, else the number itself."""
    if _is_text(categories):
        return list(range(len(categories)))
    for category in categories:
        if not 0 <= float(category) <= MAX_CATEGORY or float(category) % 1:
            raise Error(
                f"the category {category} is not supported; "
                f"use text, or whole numbers from 0 to {MAX_CATEGORY:,}"
            )
    return list(map(int, categories))
