"""LightGBM's text models. LightGBM compares with `<=`, and compares and adds in float64."""

import math
import re
from typing import Any

from stumpc.errors import Error
from stumpc.formats.boosters.lightgbm_columns import read_columns
from stumpc.formats.boosters.options import check_estimator, refuse_unknown
from stumpc.formats.boosters.trees import Entries, at_most, divert, graph, in_set, spans
from stumpc.formats.importing import BitSets, singles
from stumpc.formats.parsing import brief, expecting
from stumpc.model import Column, Graph, InSet, Model, Node, Sum, Threshold

Fields = dict[str, str]

(_ZERO,) = singles([1e-35])  # LightGBM takes any value this close to zero for zero
_HALF = 1.5 * 2.0**-53 + 2.0**-105  # the lowest log-odds whose float64 sigmoid exceeds one half
# The bits of a node's decision type.
_IS_SET, _MISSING_GOES_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8

_VERSIONS = "v2 v3 v4"
_HEADER = """tree version num_class num_tree_per_iteration label_index max_feature_idx objective
    average_output feature_names monotone_constraints feature_infos tree_sizes"""
_TREE = """Tree num_leaves num_cat split_feature split_gain threshold decision_type left_child
    right_child leaf_value leaf_weight leaf_count internal_value internal_weight internal_count
    cat_boundaries cat_threshold is_linear shrinkage"""
_OPTIONS = """boosting_type num_leaves max_depth learning_rate n_estimators subsample_for_bin
    objective class_weight min_split_gain min_child_weight min_child_samples subsample
    subsample_freq colsample_bytree reg_alpha reg_lambda random_state n_jobs importance_type"""
# Other keywords only train, and the file holds all that they lead to.
_OPTIONS_TO_PREDICT = "pred_early_stop_freq pred_early_stop_margin predict_disable_shape_check"


def from_estimator(estimator: Any) -> Model:
    check_estimator(estimator, _OPTIONS)
    in_use = [key for key, value in estimator.get_params().items() if "pred" in key and value]
    refuse_unknown(in_use, _OPTIONS_TO_PREDICT, "LightGBM option")
    return from_booster(estimator.booster_)


def from_booster(booster: Any) -> Model:
    return from_text(booster.model_to_string())  # it ends at the best iteration


def from_text(text: str) -> Model:
    with expecting("LightGBM model"):
        body, end, footer = text.partition("end of trees")
        if not end:
            raise Error("the LightGBM model is truncated: it has no 'end of trees'")
        header, *trees = map(_fields, re.split(r"^(?=Tree=)", body, flags=re.MULTILINE))
        scale = _link_scale(header)
        refuse_unknown([header.get("version", "v2")], _VERSIONS, "LightGBM format")
        refuse_unknown(header, _HEADER, "LightGBM field")
        if "average_output" in header:  # a random forest
            scale /= max(1, len(trees))
        bits = BitSets()
        rule = Sum(tuple(_tree(tree, bits) for tree in trees), _HALF / scale)
        return Model(read_columns(header, footer), rule, Threshold(link_scale=scale))


def _fields(block: str) -> Fields:
    pairs = (line.strip().partition("=") for line in block.split("\n"))
    return {key: value for key, _, value in pairs if key}


def _link_scale(header: Fields) -> float:
    name, *words = header.get("objective", "custom").split()
    options = {key: value for key, _, value in (word.partition(":") for word in words)}
    if int(header["num_class"]) > 1:
        raise Error(f"multi-class models ({brief(name)}) are not supported, only binary ones")
    if name not in ("binary", "cross_entropy"):
        raise Error(f"the objective {brief(name)} is not supported, only binary and cross_entropy")
    refuse_unknown(options, "sigmoid", "objective's option")
    scale = float(options.get("sigmoid", 1))
    if not 1e-30 < scale < 1e30:
        raise ValueError(f"sigmoid:{scale} is out of range")
    return scale


def _tree(tree: Fields, bits: BitSets) -> Graph[float]:
    if int(tree.get("is_linear", 0)):
        raise Error("linear trees (linear_tree=true) are not supported")
    leaves = list(map(float, tree["leaf_value"].split()))
    if len(leaves) != int(tree["num_leaves"]):
        raise ValueError(f"a tree of {tree['num_leaves']} leaves has {len(leaves)} values")
    count = len(leaves) - 1
    if not count:
        return graph([leaves[0]])
    columns = [Column(index) for index in _wholes(tree, "split_feature")]
    kinds, limits = _wholes(tree, "decision_type"), list(map(float, tree["threshold"].split()))
    lefts, rights = (
        [child if child >= 0 else count + ~child for child in _wholes(tree, side)]
        for side in ("left_child", "right_child")
    )
    refuse_unknown(tree, _TREE, "LightGBM field")
    if not all(0 <= kind < _ZERO_IS_MISSING | _NAN_IS_MISSING for kind in kinds):
        raise Error("a tree has a decision_type that is unknown to this stumpc")
    sets = _sets(tree, bits)
    entries: Entries = [
        _node(*fields) for fields in zip(columns, kinds, limits, lefts, rights, strict=True)
    ]
    if len(entries) != count:
        raise ValueError(f"a tree of {len(leaves)} leaves has {len(entries)} nodes")
    entries += leaves
    for index, kind in enumerate(kinds):
        if kind & _IS_SET:
            test = InSet(columns[index], sets[int(limits[index])])
            entries[index] = in_set(entries, test, lefts[index], rights[index])
        elif kind & _ZERO_IS_MISSING:
            way = lefts if kind & _MISSING_GOES_LEFT else rights
            divert(entries, index, -_ZERO, _ZERO, way[index])
    return graph(entries)


def _node(column: Column, kind: int, limit: float, left: int, right: int) -> Node:
    knows_missing = kind & (_ZERO_IS_MISSING | _NAN_IS_MISSING)
    missing_left = bool(kind & _MISSING_GOES_LEFT) if knows_missing else limit >= 0
    if abs(limit) <= _ZERO:
        limit = _ZERO if limit >= 0 else math.nextafter(-_ZERO, -math.inf)
    return at_most(column, limit, missing_left, left, right)


def _wholes(tree: Fields, key: str) -> list[int]:
    return list(map(int, tree[key].split()))


def _sets(tree: Fields, bits: BitSets) -> list[frozenset[int]]:
    if not int(tree["num_cat"]):
        return []
    words, offsets = _wholes(tree, "cat_threshold"), _wholes(tree, "cat_boundaries")
    return [bits.unpack(words[start:end]) for start, end in spans(offsets)]
