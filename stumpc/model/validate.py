"""Checks that make an untrusted model safe to evaluate, lower and run.

Each input, feature, rule and head checks itself. Here are the walk and the limits on the whole.
"""

import math
from collections import Counter
from collections.abc import Iterable

from stumpc.errors import Error, require
from stumpc.model import rules
from stumpc.model.ensemble import Ensemble
from stumpc.model.graphs import Graph, InSet, Test
from stumpc.model.heads import check_head
from stumpc.model.inputs import CellWindow, Input, Window
from stumpc.model.limits import (
    COUNTED_TREES,
    MAX_NESTING,
    MAX_NODES,
    MAX_SECOND_STAGES,
    MAX_SET_BITS,
    MAX_VIEWS,
)
from stumpc.model.model import Model


def validate(model: Model) -> Model:
    """Return the model, or raise an `Error` that says what is wrong with it."""
    for part in (model.input, model.policy):
        part.check()
    top = model.rule.original if isinstance(model.rule, rules.Staged) else model.rule
    check_head(model.head, len(top.biases) if isinstance(top, Ensemble) else None)
    require(top is model.rule or model.head.labels, "a regressor has no decision to put in stages")
    every_rule = [model.rule, *(view.rule for view in model.views if view.rule)]
    for rule in every_rule:
        _check_rule(rule, model.input, 1)
    graphs = rules.graphs(model.rule) + [graph for view in model.views for graph in view.graphs]
    nodes = sum(len(graph.nodes) for graph in graphs)
    nodes += sum(len(v.transforms[1:]) * len(g.nodes) for v in model.views for g in v.graphs)
    require(nodes <= MAX_NODES, f"the model has {nodes:,} nodes; the limit is {MAX_NODES:,}")
    check_graphs(graphs, model.input)
    _check_sets(rules.All(tuple(every_rule)))
    _check_views(model)
    _check_coarse_pass(model)
    _check_second_stages(model)
    if model.leaf_counts:
        model.leaf_counts.check(model.input)
        require(0 < len(model.leaf_counts.outputs) <= COUNTED_TREES, "too many trees are counted")
    return model


def check_graphs(graphs: Iterable[Graph[object]], source: Input) -> None:
    features = set()
    for graph in graphs:
        _check_edges(graph)
        for node in graph.nodes:
            _check_test(node.test)
            features.add(node.test.feature)
    for feature in features:
        feature.check(source)


def _check_views(model: Model) -> None:
    count = sum(len(view.transforms) for view in model.views)
    require(count <= MAX_VIEWS, f"the model has {count:,} views; the limit is {MAX_VIEWS}")
    for view in model.views:
        if not isinstance(model.input, CellWindow):
            raise Error(f"views need a window of cells, not {model.input}")
        view.check(model.input)


def _check_second_stages(model: Model) -> None:
    stages = model.second_stages
    require(
        len(stages) <= MAX_SECOND_STAGES, f"a model has up to {MAX_SECOND_STAGES} second stages"
    )
    require(
        {view.second_stage for view in model.views} - {None} == set(range(len(stages))),
        "the second stages that the views name must be those of the model",
    )
    for stage in stages:
        assert isinstance(model.input, CellWindow)  # since it has views
        stage.check(model.input)
        require(stage.landmarks == model.landmarks, "second stages must have the same landmarks")


def _check_coarse_pass(model: Model) -> None:
    if coarse := model.policy.coarse:
        stages = model.rule.rules if isinstance(model.rule, rules.All) else ()
        sums = [each.original if isinstance(each, rules.SuperTree) else each for each in stages]
        require(
            isinstance(model.input, Window)
            and all(isinstance(each, rules.Sum) and not each.floors for each in sums),
            "a coarse pass needs a cascade of plain stages, on Haar or LBP features",
        )
        require(
            0 < coarse.stages <= coarse.last <= len(stages),
            f"a coarse pass must keep to the cascade's {len(stages)} stages",
        )


def _check_rule(rule: rules.Rule, source: Input, depth: int) -> None:
    require(depth <= MAX_NESTING, f"rules are nested more than {MAX_NESTING} deep")
    for part in rules.parts(rule):
        require(
            isinstance(rule, rules.Staged) or not isinstance(part, Ensemble),
            "an ensemble cannot stand inside another rule",
        )
        require(not isinstance(part, rules.Staged), "stages cannot stand inside another rule")
        _check_rule(part, source, depth + 1)
    rule.check(source)


def _check_edges(graph: Graph[object]) -> None:
    require(graph.leaves, "a tree has no leaves")
    for index, node in enumerate(graph.nodes):
        for child in (node.yes, node.no):
            if not (index < child < len(graph.nodes) or 0 <= ~child < len(graph.leaves)):
                raise Error(f"node {index} of a tree has a child index out of range")


def _check_test(test: Test) -> None:
    feature = test.feature
    if isinstance(test, InSet):
        if feature.largest_member is None:
            raise Error(f"a {feature.family} feature takes a threshold, not a set")
    elif not feature.takes_threshold:
        raise Error(f"an {feature.family} feature takes a set, not a threshold")
    elif math.isnan(test.threshold):
        raise Error("a threshold is NaN")


def _check_sets(rule: rules.Rule) -> None:
    """Each leaf of a super tree counts as a set of its tail's terms."""
    trees = (inner for inner in rules.walk(rule) if isinstance(inner, rules.SuperTree))
    bits = sum(len(tree.tree.leaves) * len(tree.tail) for tree in trees)
    uses = Counter(
        (test.members, test.feature.largest_member or 0)
        for test in rules.tests(rule)
        if isinstance(test, InSet) and test.members
    )
    for (members, top), count in uses.items():
        largest = max(members)
        require(
            min(members) >= 0 and largest <= top, f"the members of a set must be from 0 to {top:,}"
        )
        bits += count * (largest + 1)
    require(
        bits <= MAX_SET_BITS, f"the model's sets need {bits:,} bits; the limit is {MAX_SET_BITS:,}"
    )
