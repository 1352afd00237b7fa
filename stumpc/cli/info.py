"""`stumpc info`: what a model file holds."""

from collections import Counter
from collections.abc import Iterator

from stumpc.cli.display import print_lines, print_table
from stumpc.cli.options import ModelFile
from stumpc.formats.parsing import brief
from stumpc.model import rules
from stumpc.model.features import Dct, Feature, Haar, Lbp
from stumpc.model.model import Columns, Model, Window
from stumpc.model.rules import All, Any, NoisyOr, Rule, Screen, Sum, SuperTree


def info(model: ModelFile) -> None:
    """Show a model's input, features and stages."""
    from stumpc.formats.models import read

    found = read(model)
    print_table(("Model", brief(found.name)), (tuple(map(brief, fact)) for fact in _facts(found)))
    if isinstance(found.rule, All):
        print_lines()
        print_table(
            ("Stage", "Rule", "Trees", "Nodes"),
            ((i, _kind(stage), *_size(stage)) for i, stage in enumerate(found.rule.rules, 1)),
        )


def _facts(model: Model) -> Iterator[tuple[str, object]]:
    yield from _input(model.input)
    yield "Rule", _kind(model.rule)
    yield from zip(("Trees", "Nodes"), _size(model.rule), strict=True)
    features = Counter(map(_family, {test.feature for test in rules.tests(model.rule)}))
    yield "Features", ", ".join(f"{features[kind]:,} {kind}" for kind in sorted(features)) or "none"
    yield "Labels", ", ".join(map(str, model.output.labels))
    yield from model.notes.items()


def _input(source: Window | Columns) -> Iterator[tuple[str, object]]:
    if isinstance(source, Window) and source.colour:
        yield "Input", f"{source.width}x{source.height} colour patch around each pixel"
    elif isinstance(source, Window):
        yield "Input", f"{source.width}x{source.height} window"
        grid = "OpenCV's windows" if source.opencv_scan else "every window"
        votes = "weighted votes" if source.weighted_votes else "neighbours"
        yield "Scan", grid + ", two pixels apart" * source.sparse
        yield "Defaults", f"scale factor {source.scale_factor:g}, {source.min_neighbors} {votes}"
    else:
        yield "Input", f"{source.count:,} {source.precision} columns"
        if source.names:
            yield "Columns", ", ".join(source.names)


def _kind(rule: Rule) -> str:
    match rule:
        case Sum():
            return "soft cascade" if rule.floors else "sum"
        case All():
            return f"cascade of {len(rule.rules)}"
        case Any():
            return f"any of {len(rule.rules)}"
        case NoisyOr():
            return f"noisy-OR of {len(rule.views)}"
        case SuperTree():
            return f"super tree of {len(rule.tree.nodes):,}" if rule.tree.nodes else "fast exit"
        case Screen():
            return f"screen before {_kind(rule.original)}"


def _size(rule: Rule) -> tuple[str, str]:
    """The number of boosted trees and of their nodes, leaving out what shortening added."""
    trees = list(rules.graphs(rules.unshortened(rule)))
    return f"{len(trees):,}", f"{sum(len(tree.nodes) for tree in trees):,}"


def _family(feature: Feature) -> str:
    if isinstance(feature, Haar):
        return "tilted Haar" if feature.tilted else "Haar"
    return {Lbp: "LBP", Dct: "DCT"}.get(type(feature), "columns")
