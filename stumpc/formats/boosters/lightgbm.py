"""LightGBM's text models. LightGBM compares with `<=`, and compares and adds in float64."""

import math
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error, require
from stumpc.formats.boosters.assembly import assembled, class_labels, two_classes, with_leaf_counts
from stumpc.formats.boosters.lightgbm_columns import read_columns
from stumpc.formats.boosters.options import check_estimator, is_classifier, refuse_unknown
from stumpc.formats.boosters.splits import Splits
from stumpc.formats.importing import bit_sets, singles
from stumpc.formats.parsing import brief, expecting
from stumpc.model import Head, Identity, Model, Softmax
from stumpc.model.heads import Link
from stumpc.model.limits import COUNTED_TREES, MAX_OUTPUTS

Fields = dict[str, str]

(_ZERO,) = singles([1e-35])  # LightGBM takes any value this close to zero for zero
_HALF = 1.5 * 2.0**-53 + 2.0**-105  # the lowest log-odds whose float64 sigmoid exceeds one half
# The bits of a node's decision type.
_IS_SET, _MISSING_GOES_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8

_VERSIONS = "v2 v3 v4"
_HEADER = """version num_class num_tree_per_iteration label_index max_feature_idx objective
    average_output feature_names monotone_constraints feature_infos tree_sizes"""
_TREE = """num_leaves num_cat split_feature split_gain threshold decision_type left_child
    right_child leaf_value leaf_weight leaf_count internal_value internal_weight internal_count
    cat_boundaries cat_threshold is_linear shrinkage"""
_OPTIONS = """boosting_type num_leaves max_depth learning_rate n_estimators subsample_for_bin
    objective class_weight min_split_gain min_child_weight min_child_samples subsample
    subsample_freq colsample_bytree reg_alpha reg_lambda random_state n_jobs importance_type"""
# Other keywords only train, and the file holds all that they lead to.
_OPTIONS_TO_PREDICT = "pred_early_stop_freq pred_early_stop_margin predict_disable_shape_check"

_LINKS: dict[Link, str] = {
    "identity": "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom",
    "exp": "poisson gamma tweedie",
    "softplus": "cross_entropy_lambda",
    "sigmoid": "binary cross_entropy multiclassova",
    "softmax": "multiclass",
}
_ONLY_A_LEAF = {
    "split_feature": "0", "threshold": "0", "decision_type": "0", "left_child": "-1",
    "right_child": "-1",
}  # fmt: skip


def from_estimator(estimator: Any) -> Model:
    check_estimator(estimator, _OPTIONS)
    in_use = [key for key, value in estimator.get_params().items() if "pred" in key and value]
    refuse_unknown(in_use, _OPTIONS_TO_PREDICT, "LightGBM option")
    classes = list(estimator.classes_) if is_classifier(estimator) else ()
    return from_text(estimator.booster_.model_to_string(), classes)


def from_booster(booster: Any) -> Model:
    return from_text(booster.model_to_string())  # it ends at the best iteration


