"""XGBoost's JSON and UBJSON models. It compares with `<`, and compares and adds in float32."""

import json
import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error, require
from stumpc.formats.boosters import ubjson
from stumpc.formats.boosters.assembly import (
    ABOVE_ZERO,
    assembled,
    class_labels,
    plain_values,
    two_classes,
    with_leaf_counts,
)
from stumpc.formats.boosters.options import check_estimator, is_classifier, refuse_unknown
from stumpc.formats.boosters.splits import Splits, spans, with_leaves
from stumpc.formats.importing import singles
from stumpc.formats.parsing import brief, expecting, storable
from stumpc.model import Columns, Ensemble, Head, Identity, Label, Model, Softmax
from stumpc.model.heads import Link
from stumpc.model.limits import COUNTED_TREES, MAX_OUTPUTS

_LINKS: dict[Link, str] = {
    "identity": """reg:squarederror reg:linear reg:squaredlogerror reg:pseudohubererror
        reg:absoluteerror reg:quantileerror reg:expectileerror rank:pairwise rank:ndcg rank:map
        binary:logitraw binary:hinge""",
    "exp": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "sigmoid": "binary:logistic reg:logistic",
    "softmax": "multi:softprob multi:softmax",
}
_CLASSIFYING = "binary:logistic", "binary:hinge", "multi:softprob", "multi:softmax"
_HALF = 1.5 * 2.0**-24 + 2.0**-47  # the lowest margin whose float32 sigmoid exceeds one half
_LATEST_MAJOR, _WHOLE_CATEGORIES, _SORTED_QUANTILES = 3, [3, 4], [3, 4]  # releases

