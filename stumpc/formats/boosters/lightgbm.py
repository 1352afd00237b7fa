"""LightGBM's text models. LightGBM compares with `<=`, and compares and adds in float64."""

import json
import math
import re
from collections.abc import Iterable

from stumpc.errors import Error
from stumpc.formats.boosters.trees import Entries, at_most, divert, graph, plain_values, spans
from stumpc.formats.importing import BitSets, singles
from stumpc.formats.parsing import brief, expecting
from stumpc.model import Column, Columns, Graph, InSet, Label, Model, Node, Sum, Threshold

Fields = dict[str, str]

(_ZERO,) = singles([1e-35])  # LightGBM takes any value this close to zero for zero
_HALF = 1.5 * 2.0**-53 + 2.0**-105  # the lowest log-odds whose float64 sigmoid exceeds one half
# The bits of a node's decision type.
_IS_SET, _MISSING_GOES_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8


def from_text(text: str) -> Model:
    with expecting("LightGBM model"):
        body, end, footer = text.partition("end of trees")
        if not end:
            raise Error("the LightGBM model is truncated: it has no 'end of trees'")
        header, *trees = map(_fields, re.split(r"^Tree=", body, flags=re.MULTILINE))
        scale = _link_scale(header)
        if "average_output" in header:  # a random forest
            scale /= max(1, len(trees))
        bits = BitSets()
        rule = Sum(tuple(_tree(tree, bits) for tree in trees), _HALF / scale)
        return Model(_columns(header, footer), rule, Threshold(link_scale=scale))


def _fields(block: str) -> Fields:
    pairs = (line.strip().partition("=") for line in block.split("\n"))
    return {key: value for key, _, value in pairs}


def _link_scale(header: Fields) -> float:
    name, _, options = header.get("objective", "custom").partition(" ")
    if int(header["num_class"]) > 1:
        raise Error(f"multi-class models ({brief(name)}) are not supported, only binary ones")
    if name not in ("binary", "cross_entropy"):
        raise Error(f"the objective {brief(name)} is not supported, only binary and cross_entropy")
    scale = float(options.removeprefix("sigmoid:") or 1)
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
    kinds, limits = _wholes(tree, "decision_type"), map(float, tree["threshold"].split())
    lefts, rights = (
        [child if child >= 0 else count + ~child for child in _wholes(tree, side)]
        for side in ("left_child", "right_child")
    )
    sets = _sets(tree, bits)
    entries: Entries = [
        _node(*fields, sets) for fields in zip(columns, kinds, limits, lefts, rights, strict=True)
    ]
    if len(entries) != count:
        raise ValueError(f"a tree of {len(leaves)} leaves has {len(entries)} nodes")
    entries += leaves
    for index, kind in enumerate(kinds):
        if kind & _ZERO_IS_MISSING and not kind & _IS_SET:
            way = lefts if kind & _MISSING_GOES_LEFT else rights
            divert(entries, index, -_ZERO, _ZERO, way[index])
    return graph(entries)


def _node(
    column: Column, kind: int, limit: float, left: int, right: int, sets: list[frozenset[int]]
) -> Node:
    if kind & _IS_SET:
        return Node(InSet(column, sets[int(limit)]), left, right)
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


def _columns(header: Fields, footer: str) -> Columns:
    count, names = int(header["max_feature_idx"]) + 1, tuple(header["feature_names"].split(" "))
    if len(names) != count:
        raise ValueError(f"{len(names)} names are given for {count} columns")
    unnamed = all(name == f"Column_{index}" for index, name in enumerate(names))
    return Columns(count, () if unnamed else names, "float64", _categories(header, footer))


def _categories(header: Fields, footer: str) -> tuple[tuple[Label, ...], ...]:
    """The file lists the values of a data frame's category columns, but not which those were."""
    stored = re.search(r"^pandas_categorical:(.*)", footer, re.MULTILINE)
    lists = [plain_values(values) for values in (stored and json.loads(stored[1])) or ()]
    if not lists:
        return ()
    ranges = header["feature_infos"].split()
    declared = re.search(r"^\[categorical_feature: ([\d,]+)\]", footer, re.MULTILINE)
    places = sorted(map(int, declared[1].split(","))) if declared else []
    every = list(enumerate(ranges))
    if len(places) != len(lists) or _match(lists, (every[place] for place in places)) != places:
        places = _match(lists, every)
        if len(places) != len(lists) or places != _match(lists[::-1], every[::-1])[::-1]:
            raise Error(
                "the model does not say which columns of its data frame had the category type; "
                "train with exactly those as categorical_feature, or on their codes"
            )
    found = dict(zip(places, lists, strict=True))
    return tuple(found.get(index, ()) for index in range(len(ranges)))


def _match(lists: list[tuple[Label, ...]], ranges: Iterable[tuple[int, str]]) -> list[int]:
    """For each list in turn, the next column whose training values could be places in it."""
    places: list[int] = []
    for index, seen in ranges:
        values = [] if seen == "none" else map(float, seen.strip("[]").split(":"))
        if len(places) < len(lists):
            count = len(lists[len(places)])
            if all(-1 <= value < count and value.is_integer() for value in values):
                places.append(index)
    return places
