"""A model as an OpenCV cascade in the new XML layout."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from stumpc.errors import Error
from stumpc.formats.importing import singles
from stumpc.formats.opencv.reader import FAR, LBP_WORDS, MIN_DEVIATION, STAGE_SLACK, stage_bar
from stumpc.model import Model, Window, rules
from stumpc.model.features import Feature, Haar, Lbp, Rect
from stumpc.model.graphs import Graph, InSet, Less, Test, round_up, stump
from stumpc.model.rules import Sum

MAX_NODES = 100_000
MAX_LEAF = 1e20


def to_xml(model: Model) -> str:
    window, is_lbp = _window(model)
    stages = list(islice(_stages(model.rule), MAX_NODES + 1))
    if len(list(islice(_stages(rules.first_stage(model.rule)), 2))) > 1:
        raise _refusal(
            "its first stage has floors or stages of its own, which would change "
            "the windows that OpenCV skips"
        )
    body = _Body(is_lbp)
    written = [body.stage(stage) for stage in stages]
    lines = [
        '<?xml version="1.0"?>',
        "<opencv_storage>",
        '<cascade type_id="opencv-cascade-classifier">',
        _tag("stageType", "BOOST"),
        _tag("featureType", "LBP" if is_lbp else "HAAR"),
        _tag("height", window.height),
        _tag("width", window.width),
        _tag("stageParams", _tag("maxWeakCount", body.longest_stage)),
        _tag("featureParams", _tag("maxCatCount", 32 * LBP_WORDS if is_lbp else 0)),
        _tag("stageNum", len(stages)),
        _list("stages", written),
        _list("features", map(_feature, body.features)),
        "</cascade>",
        "</opencv_storage>\n",
    ]
    return "\n".join(lines)


def _refusal(reason: str) -> Error:
    return Error(f"OpenCV cannot express this model: {reason}")


def _window(model: Model) -> tuple[Window, bool]:
    """The model's window, and whether its features are LBP."""
    window = model.input
    if not isinstance(window, Window):
        raise _refusal(f"it takes {window}, not an image window")
    kinds = {type(test.feature) for test in rules.tests(model.rule)}
    is_lbp = Lbp in kinds or window.min_deviation is None
    if others := kinds - {Haar, Lbp}:
        raise _refusal(f"it has {others.pop().__name__} features")
    if len(kinds) > 1:
        raise _refusal("it mixes Haar and LBP features")
    if window.min_deviation != (None if is_lbp else MIN_DEVIATION):
        raise _refusal(
            f"its minimum deviation is {window.min_deviation}, "
            f"and OpenCV's is {MIN_DEVIATION} for Haar and none for LBP"
        )
    if model.policy.sparse or model.policy.weighted_votes:
        raise _refusal("OpenCV has neither a sparse scan nor weighted votes")
    if model.policy.coarse:
        raise _refusal("OpenCV has no coarse pass")
    if not window.opencv_scan:
        raise _refusal(
            "it scans every window, and OpenCV skips some; to accept that, "
            "set opencv_scan=True on the model's input"
        )
    return window, is_lbp


def _stages(rule: rules.Rule) -> Iterator[Sum]:
    """Plain sums that all pass exactly when the rule does."""
    match rule:
        case Sum(precision="float32"):
            raise _refusal("it adds in float32, and OpenCV in float64")
        case Sum():
            if len(rule.floors) ** 2 > 2 * MAX_NODES:
                raise _refusal("its soft cascade is too long to write as stages")
            for index, floor in enumerate(rule.floors):
                if floor > -math.inf:
                    yield Sum(rule.terms[: index + 1], floor, rule.bias)
            yield replace(rule, floors=())
        case rules.All(parts) | rules.Any((_,) as parts):
            for part in parts:
                yield from _stages(part)
        case rules.SuperTree():
            yield from _stages(rule.original)
        case rules.Any():
            raise _refusal("it accepts when any of several rules does")
        case rules.NoisyOr():
            raise _refusal("it joins views by noisy-OR")
        case rules.Prefilter():
            raise _refusal("it was shortened with a prefilter; write the model from before that")
        case _:
            raise _refusal(f"it holds a {rule}")


