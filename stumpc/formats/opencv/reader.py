"""OpenCV's new and old cascade layouts, as models that give OpenCV's answers bit for bit."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from stumpc.errors import Error
from stumpc.formats.importing import BitSets, ordered, singles
from stumpc.formats.parsing import brief, expecting
from stumpc.model import All, Graph, Haar, InSet, Lbp, Less, Model, Node, Rect, Sum, Test, Window

MIN_DEVIATION = 10.0
LBP_WORDS = 8
STAGE_SLACK = singles([1e-5])[0]
_FLOAT32_EPSILON = 2.0**-23
FAR = 2.0**99  # just within the limit on a stage threshold


class _Tree(NamedTuple):
    nodes: list[Node]
    leaves: list[float]


_Stage = tuple[float, list[_Tree]]


def cascade(storage: Any) -> Model:
    """The model in the first top-level node of a parsed file."""
    with expecting("OpenCV cascade"):
        root = next(iter(_items(storage or [])), None)
        if not isinstance(root, dict) or not root.keys() & {"stages", "stageType"}:
            raise Error("the file holds no model: it is not a cascade, and has no 'stages'")
        if "stages" not in root:
            raise Error(
                "the file holds training parameters (params.xml) but no stages; "
                "use the cascade.xml that the trainer wrote beside it"
            )
        window, stages = _new_layout(root) if "stageType" in root else _old_layout(root)
        if not stages:
            raise Error("the cascade has no stages")
        return Model(window, _rule(stages))


def stage_bar(threshold: float) -> float:
    """The lowest total that passes a stage with this threshold in its file."""
    return singles([singles([threshold])[0] - STAGE_SLACK])[0]


def _rule(stages: list[_Stage]) -> All:
    only_stumps = all(len(tree.nodes) == 1 for _, trees in stages for tree in trees)
    return All(
        tuple(
            Sum(tuple(_graph(tree, only_stumps) for tree in trees), _bar(threshold, trees))
            for threshold, trees in stages
        )
    )


def _bar(threshold: float, trees: list[_Tree]) -> float:
    """A threshold such as -FLT_MAX switches a stage off. A nearer one out of reach does so too."""
    bar = stage_bar(threshold)
    if abs(bar) > FAR and sum(abs(leaf) for tree in trees for leaf in tree.leaves) < FAR / 2:
        return math.copysign(FAR, bar)
    return bar


def _graph(tree: _Tree, only_stumps: bool) -> Graph[float]:
    nodes, leaves = tree
    if not nodes or len(leaves) != len(nodes) + 1:
        raise Error(f"damaged cascade: a tree has {len(nodes)} nodes and {len(leaves)} leaves")
    if only_stumps:  # OpenCV then ignores the children
        return Graph((Node(nodes[0].test, ~0, ~1),), tuple(leaves))
    return ordered(nodes, leaves)


def _new_layout(root: dict[str, Any]) -> tuple[Window, list[_Stage]]:
    kind = root["featureType"]
    if root["stageType"] != "BOOST":
        raise Error(f"stages of type {brief(root['stageType'])} are not supported; only BOOST")
    if kind not in ("HAAR", "LBP"):
        raise Error(f"{brief(kind)} cascades are not supported; only HAAR and LBP")
    features = [_haar(item) if kind == "HAAR" else _lbp(item) for item in _items(root["features"])]
    step, sets = 4 if kind == "HAAR" else 3 + LBP_WORDS, BitSets()
    stages = [
        (
            _real(stage["stageThreshold"]),
            [_new_tree(tree, features, step, sets) for tree in _items(stage["weakClassifiers"])],
        )
        for stage in _items(root["stages"])
    ]
    deviation = MIN_DEVIATION if kind == "HAAR" else None
    return Window(_whole(root["width"]), _whole(root["height"]), deviation, True), stages


def _new_tree(tree: dict[str, Any], features: list[Haar | Lbp], step: int, sets: BitSets) -> _Tree:
    numbers = _items(tree["internalNodes"])
    if len(numbers) % step:
        raise Error(f"damaged cascade: a tree has {len(numbers)} numbers, for nodes of {step} each")
    nodes = []
    for start in range(0, len(numbers), step):
        left, right, index = map(_whole, numbers[start : start + 3])
        if not 0 <= index < len(features):
            raise Error(f"feature index {index} is out of range for {len(features)} features")
        feature, rest = features[index], numbers[start + 3 : start + step]
        test: Test
        if isinstance(feature, Haar):
            test = Less(feature, _single(rest[0]))
        else:
            test = InSet(feature, sets.unpack(list(map(_whole, rest))))
        nodes.append(Node(test, _child(left), _child(right)))
    return _Tree(nodes, _singles(_items(tree["leafValues"])))


def _old_layout(root: dict[str, Any]) -> tuple[Window, list[_Stage]]:
    width, height = map(_whole, _items(root["size"]))
    stages = [
        (_real(stage["stage_threshold"]), [_old_tree(tree) for tree in _items(stage["trees"])])
        for stage in _items(root["stages"])
    ]
    return Window(width, height, MIN_DEVIATION, True), stages


def _old_tree(tree: Any) -> _Tree:
    nodes, leaves = [], []
    for node in _items(tree):
        children = []
        for side in ("left", "right"):
            if f"{side}_val" in node:
                leaves.append(node[f"{side}_val"])
                children.append(-len(leaves))
            else:
                children.append(_child(_whole(node[f"{side}_node"])))
        feature = _haar(node["feature"], lightest_third=_FLOAT32_EPSILON)
        nodes.append(Node(Less(feature, _single(node["threshold"])), *children))
    return _Tree(nodes, _singles(leaves))


def _haar(feature: dict[str, Any], lightest_third: float = 0.0) -> Haar:
    rects = [
        Rect(_whole(x), _whole(y), _whole(width), _whole(height), _single(weight))
        for x, y, width, height, weight in map(_items, _items(feature["rects"]))
    ]
    if len(rects) == 3 and abs(rects[2].weight) < lightest_third:
        rects.pop()
    weighty = tuple(rect for rect in rects if rect.weight) or (Rect(0, 0, 0, 0, 0.0),)
    return Haar(weighty, bool(_whole(feature.get("tilted") or 0)))


def _lbp(feature: dict[str, Any]) -> Lbp:
    x, y, width, height = map(_whole, _items(feature["rect"]))
    return Lbp(x, y, width, height)


def _child(child: int) -> int:
    return child if child > 0 else ~-child


def _items(node: Any) -> list[Any]:
    """OpenCV steps through a mapping's values as through a list, and a scalar is a list of one."""
    if isinstance(node, list):
        return node
    return list(node.values()) if isinstance(node, dict) else [node]


def _real(word: Any) -> float:
    try:
        return float(word)
    except ValueError:
        if word.lower().lstrip("+-") in (".inf", ".nan"):
            return float(word.replace(".", ""))
        if word.lower().lstrip("+-").startswith("0x"):
            return float.fromhex(word)
        raise


def _whole(word: Any) -> int:
    return round(_real(word))


def _single(word: Any) -> float:
    return singles([_real(word)])[0]


def _singles(words: Iterable[Any]) -> list[float]:
    return singles(map(_real, words))
