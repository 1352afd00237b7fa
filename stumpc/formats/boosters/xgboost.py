"""XGBoost's JSON models. XGBoost compares with `<`, and compares and adds in float32."""

import json
import math
from typing import Any

import numpy as np

from stumpc.errors import Error
from stumpc.formats.boosters.options import check_estimator, refuse_unknown
from stumpc.formats.boosters.trees import (
    ABOVE_ZERO,
    Entries,
    divert,
    graph,
    in_set,
    plain_values,
    spans,
    two_labels,
)
from stumpc.formats.importing import singles
from stumpc.formats.parsing import brief, expecting, storable
from stumpc.model import Column, Columns, Graph, InSet, Label, Less, Model, Node, Sum, Threshold

# For each objective, the lowest margin that gives class 1. Up to 1.5 * 2^-24, a float32 sigmoid
# still rounds to one half.
_THRESHOLDS = {"binary:logistic": 1.5 * 2.0**-24 + 2.0**-47, "binary:hinge": ABOVE_ZERO}
_LATEST_MAJOR, _WHOLE_CATEGORIES = 3, [3, 4]  # releases

_FIELDS = {
    "document": "learner version",
    "learner": """attributes feature_names feature_types gradient_booster learner_model_param
        objective""",
    "learner_model_param": "base_score boost_from_average num_class num_feature num_target",
    "objective": "name reg_loss_param",
    "reg_loss_param": "scale_pos_weight",
    "gradient_booster": "name model gbtree weight_drop",
    "gbtree": "name model",
    "model": "cats gbtree_model_param iteration_indptr tree_info trees weight_drop",
    "gbtree_model_param": "num_parallel_tree num_trees size_leaf_vector",
    "cats": "enc feature_segments sorted_idx",
    "enc": "offsets type values",
    "trees": """base_weights categories categories_nodes categories_segments categories_sizes
        default_left id leaf_child_counts left_children loss_changes parents right_children
        split_conditions split_indices split_type sum_hessian tree_param""",
    "tree_param": "num_deleted num_feature num_nodes size_leaf_vector",
}
_OPTIONS = """base_score booster callbacks colsample_bylevel colsample_bynode colsample_bytree
    device early_stopping_rounds enable_categorical eval_metric feature_types feature_weights gamma
    gpu_id grow_policy importance_type interaction_constraints learning_rate max_bin
    max_cat_threshold max_cat_to_onehot max_delta_step max_depth max_leaves min_child_weight missing
    monotone_constraints multi_strategy n_estimators n_jobs num_parallel_tree objective predictor
    random_state reg_alpha reg_lambda sampling_method scale_pos_weight subsample tree_method
    use_label_encoder validate_parameters verbosity"""


def from_estimator(estimator: Any) -> Model:
    check_estimator(estimator, _OPTIONS)
    missing = math.nan if estimator.missing is None else estimator.missing
    return from_booster(estimator.get_booster(), True, missing)


def from_booster(booster: Any, stop_at_best: bool = False, missing: float = math.nan) -> Model:
    return from_document(json.loads(booster.save_raw("json")), stop_at_best, missing)


def from_document(
    document: Any, stop_at_best: bool | None = None, missing: float = math.nan
) -> Model:
    """The model in a parsed file. `missing` is a value that counts as NaN.

    After early stopping, XGBClassifier predicts with the rounds up to the best, and Booster with
    all of them. By default, the one that saved the file is followed.
    """
    with expecting("XGBoost model"):
        learner = document["learner"]
        parameters, attributes = learner["learner_model_param"], learner.get("attributes", {})
        objective = _objective(learner)
        forest, weights = _forest(learner["gradient_booster"])
        version = document["version"]
        if version[0] > _LATEST_MAJOR:
            raise Error(f"models of XGBoost {brief(version[0])} are unknown to this stumpc")
        _check_fields("document", document)
        trees = list(zip(forest["trees"], weights, strict=True))
        if stop_at_best is None:
            stop_at_best = "scikit_learn" in attributes
        if stop_at_best and "best_iteration" in attributes:
            each_round = int(forest["gbtree_model_param"].get("num_parallel_tree", 1))
            trees = trees[: (int(attributes["best_iteration"]) + 1) * each_round]
        terms = tuple(_tree(tree, weight, *singles([missing])) for tree, weight in trees)
        bias = _bias(parameters["base_score"], objective)
        labels = json.loads(attributes.get("scikit_learn", "{}")).get("classes_", (0, 1))
        rule = Sum(terms, _THRESHOLDS[objective], bias, precision="float32")
        return Model(_columns(learner, forest, version), rule, Threshold(two_labels(labels)))


