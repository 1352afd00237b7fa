"""A model of colour patches is a model of table rows whose columns are its features.

Training, shortening and compiling all go through that form, and so share their code with rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.model import rules
from stumpc.model.ensemble import Ensemble
from stumpc.model.features import Column, Dct, Feature
from stumpc.model.graphs import Graph
from stumpc.model.inputs import Columns, PixelPatch
from stumpc.model.model import Model
from stumpc.model.samples import PixelPatches

_PATCHES_AT_ONCE = 4096


def as_columns(model: Model) -> tuple[Model, list[Dct]]:
    """The model of rows that decides alike, and the feature that each of its columns holds."""
    used = {test.feature for test in rules.tests(model.rule)}
    # A row has at least one column, even for a model that tests nothing.
    features = [feature for feature in used if isinstance(feature, Dct)] or [Dct(0, 0, 0)]
    features.sort(key=lambda feature: (feature.channel, feature.v, feature.u))
    columns: dict[Feature, Feature] = {feature: Column(i) for i, feature in enumerate(features)}
    source = Columns(len(features), precision="float32")
    return replace(model, input=source, rule=renamed(model.rule, columns.__getitem__)), features


def from_columns(model: Model, patch: PixelPatch, features: Sequence[Dct]) -> Model:
    """The model of patches that a model of these features' values stands for."""
    named: dict[Feature, Feature] = {Column(i): feature for i, feature in enumerate(features)}
    return replace(model, input=patch, rule=renamed(model.rule, named.__getitem__))


def as_ensemble(rule: rules.Sum | Ensemble) -> Ensemble:
    """The same trees in arrays. Those of a sum must test columns."""
    if isinstance(rule, Ensemble):
        return rule
    return Ensemble.of(rule.terms, biases=(rule.bias,), precision=rule.precision)


def tabulate(features: Sequence[Dct], patches: NDArray[np.uint8]) -> NDArray[np.float32]:
    """A row of the features' values for each patch."""
    rows = np.empty((len(patches), len(features)), np.float32, order="F")
    for start in range(0, len(patches), _PATCHES_AT_ONCE):
        samples = PixelPatches(patches[start : start + _PATCHES_AT_ONCE])
        for index, feature in enumerate(features):
            rows[start : start + _PATCHES_AT_ONCE, index] = samples.value(feature)
    return rows


def renamed(rule: rules.Rule, rename: Callable[[Feature], Feature]) -> rules.Rule:
    done: dict[int, Graph[Any]] = {}  # so that a tail still shares its terms with its original

    def graph(old: Graph[Any]) -> Graph[Any]:
        tests = (replace(node.test, feature=rename(node.test.feature)) for node in old.nodes)
        nodes = (node._replace(test=test) for node, test in zip(old.nodes, tests, strict=True))
        return done.setdefault(id(old), Graph(tuple(nodes), old.leaves))

    def inner(old: rules.Rule) -> rules.Rule:
        return rules.rebuilt(old, inner, graph)

    return inner(rule)
