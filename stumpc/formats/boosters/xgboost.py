"""XGBoost's JSON models. XGBoost compares with `<`, and compares and adds in float32."""

import json
import math
from typing import Any

import numpy as np

from stumpc.errors import Error
from stumpc.formats.boosters.trees import (
    ABOVE_ZERO,
    Entries,
    divert,
    graph,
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
        return Model(_columns(learner, forest), rule, Threshold(two_labels(labels)))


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


def _columns(learner: Any, forest: Any) -> Columns:
    count = int(learner["learner_model_param"]["num_feature"])
    categories = tuple(map(_categories, forest.get("cats", {}).get("enc", ())))
    names = tuple(map(storable, learner.get("feature_names", ())))
    return Columns(count, names, "float32", categories if any(categories) else ())


def _categories(column: Any) -> tuple[Label, ...]:
    values = column["values"]
    if "offsets" not in column:
        return plain_values(values)
    if not all(0 <= byte < 128 for byte in values):
        raise Error(
            "categories that are not ASCII are not supported: XGBoost stores them cut short"
        )
    return tuple(bytes(values[start:end]).decode() for start, end in spans(column["offsets"]))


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
    for index, members in _sets(tree).items():
        test = InSet(columns[index], members, not defaults[index])
        entries[index] = Node(test, rights[index], lefts[index])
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