_FIELDS = {
    "document": "learner version",
    "learner": """attributes feature_names feature_types gradient_booster learner_model_param
        objective""",
    "learner_model_param": "base_score boost_from_average num_class num_feature num_target",
    "objective": """name reg_loss_param softmax_multiclass_param quantile_loss_param aft_loss_param
        tweedie_regression_param poisson_regression_param pseudo_huber_param lambdarank_param
        lambda_rank_param expectile_loss_param ti+ tj-""",
    "reg_loss_param": "scale_pos_weight",
    "gradient_booster": "name model gbtree weight_drop",
    "gbtree": "name model",
    "model": "cats gbtree_model_param iteration_indptr tree_info trees weight_drop",
    "gbtree_model_param": "num_parallel_tree num_trees size_leaf_vector",
    "cats": "enc feature_segments sorted_idx",
    "enc": "offsets type values",
    "trees": """base_weights categories categories_nodes categories_segments categories_sizes
        default_left id leaf_child_counts leaf_weights left_children loss_changes parents
        right_children split_conditions split_indices split_type sum_hessian tree_param""",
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
    classes = list(estimator.classes_) if is_classifier(estimator) else ()
    return from_document(_document(estimator.get_booster()), True, missing, classes)


def from_booster(booster: Any) -> Model:
    return from_document(_document(booster), False)


def _document(booster: Any) -> Any:
    return ubjson.loads(bytes(booster.save_raw("ubj")))


def from_document(
    document: Any, stop_at_best: bool | None = None, missing: float = math.nan,
    classes: Sequence[Any] | None = None,
) -> Model:  # fmt: skip
    """The model in a parsed file. `missing` is a value that counts as NaN.

    After early stopping, an estimator predicts with the rounds up to the best, and a Booster with
    all of them. A regressor has no `classes`. By default, whatever saved the file is followed.
    """
    with expecting("XGBoost model"), np.errstate(all="ignore"):
        learner, version = document["learner"], document["version"]
        parameters, attributes = learner["learner_model_param"], learner.get("attributes", {})
        objective = str(learner["objective"]["name"])
        refuse_unknown([objective], " ".join(_LINKS.values()), "objective")
        link = next(link for link, names in _LINKS.items() if objective in names.split())
        forest, weights = _forest(learner["gradient_booster"])
        if version[0] > _LATEST_MAJOR:
            raise Error(f"models of XGBoost {brief(version[0])} are unknown to this stumpc")
        _check_fields("document", document)
        outputs = max(int(parameters["num_class"]), int(parameters.get("num_target", 1)))
        require(1 <= outputs <= MAX_OUTPUTS, f"a model has 1 to {MAX_OUTPUTS:,} outputs")
        if outputs > 1 and objective == "reg:quantileerror" and version >= _SORTED_QUANTILES:
            link = "sorted"
        if outputs > 1 and objective == "reg:expectileerror":
            raise Error("several expectiles in one model are not supported")
        if classes is None:
            classes = _saved_classes(attributes, objective, outputs)
        head = _head(objective, link, classes)
        if stop_at_best is None:
            stop_at_best = "scikit_learn" in attributes
        best = attributes.get("best_iteration") if stop_at_best else None
        biases = _biases(parameters["base_score"], link, outputs)
        ensemble = _ensemble(forest, weights, best, biases, *singles([missing]))
        threshold = _HALF if link == "sigmoid" else ABOVE_ZERO
        model = assembled(_columns(learner, forest, version), ensemble, head, threshold)
        first = forest["trees"][: min(outputs, COUNTED_TREES)]
        counts = _leaf_counts(first, ensemble.outputs, biases)
        return with_leaf_counts(model, ensemble, counts, len(first))


def _leaf_counts(trees: list[Any], outputs: NDArray[Any], biases: tuple[float, ...]) -> list[float]:
    """Its files hold sums of hessians, and in a tree of the first round every row has the same."""
    odds = np.exp(biases if len(biases) > 1 else (*biases, 0))
    chances = odds / odds.sum()
    hessians = chances * (1 - chances) * min(len(biases), 2)
    return [
        total / hessians[output]
        for tree, output in zip(trees, outputs, strict=False)
        for total, left in zip(tree.get("sum_hessian", ()), tree["left_children"], strict=False)
        if left == -1
    ]


def _check_fields(name: str, value: Any) -> None:
    objects = value if isinstance(value, list) else [value]
    keys = set().union(*objects)
    refuse_unknown(keys, _FIELDS[name], "XGBoost field")
    for key in _FIELDS.keys() & keys:
        inner = [each[key] for each in objects if key in each]
        _check_fields(key, inner if len(inner) > 1 else inner[0])


def _saved_classes(attributes: Any, objective: str, outputs: int) -> Sequence[Any]:
    saved = json.loads(attributes.get("scikit_learn", "{}"))
    kind = saved.get("_estimator_type", "classifier" if objective in _CLASSIFYING else "")
    return list(saved.get("classes_", range(max(outputs, 2)))) if kind == "classifier" else ()


def _head(objective: str, link: Link, classes: Sequence[Any]) -> Head:
    if not classes and objective not in ("binary:hinge", "multi:softmax"):
        return Identity(link)
    if not classes or objective not in (*_CLASSIFYING, "reg:logistic"):
        kind = "classifier" if classes else "regressor"
        raise Error(f"a {kind} with the objective {objective} is not supported")
    return Softmax(class_labels(classes)) if link == "softmax" else two_classes(classes)


def _forest(booster: Any) -> tuple[Any, NDArray[np.float32]]:
    """The node that holds the trees, and the weight of each."""
    if booster["name"] not in ("gbtree", "dart"):
        raise Error(f"the booster {brief(booster['name'])} is not supported, only gbtree and dart")
    forest = booster.get("gbtree", booster)["model"]
    weights = booster.get("weight_drop", forest.get("weight_drop", ()))
    return forest, np.array(weights if len(weights) else [1] * len(forest["trees"]), np.float32)


def _biases(base_score: str, link: Link, outputs: int) -> tuple[float, ...]:
    """The base score is stored after the link, but for a softmax."""
    bases = singles(map(float, base_score.strip("[]").split(",")))
    if link in ("sigmoid", "exp") and not all(base > 1e-30 for base in bases):
        raise Error(f"the base score {min(bases):g} is not above 0")
    if link == "sigmoid":
        require(max(bases) < 1, f"the base score {max(bases):g} is not between 0 and 1")
        bases = [-math.log(np.float32(1) / np.float32(base) - np.float32(1)) for base in bases]
    margins = singles(map(math.log, bases) if link == "exp" else bases)
    return tuple(np.broadcast_to(margins, outputs).tolist())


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
    text = bytes(int(byte) % 256 for byte in column["values"])  # they are signed
    if version < _WHOLE_CATEGORIES and not text.isascii():
        raise Error(
            "this XGBoost cuts short the categories that are not ASCII; train with 3.4 or later"
        )
    return tuple(text[start:end].decode() for start, end in spans(column["offsets"]))


def _ensemble(
    forest: Any, weights: NDArray[Any], best: str | None, biases: tuple[float, ...], missing: float
) -> Ensemble:
    trees = forest["trees"]
    width = max(int(trees[0]["tree_param"].get("size_leaf_vector", 1)), 1) if trees else 1
    if best is not None:
        parallel = int(forest["gbtree_model_param"].get("num_parallel_tree", 1))
        trees = trees[: (int(best) + 1) * parallel * len(biases) // width]
    sizes = [len(tree["left_children"]) for tree in trees]
    lefts, rights, columns, defaults = (
        _joined(trees, key, np.int64, sizes)
        for key in ("left_children", "right_children", "split_indices", "default_left")
    )
    limits, is_leaf = _joined(trees, "split_conditions", np.float32, sizes), lefts == -1
    leaves = limits[is_leaf, None] if width == 1 else _vector_leaves(trees, width)
    leaves = leaves * weights[: len(trees)].repeat(sizes)[is_leaf, None]
    splits = Splits(sizes, columns, limits, defaults, *with_leaves(is_leaf, lefts, rights), False)
    if (_joined([t for t in trees if "split_type" in t], "split_type", np.int64) >> 1).any():
        raise Error("a tree has a split_type that is unknown to this stumpc")
    if sets := _sets(trees, splits.starts.tolist(), is_leaf):
        nodes = np.array(list(sets))
        splits.test_sets(nodes, list(sets.values()), defaults[nodes] == 0, go_left=False)
        nodes = nodes[[0 in members for members in sets.values()]]
        splits.divert(nodes, -math.inf, -ABOVE_ZERO, to_left=True)  # -0.5 is not category 0
    if not math.isnan(missing):
        splits.divert(np.flatnonzero(~is_leaf), missing, missing, defaults[~is_leaf])
    outputs = np.array(forest["tree_info"], np.int64)[: len(trees)]
    return splits.ensemble(leaves, outputs, biases=biases, precision="float32")


def _joined(trees: list[Any], key: str, kind: Any, sizes: list[int] | None = None) -> NDArray[Any]:
    """One field's numbers, for each tree in turn. JSON gives lists, and UBJSON arrays."""
    parts = [tree[key] for tree in trees]
    if sizes is not None and list(map(len, parts)) != sizes:
        raise ValueError(f"a tree's {key} does not fit its number of nodes")
    if len({getattr(part, "dtype", None) for part in parts}) == 1 and hasattr(parts[0], "dtype"):
        return np.frombuffer(b"".join(parts), parts[0].dtype).astype(kind)
    return np.fromiter(chain.from_iterable(parts), kind)


def _vector_leaves(trees: list[Any], width: int) -> NDArray[np.float32]:
    """A leaf's right child is its place in `leaf_weights`. Before 3.2, each node had its values."""
    leaves = []
    for tree in trees:
        own = np.flatnonzero(np.equal(tree["left_children"], -1))
        places = np.take(tree["right_children"], own) if "leaf_weights" in tree else own
        values = np.array(tree.get("leaf_weights", tree["base_weights"]), np.float32)
        leaves.append(values.reshape(-1, width)[places])
    return np.concatenate(leaves)


def _sets(trees: list[Any], starts: list[int], is_leaf: NDArray[Any]) -> dict[int, frozenset[int]]:
    """The categories that go right, for each node that tests a set and was not pruned."""
    sets = {}
    for tree, start in zip(trees, starts, strict=False):
        if len(tree.get("categories_nodes", ())):
            values, nodes, firsts = (
                np.asarray(tree[f"categories{end}"], int).tolist()
                for end in ("", "_nodes", "_segments")
            )
            if min(nodes) < 0 or max(nodes) >= len(tree["left_children"]):
                raise ValueError("a node with a set is out of range")
            for node, (first, end) in zip(nodes, spans([*firsts, len(values)]), strict=True):
                if not is_leaf[start + node]:
                    sets[start + node] = frozenset(values[first:end])
    return sets
