"""CatBoost's `.cbm` and JSON models of numeric columns. It compares float32 with `>`."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error, require
from stumpc.formats.boosters.assembly import ABOVE_ZERO, assembled, class_labels, two_classes
from stumpc.formats.boosters.flatbuffer import FlatTable
from stumpc.formats.boosters.options import check_methods, refuse_unknown
from stumpc.formats.boosters.splits import Splits, check_size
from stumpc.formats.parsing import brief, expecting, storable
from stumpc.model import Columns, Head, Identity, Model, Softmax
from stumpc.model.heads import Link
from stumpc.model.limits import MAX_COLUMNS, MAX_OUTPUTS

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
    _WIDTH, _SPLITS, _SIZES, _, _CATEGORICAL, _FLOATS, _, _, _LEAVES, _, _STEPS, _LEAF_PLACES,
    _TEXTS, _, _SCALE, _BIAS, _BIASES, _, _EMBEDDINGS, _FIELD_COUNT,
) = range(20)  # fmt: skip


class _Feature(NamedTuple):
    """The borders of all features, in order, are the tests that nodes name."""

    name: str
    borders: Sequence[float] | NDArray[Any]
    nan_goes_right: bool


class _Trees(NamedTuple):
    """As `Splits` takes them, but that each node has the number of its test."""

    sizes: NDArray[Any]
    tests: NDArray[Any]
    lefts: NDArray[Any]
    rights: NDArray[Any]


def from_estimator(estimator: Any) -> Model:
    check_methods(estimator)
    require(estimator.is_fitted(), f"this {type(estimator).__name__} is not fitted")
    with tempfile.TemporaryDirectory(prefix="stumpc-") as folder:
        estimator.save_model(str(path := Path(folder, "model.cbm")))
        return from_bytes(path.read_bytes())


def from_bytes(content: bytes) -> Model:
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
            _feature(f.text(4), f.numbers(3, "<f4"), f.number(0, "?"), _NAN_RULES[f.number(5, "B")])
            for f in floats
        ]
        width, leaves = stored.number(_WIDTH, "i"), stored.numbers(_LEAVES, "<f8")
        require(1 <= width <= MAX_OUTPUTS, f"a model has 1 to {MAX_OUTPUTS:,} outputs")
        sizes, tests = stored.numbers(_SIZES, "<i4"), stored.numbers(_SPLITS, "<i4")
        if stored.count(_STEPS):
            places = stored.numbers(_LEAF_PLACES, "<u4").astype(int) // width
            trees = _stepped(sizes, tests, stored.numbers(_STEPS, "2<u2").astype(int), places)
        else:
            trees = _oblivious(sizes, tests, len(leaves) // width)
        biases = stored.numbers(_BIASES, "<f8").tolist() or [stored.number(_BIAS, "d")] * width
        facts = {key: info[key].text(1) for key in _FACTS if key in info}
        leaves = stored.number(_SCALE, "d", 1) * leaves.reshape(-1, width)
        return _model(features, trees, leaves, biases, facts)


def is_catboost(document: Any) -> bool:
    return "features_info" in document and "model_info" in document


def from_document(document: Any) -> Model:
    with expecting("CatBoost model"):
        kinds = document["features_info"]
        _refuse_columns([k.removesuffix("_features") for k in kinds if k != "float_features"])
        refuse_unknown(document, _KEYS, "CatBoost field")
        features = [
            _feature(f.get("feature_id", ""), f["borders"], f["has_nans"], f["nan_value_treatment"])
            for f in kinds["float_features"]
        ]
        scale, biases = document.get("scale_and_bias", (1, 0))
        if "trees" in document:
            trees, leaves = _nested(document["trees"])
        else:
            levels = [tree["splits"] or () for tree in document["oblivious_trees"]]
            tests = np.array([split["split_index"] for own in levels for split in own], int)
            values = [value for t in document["oblivious_trees"] for value in t["leaf_values"]]
            depths = np.array(list(map(len, levels)), int)
            trees = _oblivious(depths, tests, len(values))
            leaves = np.array(values, float).reshape((1 << depths).sum(), -1)
        biases = np.broadcast_to(np.array(biases or 0, float), leaves.shape[1]).tolist()
        return _model(features, trees, float(scale) * leaves, biases, document["model_info"])


def _refuse_columns(kinds: list[str]) -> None:
    if kinds:
        raise Error(f"CatBoost's {brief(kinds[0])} columns are not supported, only numeric ones")


def _feature(name: str, borders: Any, has_nans: bool, nan_rule: str) -> _Feature:
    refuse_unknown([nan_rule], " ".join(_NAN_RULES), "treatment of NaN")
    borders = () if borders is None else borders
    return _Feature(storable(name), borders, bool(has_nans) and nan_rule == "AsTrue")


def _oblivious(depths: NDArray[Any], tests: NDArray[Any], most_leaves: int) -> _Trees:
    """Complete trees, level by level. The last test gives a leaf's highest bit, so it is first."""
    if ((depths < 0) | (depths > _DEEPEST)).any() or depths.sum() != len(tests):
        raise ValueError("the depths of its trees do not fit their tests")
    counts = 1 << depths.astype(np.intp)
    if counts.sum() > most_leaves:
        raise ValueError("it has too few leaves")
    sizes = np.maximum(counts - 1, 1)
    check_size(2 * sizes.sum())
    local = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
    places = depths.cumsum().repeat(sizes) - np.frexp(local + 1)[1]
    inner = (counts - 1).repeat(sizes)
    children = np.minimum(2 * local + [[1], [2]], 2 * inner)  # a tree of no tests has one leaf
    first = (counts.cumsum() - counts).repeat(sizes) - inner
    ways = np.where(children < inner, children, ~(children + first))
    return _Trees(sizes, np.append(tests, 0)[places], *ways)