def from_text(text: str, classes: Sequence[Any] | None = None) -> Model:
    """An estimator gives its `classes`, or none if it is a regressor. Else the objective says."""
    with expecting("LightGBM model"):
        body, end, footer = text.partition("end of trees")
        require(end, "the LightGBM model is truncated: it has no 'end of trees'")
        header, *trees = map(_fields, body.replace("\r", "").split("\nTree="))
        refuse_unknown([header.get("version", "v2")], _VERSIONS, "LightGBM format")
        refuse_unknown(header, _HEADER, "LightGBM field")
        outputs = int(header.get("num_tree_per_iteration", header["num_class"]))
        require(1 <= outputs <= MAX_OUTPUTS, f"a model has 1 to {MAX_OUTPUTS:,} outputs")
        rounds = max(1, len(trees) // outputs) if "average_output" in header else 1  # in a forest
        head = _head(header.get("objective", "custom"), outputs, rounds, classes)
        splits, leaves = _splits(trees)
        ensemble = splits.ensemble(
            leaves, np.arange(len(trees)) % outputs, biases=(0.0,) * outputs,
            divisor=1.0 if head.labels else float(rounds),
        )  # fmt: skip
        model = assembled(read_columns(header, footer), ensemble, head, _HALF / head.link_scale)
        counts = [n for tree in trees[:COUNTED_TREES] for n in tree.get("leaf_count", "").split()]
        return with_leaf_counts(model, ensemble, counts)


def _fields(block: str) -> Fields:
    """A tree's block starts with its number."""
    pairs = map(str.partition, block.split("\n")[1:], repeat("="))
    return {key: value for key, _, value in pairs if key}


def _head(objective: str, outputs: int, rounds: int, classes: Sequence[Any] | None) -> Head:
    name, *words = objective.split()
    options = {key: value for key, _, value in (word.partition(":") for word in words)}
    refuse_unknown([name], " ".join(_LINKS.values()), "objective")
    refuse_unknown(options, "sigmoid num_class sqrt", "objective's option")
    link = next(link for link, names in _LINKS.items() if name in names.split())
    scale = float(options.get("sigmoid", 1))
    if not 1e-30 < scale < 1e30:
        raise ValueError(f"sigmoid:{scale} is out of range")
    gives_chances = link in ("sigmoid", "softmax")
    if classes is None:
        classes = range(max(outputs, 2) * gives_chances)
    if not classes:
        return Identity("square" if "sqrt" in options and link == "identity" else link, scale)
    require(gives_chances, f"a classifier with the objective {brief(name)} is not supported")
    if outputs == 1:
        return two_classes(classes, scale / rounds)
    return Softmax(class_labels(classes), link, scale / rounds)


def _splits(trees: list[Fields]) -> tuple[Splits, NDArray[np.float64]]:
    if any(int(tree.get("is_linear", 0)) for tree in trees):
        raise Error("linear trees (linear_tree=true) are not supported")
    refuse_unknown(set().union(*trees), _TREE, "LightGBM field")
    counts = [int(tree["num_leaves"]) for tree in trees]
    leaves, sizes = _joined(trees, "leaf_value", counts, float), [max(n - 1, 1) for n in counts]
    trees = [tree if n > 1 else _ONLY_A_LEAF for tree, n in zip(trees, counts, strict=True)]
    columns, limits, kinds, *ways = (
        _joined(trees, key, sizes, float if key == "threshold" else int) for key in _ONLY_A_LEAF
    )
    if ((kinds < 0) | (kinds >= _ZERO_IS_MISSING | _NAN_IS_MISSING)).any():
        raise Error("a tree has a decision_type that is unknown to this stumpc")
    own = np.array(counts, int)
    in_range = ~np.minimum(*ways) < own.repeat(sizes)
    require(in_range.all(), "a node of a tree has a child index out of range")
    lefts, rights = (way - (way < 0) * (own.cumsum() - own).repeat(sizes) for way in ways)
    knows_missing = kinds & (_ZERO_IS_MISSING | _NAN_IS_MISSING)
    missing_left = np.where(knows_missing, kinds & _MISSING_GOES_LEFT, limits >= 0)
    beside_zero = np.where(limits >= 0, _ZERO, math.nextafter(-_ZERO, -math.inf))
    widened = np.where(abs(limits) <= _ZERO, beside_zero, limits)
    splits = Splits(sizes, columns, widened, missing_left, lefts, rights, inclusive=True)
    if len(nodes := np.flatnonzero(kinds & _IS_SET)):
        splits.test_sets(nodes, _sets(trees, splits.starts, nodes, limits), False, go_left=True)
    nodes = np.flatnonzero(kinds & (_IS_SET | _ZERO_IS_MISSING) == _ZERO_IS_MISSING)
    splits.divert(nodes, -_ZERO, _ZERO, missing_left[nodes])
    return splits, leaves


def _joined(trees: list[Fields], key: str, counts: list[int], kind: type) -> NDArray[Any]:
    """One field's numbers, for each tree in turn."""
    lines = [tree[key].strip() for tree in trees]
    numbers: NDArray[Any] = np.fromstring(" ".join(lines), kind, sep=" ")
    if [line.count(" ") + 1 for line in lines] != counts or len(numbers) != sum(counts):
        raise ValueError(f"a tree's {key} has the wrong number of values")
    return numbers


def _sets(
    trees: list[Fields], starts: NDArray[Any], nodes: NDArray[Any], limits: NDArray[Any]
) -> list[frozenset[int]]:
    """Of these nodes. The limit of each is the place of its set among its tree's."""
    owners, places = np.unique(np.searchsorted(starts, nodes, "right") - 1, return_inverse=True)
    trees = [trees[owner] for owner in owners.tolist()]
    counts = np.array([int(tree["num_cat"]) for tree in trees])
    offsets = _joined(trees, "cat_boundaries", (counts + 1).tolist(), int)
    ends = (counts + 1).cumsum() - 1
    sizes = np.delete(np.diff(offsets), ends[:-1])
    own = limits[nodes]
    in_order = not offsets[ends - counts].any() and (sizes >= 0).all()
    if not (in_order and ((own >= 0) & (own < counts[places])).all()):
        raise ValueError("a node's set is out of range")
    sets = bit_sets(_joined(trees, "cat_threshold", offsets[ends].tolist(), int), sizes)
    return [sets[at] for at in ((counts.cumsum() - counts)[places] + own.astype(int)).tolist()]
