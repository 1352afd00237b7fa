"""CatBoost's `.cbm` and JSON models of numeric columns. It compares float32 with `>`."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error, require
from stumpc.formats.boosters.assembly import assembled, class_labels, with_leaf_counts
from stumpc.formats.boosters.flatbuffer import FlatTable
from stumpc.formats.boosters.options import check_methods, refuse_unknown
from stumpc.formats.boosters.splits import Splits
from stumpc.formats.parsing import brief, expecting, storable
from stumpc.model import Columns, Ensemble, Head, Identity, Model, Softmax
from stumpc.model.heads import Link
from stumpc.model.limits import COUNTED_TREES, MAX_COLUMNS, MAX_OUTPUTS

MARK = b"CBM1"

_LINKS: dict[Link, str] = {
    "identity": """RMSE MAE Quantile MultiQuantile Expectile LogLinQuantile Lq MAPE Huber LogCosh
        RMSPE MultiRMSE MultiRMSEWithMissingValues Cox SurvivalAft PairLogit PairLogitPairwise
        YetiRank YetiRankPairwise QueryRMSE QuerySoftMax QueryCrossEntropy GroupQuantile
        LambdaMart StochasticFilter StochasticRank""",
    "exp": "Poisson Tweedie",
    "sigmoid": "Logloss CrossEntropy Focal MultiClassOneVsAll",
    "softmax": "MultiClass",
}
_REFUSED = "MultiLogloss", "MultiCrossEntropy", "RMSEWithUncertainty", "PythonUserDefinedPerObject"
_KEYS = "features_info model_info oblivious_trees trees scale_and_bias"
_CUTOFF = "binclass_probability_threshold"
_FACTS = "params", "loss_function", "class_params", "multiclass_params", _CUTOFF
_NAN_RULES = "AsIs", "AsFalse", "AsTrue"
_DEEPEST = 16
# The fields of a `.cbm` file's trees, in order.
(
    _WIDTH, _SPLITS, _SIZES, _, _CATEGORICAL, _FLOATS, _, _, _LEAVES, _COUNTS, _STEPS,
    _LEAF_PLACES, _TEXTS, _, _SCALE, _BIAS, _BIASES, _, _EMBEDDINGS, _FIELD_COUNT,
) = range(20)  # fmt: skip


class _Feature(NamedTuple):
    """The borders of all features, in order, are the tests that nodes name."""

    column: int
    name: str
    borders: Sequence[float] | NDArray[Any]
    nan_goes_right: bool


class _Tests:
    """What each test asks, as an ensemble's arrays. A leaf may name test 0 though there is none."""

    def __init__(self, features: list[_Feature]) -> None:
        require(all(0 <= f.column < MAX_COLUMNS for f in features), "a column is out of range")
        counts = [len(feature.borders) for feature in features]
        with np.errstate(over="ignore", invalid="ignore"):
            borders = np.concatenate([*(each.borders for each in features), [0]]).astype("f4")
        owners = np.append(np.arange(len(features)).repeat(counts), 0)
        self._columns = np.array([each.column for each in features], np.int32)[owners]
        self._thresholds = np.nextafter(borders.astype(float), np.inf)
        self._missing = ~np.array([each.nan_goes_right for each in features])[owners]

    def of(self, numbers: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        return self._columns[numbers], self._thresholds[numbers], self._missing[numbers]


def from_estimator(estimator: Any) -> Model:
    check_methods(estimator)
    require(estimator.is_fitted(), f"this {type(estimator).__name__} is not fitted")
    with tempfile.TemporaryDirectory(prefix="stumpc-") as folder:
        estimator.save_model(str(path := Path(folder, "model.cbm")))
        return from_bytes(path.read_bytes(), estimator.n_features_in_ or 0)


def from_bytes(content: bytes, count: int = 0) -> Model:
    """`count` is the number of columns in training, if it is known."""
    with expecting("CatBoost model"):
        core = FlatTable(content[8:])
        refuse_unknown([core.text(0)], "FlabuffersModel_v1", "CatBoost format")
        stored, info = core.table(1), {p.text(0): p for p in core.tables(2, 1000)}
        require(len(stored) <= _FIELD_COUNT, "a CatBoost field is unknown to this stumpc")
        others = {"categorical": _CATEGORICAL, "text": _TEXTS, "embedding": _EMBEDDINGS}
        _refuse_columns([kind for kind, field in others.items() if stored.count(field)])
        floats = stored.tables(_FLOATS, MAX_COLUMNS)
        if sum(each.count(3) * 4 + each.count(4) for each in floats) > len(content):
            raise ValueError("its columns overlap")
        features = [
            _feature(
                f.number(2, "i", -1),
                f.text(4),
                f.numbers(3, "<f4"),
                f.number(0, "?"),
                _NAN_RULES[f.number(5, "B")],
            )
            for f in floats
        ]
        width, leaves = stored.number(_WIDTH, "i"), stored.numbers(_LEAVES, "<f8")
        require(1 <= width <= MAX_OUTPUTS, f"a model has 1 to {MAX_OUTPUTS:,} outputs")
        tests, leaves = _Tests(features), leaves.reshape(-1, width)
        if stored.count(_STEPS):
            trees = _stepped(tests, stored, leaves)
        else:
            depths, numbers = stored.numbers(_SIZES, "<i4"), stored.numbers(_SPLITS, "<i4")
            trees = _oblivious(tests, depths, numbers, leaves)
        biases = stored.numbers(_BIASES, "<f8").tolist() or stored.number(_BIAS, "d")
        facts = {key: info[key].text(1) for key in _FACTS if key in info}
        scale = stored.number(_SCALE, "d", 1)
        model = _model(_columns(features, count), trees, scale, biases, facts)
        return with_leaf_counts(model, trees, stored.numbers(_COUNTS, "<f8"))


def is_catboost(document: Any) -> bool:
    return "features_info" in document and "model_info" in document


def from_document(document: Any) -> Model:
    with expecting("CatBoost model"):
        kinds = document["features_info"]
        _refuse_columns([k.removesuffix("_features") for k in kinds if k != "float_features"])
        refuse_unknown(document, _KEYS, "CatBoost field")
        features = [
            _feature(
                f["flat_feature_index"],
                f.get("feature_id", ""),
                f["borders"],
                f["has_nans"],
                f["nan_value_treatment"],
            )
            for f in kinds["float_features"]
        ]
        tests, (scale, biases) = _Tests(features), document.get("scale_and_bias", (1, 0))
        if "trees" in document:
            trees, counts = _nested(tests, document["trees"])
        else:
            levels = [tree["splits"] or () for tree in document["oblivious_trees"]]
            numbers = np.array([split["split_index"] for own in levels for split in own], int)
            values = [value for t in document["oblivious_trees"] for value in t["leaf_values"]]
            depths = np.array(list(map(len, levels)), int)
            leaves = np.array(values, float).reshape((1 << depths).sum(), -1)
            trees = _oblivious(tests, depths, numbers, leaves)
            first = document["oblivious_trees"][:COUNTED_TREES]
            counts = [count for tree in first for count in tree.get("leaf_weights", ())]
        model = _model(_columns(features), trees, float(scale), biases or 0, document["model_info"])
        return with_leaf_counts(model, trees, counts)


def _refuse_columns(kinds: list[str]) -> None:
    if kinds:
        raise Error(f"CatBoost's {brief(kinds[0])} columns are not supported, only numeric ones")


def _feature(column: int, name: str, borders: Any, has_nans: bool, nan_rule: str) -> _Feature:
    refuse_unknown([nan_rule], " ".join(_NAN_RULES), "treatment of NaN")
    borders = () if borders is None else borders
    return _Feature(int(column), storable(name), borders, bool(has_nans) and nan_rule == "AsTrue")


def _columns(features: list[_Feature], count: int = 0) -> Columns:
    """`drop_unused_features` leaves each feature in its place, and no trace of the last ones."""
    names = {feature.column: feature.name for feature in features}
    takes_wider = not count and all(len(feature.borders) for feature in features)
    places = range(max(count, max(names) + 1))
    named = all(names.values()) and any(name != str(place) for place, name in names.items())
    return Columns(
        len(places),
        tuple(names.get(place, "(dropped)") for place in places) if named else (),
        "float32",
        dropped=tuple(place for place in places if place not in names),
        takes_wider=takes_wider,
    )


def _oblivious(
    tests: _Tests, depths: NDArray[Any], numbers: NDArray[Any], leaves: NDArray[Any]
) -> Ensemble:
    """Complete trees, level by level. The last test gives a leaf's highest bit, so it is first."""
    if ((depths < 0) | (depths > _DEEPEST)).any() or depths.sum() != len(numbers):
        raise ValueError("the depths of its trees do not fit their tests")
    counts = 1 << depths.astype(np.intp)
    if counts.sum() != len(leaves):
        raise ValueError("the depths of its trees do not fit their leaves")
    numbers = np.insert(numbers, depths.cumsum()[depths == 0], 0)  # a lone leaf gets a node
    levels, sizes = np.maximum(depths, 1), np.maximum(counts - 1, 1)
    above = np.arange(len(numbers)) - (levels.cumsum() - levels).repeat(levels)
    from_root = numbers[levels.cumsum().repeat(levels) - 1 - above]
    columns, thresholds, missing = (each.repeat(1 << above) for each in tests.of(from_root))
    starts, first_leaves = np.append(0, sizes.cumsum()).astype(np.int32), counts.cumsum() - counts
    # In a tree, the nodes of the last level lead to leaves, and those before them to nodes.
    lengths = np.column_stack([sizes // 2, sizes - sizes // 2]).ravel()
    offsets = np.column_stack([starts[:-1], -first_leaves]).astype(np.int32).ravel()
    children = np.concatenate([_ways(0)[:0], *map(_ways, depths.tolist())])
    children += offsets.repeat(2 * lengths).reshape(-1, 2)
    outputs = np.zeros(len(depths), np.int32)
    return Ensemble(starts, outputs, columns, thresholds, missing, children, leaves)


@cache
def _ways(depth: int) -> NDArray[np.int32]:
    """The children in a complete tree: no is right, and yes is left."""
    inner = 2**depth - 1
    ways = np.minimum(2 * np.arange(max(inner, 1), dtype=np.int32)[:, None] + [2, 1], 2 * inner)
    return np.asarray(np.where(ways < inner, ways, ~(ways - inner)), np.int32)


def _stepped(tests: _Tests, stored: FlatTable, leaves: NDArray[Any]) -> Ensemble:
    """Each way is so many nodes ahead. A way of no steps ends at the node's own leaf."""
    sizes, numbers = stored.numbers(_SIZES, "<i4"), stored.numbers(_SPLITS, "<i4")
    if sizes.sum() != len(numbers) or (sizes < 0).any():
        raise ValueError("the sizes of its trees do not fit their tests")
    local = np.arange(len(numbers)) - (sizes.cumsum() - sizes).repeat(sizes)
    own = stored.numbers(_LEAF_PLACES, "<u4").astype(int) // leaves.shape[1]
    lefts, rights = (np.where(s, local + s, ~own) for s in stored.numbers(_STEPS, "2<u2").T)
    return Splits(sizes, *tests.of(numbers), lefts, rights, inclusive=False).ensemble(leaves)


def _nested(tests: _Tests, roots: list[Any]) -> tuple[Ensemble, list[float]]:
    """And the weight of each leaf."""
    sizes, rows, leaves = [], [], list[Any]()
    for root in roots:
        nodes = [root]
        for node in nodes:  # it grows
            if "split" in node:
                rows.append((node["split"]["split_index"], len(nodes), len(nodes) + 1))
                nodes += node["left"], node["right"]
            else:
                rows.append((0, ~len(leaves), ~len(leaves)))
                leaves.append(node)
        sizes.append(len(nodes))
    numbers, lefts, rights = np.array(rows, int).T
    splits = Splits(sizes, *tests.of(numbers), lefts, rights, inclusive=False)
    values = np.array([leaf["value"] for leaf in leaves], float).reshape(len(leaves), -1)
    return splits.ensemble(values), [leaf.get("weight", 0) for leaf in leaves]


def _model(columns: Columns, trees: Ensemble, scale: float, biases: Any, facts: Any) -> Model:
    """`facts` are JSON values, or their text."""
    facts = {key: facts[key] for key in _FACTS if key in facts}
    facts |= {key: json.loads(text) for key, text in facts.items() if isinstance(text, str)}
    cutoff = float(facts.get(_CUTOFF, 0.5))
    require(cutoff == 0.5, "a probability threshold other than 0.5 is not supported")
    head, starts = _head(facts, trees.width), np.broadcast_to(biases, trees.width).astype(float)
    with np.errstate(all="ignore"):
        trees = replace(trees, leaves=scale * trees.leaves, biases=tuple(starts.tolist()))
    if len(head.labels) > trees.width:  # of two classes, the first always scores 0
        trees = replace(trees, outputs=trees.outputs + 1, biases=(0.0, *trees.biases))
    return assembled(columns, trees, head)


def _head(facts: Any, width: int) -> Head:
    loss = facts.get("loss_function") or facts.get("params", {}).get("loss_function")
    require(loss, "the CatBoost model does not name its loss, which says what its scores mean")
    name = str(loss["type"])
    require(name not in _REFUSED, f"the loss {name} is not supported")
    refuse_unknown([name], " ".join(_LINKS.values()), "loss")
    link = next(link for link, names in _LINKS.items() if name in names.split())
    if link in ("identity", "exp"):
        return Identity(link)
    classes = facts.get("class_params") or facts.get("multiclass_params") or {}
    numbers = [int(number) for number in classes.get("class_to_label", range(max(width, 2)))]
    if classes.get("classes_count", 0) > len(numbers):
        raise Error("a classes_count above the number of classes in training is not supported")
    labels = [classes["class_names"][n] for n in numbers] if classes.get("class_names") else numbers
    if classes.get("class_label_type") == "Float":
        labels = list(map(float, labels))
    return Softmax(class_labels(labels), "softmax" if width == 1 else link)
