"""`stumpc info`: what a model file holds."""

from collections import Counter
from collections.abc import Iterator

from stumpc.cli.display import print_lines, print_table
from stumpc.cli.options import ModelFile
from stumpc.formats.parsing import brief
from stumpc.model import Column, Ensemble, Model, PixelPatch, Threshold, Window, rules
from stumpc.model.rules import All, Rule


def info(model: ModelFile) -> None:
    """Show a model's input, features and stages."""
    from stumpc.formats.models import read

    found = read(model)
    print_table(("Model", brief(found.name)), (tuple(map(brief, fact)) for fact in _facts(found)))
    if isinstance(found.rule, All):
        print_lines()
        print_table(
            ("Stage", "Rule", "Trees", "Nodes"),
            ((i, str(stage), *_size(stage)) for i, stage in enumerate(found.rule.rules, 1)),
        )


def _facts(model: Model) -> Iterator[tuple[str, object]]:
    yield from _input(model)
    yield "Rule", model.rule
    yield from zip(("Trees", "Nodes"), _size(model.rule), strict=True)
    features = Counter(each.family for each in {test.feature for test in rules.tests(model.rule)})
    if isinstance(plain := rules.unshortened(model.rule), Ensemble):
        features[Column.family] = len(set(plain.columns.tolist()))
    yield "Features", ", ".join(f"{features[kind]:,} {kind}" for kind in sorted(features)) or "none"
    if model.head.labels:
        yield "Labels", ", ".join(map(str, model.head.labels))
    if not isinstance(model.head, Threshold):
        yield "Probabilities" if model.head.labels else "Values", f"{model.head.link} link"
    yield from model.notes.items()


def _input(model: Model) -> Iterator[tuple[str, object]]:
    source, policy = model.input, model.policy
    if isinstance(source, PixelPatch):
        yield "Input", f"{source.width}x{source.height} colour patch around each pixel"
    elif isinstance(source, Window):
        yield "Input", f"{source.width}x{source.height} window"
        grid = "OpenCV's windows" if source.opencv_scan else "every window"
        votes = "weighted votes" if policy.weighted_votes else "neighbours"
        yield "Scan", grid + ", two pixels apart" * policy.sparse
        yield "Defaults", f"scale factor {policy.scale_factor:g}, {policy.min_neighbors} {votes}"
    else:
        yield "Input", f"{source.count:,} {source.precision} columns"
        if source.names:
            yield "Columns", ", ".join(source.names)


def _size(rule: Rule) -> tuple[str, str]:
    """The number of boosted trees and of their nodes, leaving out what shortening added."""
    if isinstance(plain := rules.unshortened(rule), Ensemble):
        return f"{len(plain.outputs):,}", f"{len(plain.columns):,}"
    trees = list(rules.graphs(plain))
    return f"{len(trees):,}", f"{sum(len(tree.nodes) for tree in trees):,}"