def _check_fields(name: str, value: Any) -> None:
    for fields in value if isinstance(value, list) else [value]:
        refuse_unknown(fields, _FIELDS[name], "XGBoost field")
        for key in _FIELDS.keys() & fields:
            _check_fields(key, fields[key])


def _objective(learner: Any) -> str:
    name, parameters = str(learner["objective"]["name"]), learner["learner_model_param"]
    if int(parameters["num_class"]) > 1:
        raise Error(f"multi-class models ({brief(name)}) are not supported, only binary ones")
    if name not in _THRESHOLDS:
        kind = {"reg": "regression ", "rank": "ranking "}.get(name.partition(":")[0], "")
        raise Error(
            f"the {kind}objective {brief(name)} is not supported, only {' and '.join(_THRESHOLDS)}"
        )
    if int(parameters.get("num_target", 1)) > 1:
        raise Error("multi-label models are not supported, only binary ones")
    return name


def _forest(booster: Any) -> tuple[Any, list[float]]:
    """The node that holds the trees, and the weight of each."""
    if booster["name"] not in ("gbtree", "dart"):
        raise Error(f"the booster {brief(booster['name'])} is not supported, only gbtree and dart")
    forest = booster.get("gbtree", booster)["model"]
    weights = booster.get("weight_drop") or forest.get("weight_drop")
    return forest, singles(weights or [1.0] * len(forest["trees"]))


def _bias(base_score: str, objective: str) -> float:
    (base,) = singles([float(base_score.strip("[]"))])
    if objective != "binary:logistic":
        return base
    if not 1e-30 < base < 1:
        raise Error(f"the base score {base:g} is not between 0 and 1")
    return singles([-math.log(np.float32(1) / np.float32(base) - np.float32(1))])[0]


def _columns(learner: Any, forest: Any, version: list[int]) -> Columns:
    count = int(learner["learner_model_param"]["num_feature"])
    names = tuple(map(storable, learner.get("feature_names", ())))
    stored = forest.get("cats", {}).get("enc", ())
    if any(categories := tuple(_categories(column, version) for column in stored)):
        return Columns(count, names, "float32", categories)
    return Columns(count, names, "float32", takes_codes=True)


def _categories(column: Any, version: list[int]) -> tuple[Label, ...]:
    if "offsets" not in column:
        return plain_values(column["values"])
    text = bytes(byte % 256 for byte in column["values"])  # they are signed
    if version < _WHOLE_CATEGORIES and not text.isascii():
        raise Error(
            "this XGBoost cuts short the categories that are not ASCII; train with 3.4 or later"
        )
    return tuple(text[start:end].decode() for start, end in spans(column["offsets"]))


def _tree(tree: Any, weight: float, missing: float) -> Graph[float]:
    lefts, rights, defaults = tree["left_children"], tree["right_children"], tree["default_left"]
    columns = [Column(int(index)) for index in tree["split_indices"]]
    values = singles(tree["split_conditions"])  # a node's threshold, or a leaf's value
    leaves = singles(value * weight for value in values)
    entries: Entries = [
        leaf if left == -1 else Node(Less(column, value, bool(default)), left, right)
        for column, value, leaf, default, left, right in zip(
            columns, values, leaves, defaults, lefts, rights, strict=True
        )
    ]
    if not set(tree.get("split_type", ())) <= {0, 1}:
        raise Error("a tree has a split_type that is unknown to this stumpc")
    for index, members in _sets(tree).items():
        test = InSet(columns[index], members, not defaults[index])
        entries[index] = in_set(entries, test, rights[index], lefts[index])
        if 0 in members:  # XGBoost does not take -0.5 for category 0
            divert(entries, index, -math.inf, -ABOVE_ZERO, lefts[index])
    if not math.isnan(missing):
        for index, (left, right) in enumerate(zip(lefts, rights, strict=True)):
            if left != -1:
                divert(entries, index, missing, missing, left if defaults[index] else right)
    return graph(entries)


def _sets(tree: Any) -> dict[int, frozenset[int]]:
    """The categories that go right, for each node that tests a set."""
    values = tree.get("categories", [])
    pieces = spans([*tree.get("categories_segments", ()), len(values)])
    return {
        index: frozenset(map(int, values[start:end]))
        for index, (start, end) in zip(tree.get("categories_nodes", ()), pieces, strict=True)
    }