class _Body:
    """Writes stages, and gathers the features that they name."""

    def __init__(self, is_lbp: bool) -> None:
        self.features: dict[Feature, int] = {}
        self.longest_stage = 0
        self.nodes = 0
        # OpenCV has no constants, so one is a stump with equal leaves, on this test.
        self.idle: Test = (
            InSet(Lbp(0, 0, 1, 1), frozenset())
            if is_lbp
            else Less(Haar((Rect(0, 0, 1, 1, 1.0),)), 0.0)
        )

    def stage(self, rule: Sum) -> str:
        bias = [Graph((), (rule.bias,))] if rule.bias or not rule.terms else []
        terms = [*bias, *rule.terms]
        if any(abs(leaf) > MAX_LEAF for term in terms for leaf in term.leaves):
            raise _refusal(f"it has a leaf or bias beyond {MAX_LEAF:g}")
        self.longest_stage = max(self.longest_stage, len(terms))
        # The bar gives way by what rounding can take from the total, so that ties still pass.
        lost = math.fsum(np.max(np.subtract(t.leaves, singles(t.leaves))) for t in terms)
        exact = all(list(term.leaves) == singles(term.leaves) for term in terms)
        rule = replace(rule, threshold=max(-FAR, min(rule.threshold, FAR)))  # still out of reach
        bar = rule.threshold - (0.0 if exact else lost + rule.rounding)
        return (
            _tag("maxWeakCount", len(terms))
            + _tag("stageThreshold", _real(_threshold(bar)))
            + _list("weakClassifiers", map(self.tree, terms))
        )

    def tree(self, graph: Graph[float]) -> str:
        """Nodes that several parents share are written once for each, as OpenCV needs."""
        if not graph.nodes:
            graph = stump(self.idle, graph.leaves[0], graph.leaves[0])
        queue, leaves, numbers = [graph.nodes[0]], list[float](), list[object]()
        for node in queue:
            self.nodes += 1
            if self.nodes > MAX_NODES:
                raise _refusal(f"it needs more than {MAX_NODES:,} nodes as plain trees")
            for child in (node.yes, node.no):
                if child < 0:
                    numbers.append(-len(leaves))
                    leaves.append(graph.leaves[~child])
                else:
                    numbers.append(len(queue))
                    queue.append(graph.nodes[child])
            numbers.append(self.features.setdefault(node.test.feature, len(self.features)))
            numbers += _against(node.test)
        return _tag("internalNodes", *numbers) + _tag("leafValues", *map(_real, leaves))


def _threshold(bar: float) -> float:
    """The stage threshold for which OpenCV's bar is nearest to `bar` and not above it."""
    nearest = np.float32(bar + STAGE_SLACK)
    step = max(np.spacing(abs(nearest)), np.spacing(np.float32(abs(bar))))
    candidates = [float(nearest + count * step) for count in (0, 1, -1, -2)]
    return max((each for each in candidates if stage_bar(each) <= bar), key=stage_bar)


def _against(test: Test) -> list[object]:
    if isinstance(test, Less):  # the value is a float32, so rounding up changes no answer
        return [_real(round_up(test.threshold, "float32"))]
    bits = np.isin(np.arange(32 * LBP_WORDS), list(test.members))
    return list(np.packbits(bits, bitorder="little").view("<i4"))


def _feature(feature: Feature) -> str:
    if isinstance(feature, Lbp):
        return _tag("rect", feature.x, feature.y, feature.width, feature.height)
    assert isinstance(feature, Haar)
    rects = "".join(_tag("_", *rect[:4], _real(rect.weight)) for rect in feature.rects)
    return _tag("rects", rects) + _tag("tilted", int(feature.tilted))


def _real(value: float) -> str:
    return f"{singles([value])[0]:.8e}".replace("inf", ".Inf")


def _tag(name: str, *words: object) -> str:
    return f"<{name}>{' '.join(map(str, words))}</{name}>"


def _list(name: str, items: Iterable[str]) -> str:
    lines = "".join("\n  " + _tag("_", item).replace("\n", "\n  ") for item in items)
    return _tag(name, lines)
