"""scikit-learn's fitted trees, forests and boosters."""

from typing import Any

import numpy as np

from stumpc.errors import Error, require
from stumpc.formats.boosters.assembly import (
    ABOVE_ZERO,
    assembled,
    class_labels,
    two_classes,
    with_leaf_counts,
)
from stumpc.formats.boosters.options import check_estimator, is_classifier, refuse_unknown
from stumpc.formats.boosters.scikit_trees import Encoding, histogram_splits, leaf_values, splits_of
from stumpc.model import Head, Identity, Model, Softmax
from stumpc.model.limits import COUNTED_TREES

_GROWING = """ccp_alpha criterion max_depth max_features max_leaf_nodes min_impurity_decrease
    min_samples_leaf min_samples_split min_weight_fraction_leaf random_state"""
_BOOSTING = """learning_rate loss n_iter_no_change tol validation_fraction verbose warm_start"""
_TREE_OPTIONS = f"{_GROWING} categorical_features class_weight monotonic_cst splitter"
_ADA_OPTIONS = "algorithm estimator learning_rate n_estimators random_state"
_GRADIENT_OPTIONS = f"{_GROWING} {_BOOSTING} init n_estimators subsample"
_HISTOGRAM_OPTIONS = f"""{_BOOSTING} categorical_features class_weight early_stopping
    interaction_cst l2_regularization max_bins max_depth max_features max_iter max_leaf_nodes
    min_samples_leaf monotonic_cst random_state scoring"""
_FOREST_OPTIONS = f"""{_TREE_OPTIONS} bootstrap max_samples n_estimators n_jobs oob_score verbose
    warm_start"""
_CONSTANT_STARTS = "prior", "most_frequent", "mean", "median", "quantile", "constant"
_COUNTED_LEAVES = 4000  # fewer trees will do if they are large
_PLAIN_LOSSES = "squared_error absolute_error huber quantile"


def forest(estimator: Any) -> Model:
    """Or one tree. A classifier's leaves hold chances, and the pure ones are shared."""
    learners = getattr(estimator, "estimators_", [estimator])
    check_estimator(estimator, _FOREST_OPTIONS)
    encoding = Encoding(estimator, "categorical", "float32")
    leaves = np.concatenate(leaf_values(learners))
    head: Head = Identity()
    numbers = np.arange(len(leaves))
    if is_classifier(estimator):
        require(estimator.n_outputs_ == 1, "classifiers of several outputs are not supported")
        head = Softmax(class_labels(estimator.classes_), "identity")
        mixed = (np.count_nonzero(leaves, 1) > 1) | (leaves.max(1) != 1)
        numbers = np.where(mixed, len(head.labels) + mixed.cumsum() - 1, leaves.argmax(1))
        leaves = np.concatenate([np.eye(len(head.labels)), leaves[mixed]])
    trees = splits_of(learners, encoding, numbers).ensemble(
        leaves, biases=(0.0,) * leaves.shape[1], divisor=float(len(learners))
    )
    return _counted(assembled(encoding.columns, trees, head), learners, encoding)


def ada_boost(estimator: Any) -> Model:
    """Each tree votes with its weight. Scores have scikit-learn's scale."""
    check_estimator(estimator, _ADA_OPTIONS)
    labels, learners = class_labels(estimator.classes_), estimator.estimators_
    if not hasattr(learners[0], "tree_"):
        raise Error(f"AdaBoost of {type(learners[0]).__name__} is not supported, only of trees")
    check_estimator(learners[0], _TREE_OPTIONS)
    refuse_unknown([getattr(estimator, "algorithm", "SAMME")], "SAMME deprecated", "algorithm")
    encoding = Encoding(estimator, "categorical", "float32", learners[0])
    count, whole = len(labels), float(estimator.estimator_weights_.sum())
    weights = estimator.estimator_weights_[: len(learners)]  # it may stop early
    # Each tree has a leaf for each class, which votes for it and a little against the others.
    choices = [tree * count + own.argmax(1) for tree, own in enumerate(leaf_values(learners))]
    splits = splits_of(learners, encoding, np.concatenate(choices))
    if count == 2:
        trees = splits.ensemble(np.outer(2 * weights / whole, [-1, 1]).ravel())
        model = assembled(encoding.columns, trees, two_classes(labels), ABOVE_ZERO)
        return _counted(model, learners, encoding)
    votes = weights[:, None, None] * np.where(np.eye(count), 1, -1 / (count - 1))
    trees = splits.ensemble(votes.reshape(-1, count), biases=(0.0,) * count, divisor=whole)
    head = Softmax(labels, link_scale=1 / (count - 1))
    return _counted(assembled(encoding.columns, trees, head), learners, encoding)


def gradient_boosting(estimator: Any) -> Model:
    check_estimator(estimator, f"{_GRADIENT_OPTIONS} alpha")
    head, start = _head(estimator), estimator.init_
    if start != "zero" and getattr(start, "strategy", "") not in _CONSTANT_STARTS:
        raise Error(f"init={type(start).__name__} is not supported, only a constant first score")
    encoding, learners = (
        Encoding(estimator, "categorical", "float32"),
        estimator.estimators_.ravel(),
    )
    (biases,) = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32))
    leaves = estimator.learning_rate * np.concatenate(leaf_values(learners))
    trees = splits_of(learners, encoding, np.arange(len(leaves))).ensemble(
        leaves, np.arange(len(learners)) % len(biases), biases=tuple(biases.tolist())
    )
    return _counted(assembled(encoding.columns, trees, head), learners, encoding)


def histogram_boosting(estimator: Any) -> Model:
    check_estimator(estimator, f"{_HISTOGRAM_OPTIONS} quantile")
    head, encoding = _head(estimator), Encoding(estimator, "encoder", "float64")
    learners = [tree for trees in estimator._predictors for tree in trees]
    biases = tuple(estimator._baseline_prediction.ravel().tolist())
    splits, leaves = histogram_splits(learners, encoding)
    trees = splits.ensemble(leaves, np.arange(len(learners)) % len(biases), biases=biases)
    model = assembled(encoding.columns, trees, head, ABOVE_ZERO)
    first = np.concatenate([tree.nodes for tree in learners[:COUNTED_TREES]])
    return with_leaf_counts(model, trees, first["count"][first["is_leaf"] > 0])


def _counted(model: Model, learners: Any, encoding: Encoding) -> Model:
    """The model's own trees may share their leaves, so the first are made again."""
    if len(learners) < 2:
        return model
    first = learners[: min(COUNTED_TREES, _COUNTED_LEAVES // learners[0].tree_.n_leaves + 1)]
    trees = (learner.tree_ for learner in first)
    counts = np.concatenate([tree.n_node_samples[tree.children_left < 0] for tree in trees])
    splits = splits_of(first, encoding, np.arange(len(counts)))
    return with_leaf_counts(model, splits.ensemble(counts), counts)


def _head(booster: Any) -> Head:
    loss = booster.loss
    require(isinstance(loss, str), f"the loss {type(loss).__name__} is not supported")
    if not is_classifier(booster):
        refuse_unknown([loss], f"{_PLAIN_LOSSES} poisson gamma", "loss")
        return Identity("identity" if loss in _PLAIN_LOSSES.split() else "exp")
    refuse_unknown([loss], "log_loss exponential", "loss")
    if len(labels := class_labels(booster.classes_)) > 2:
        return Softmax(labels)
    return two_classes(labels, 2.0 if loss == "exponential" else 1.0)