def _stepped(
    sizes: NDArray[Any], tests: NDArray[Any], steps: NDArray[Any], leaves: NDArray[Any]
) -> _Trees:
    """Each way is so many nodes ahead. A way of no steps ends at the node's own leaf."""
    if sizes.sum() != len(tests) or (sizes < 0).any():
        raise ValueError("the sizes of its trees do not fit their tests")
    local = np.arange(len(tests)) - (sizes.cumsum() - sizes).repeat(sizes)
    return _Trees(sizes, tests, *(np.where(way, local + way, ~leaves) for way in steps.T))


def _nested(roots: list[Any]) -> tuple[_Trees, NDArray[np.float64]]:
    sizes, rows, leaves = [], [], list[Any]()
    for root in roots:
        nodes = [root]
        for node in nodes:  # it grows
            if "split" in node:
                rows.append((node["split"]["split_index"], len(nodes), len(nodes) + 1))
                nodes += node["left"], node["right"]
            else:
                rows.append((0, ~len(leaves), ~len(leaves)))
                leaves.append(node["value"])
        sizes.append(len(nodes))
    trees = _Trees(np.array(sizes), *np.array(rows, int).T)
    return trees, np.array(leaves, float).reshape(len(leaves), -1)


def _model(
    features: list[_Feature], trees: _Trees, leaves: NDArray[Any], biases: list[float], facts: Any
) -> Model:
    """`facts` are JSON values, or their text."""
    facts = {key: facts[key] for key in _FACTS if key in facts}
    facts = {
        key: json.loads(fact) if isinstance(fact, str) else fact for key, fact in facts.items()
    }
    counts = [len(feature.borders) for feature in features]
    with np.errstate(over="ignore"):
        borders = np.concatenate([*(feature.borders for feature in features), [0]]).astype("f4")
    # A node that stands for a leaf names test 0, even where there is none.
    columns = np.append(np.arange(len(features)).repeat(counts), 0)[trees.tests]
    missing_left = ~np.array([feature.nan_goes_right for feature in features])[columns]
    splits = Splits(
        trees.sizes, columns, borders[trees.tests], missing_left, *trees[2:], inclusive=True
    )
    names = tuple(feature.name for feature in features)
    named = all(names) and names != tuple(map(str, range(len(names))))
    chance = float(facts.get(_CUTOFF, 0.5))
    require(chance == 0.5, "a probability threshold other than 0.5 is not supported")
    return assembled(
        Columns(len(names), names if named else (), "float32"),
        splits.ensemble(leaves, biases=tuple(biases)),
        _head(facts, leaves.shape[1]),
        ABOVE_ZERO,
    )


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
    return two_classes(labels) if width == 1 else Softmax(class_labels(labels), link)
