"""The page's figures."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stumpc.model import rules
from stumpc.tasks.compare.findings import Findings

_MARKERS = "osD^v<>*"
_TREE_LEVELS = 4
_FILLS = {"accept": "#cdebd3", "reject": "#f6d3d0", "test": "#e4ebf5"}


def histograms(comparison: Findings) -> Figure:
    """The scales are logarithmic, since most paths are short and a few are very long."""
    results = comparison.results
    figure = _figure(2.1 * (rows := -(-len(results) // 4)) + 0.4)
    longest = max(result.worst_path for result in results.values())
    edges = np.unique(np.geomspace(1, longest + 2, 40).astype(int)) - 0.5
    first = None
    for index, (method, result) in enumerate(results.items()):
        axes = figure.add_subplot(rows, min(len(results), 4), index + 1, sharex=first, sharey=first)
        first = first or axes
        shares = np.histogram(result.paths, edges)[0] / len(result.paths)
        axes.stairs(shares, edges, fill=True, color=f"C{index}")
        axes.set(xscale="log", ylim=(0.5 / len(result.paths), 1.5), yscale="log")
        axes.set_title(f"{method}: mean {result.mean_path:.1f}", fontsize=10)
    figure.supxlabel("tests made", fontsize=10)
    figure.supylabel(f"share of {comparison.unit}s", fontsize=10)
    return figure


def path_against_learners(comparison: Findings) -> Figure:
    figure, curves = _figure(4), comparison.by_learners()
    axes = figure.subplots()
    for index, (method, result) in enumerate(comparison.results.items()):
        learners = sum(1 for _ in rules.graphs(rules.unshortened(result.model.rule)))
        points = [*curves.get(method, ()), (learners, result.mean_path)]
        axes.plot(*zip(*points, strict=True), f"C{index}{_MARKERS[index]}-", label=method)
    axes.set(xlabel="weak learners", ylabel="mean path", xlim=(0, None), ylim=(0, None))
    return _with_legend(figure, axes)


def loss_against_speed(comparison: Findings) -> Figure:
    figure, results = _figure(3.6), comparison.results
    shapes = list(next(iter(results.values())).nanoseconds)
    panels = figure.subplots(1, len(shapes), sharey=True, squeeze=False)[0]
    for axes, shape in zip(panels, shapes, strict=True):
        for index, (method, result) in enumerate(results.items()):
            lost = 100 * result.lost / max(comparison.accepted, 1)
            style = f"C{index}{_MARKERS[index]}"
            axes.plot(1e3 / result.nanoseconds[shape], lost, style, markersize=8, label=method)
        axes.set(title=shape, xlabel=f"million {comparison.unit}s a second")
        axes.set_xlim(0, 1.08 * axes.get_xlim()[1])
    panels[0].set_ylabel("% of acceptances lost")
    return _with_legend(figure, panels[0])


def tree(graph: Any) -> Figure:
    """The first levels of a `to_networkx` graph, unfolded. Yes goes left, along a solid line."""
    figure = _figure(3.8)
    axes = figure.subplots()
    axes.set(xlim=(0, 1), ylim=(_TREE_LEVELS - 0.2, -0.5))
    axes.axis("off")
    level = [(graph.graph["root"], 0.5)]
    for depth in range(_TREE_LEVELS):
        below, reach = [], 2.0 ** -(depth + 2)
        for node, x in level:
            _box(axes, x, depth, node, graph.nodes[node])
            for child, edge in graph[node].items():
                side, style = (x - reach, "-") if edge["answer"] else (x + reach, "--")
                drop = 1 if depth + 1 < _TREE_LEVELS else 0.7
                axes.plot((x, side), (depth, depth + drop), style, color="grey", linewidth=1)
                below.append((child, side))
        level = below
    axes.text(0, -0.3, "solid: yes\ndashed: no", color="grey", va="top")
    return figure


def _box(axes: Axes, x: float, depth: int, node: object, facts: dict[str, Any]) -> None:
    fill = _FILLS.get(str(node), _FILLS.get(facts["kind"], "#fbf0cf"))
    label = "\n".join(
        textwrap.wrap("".join(filter(str.isprintable, facts["label"])), 18, max_lines=3)
    )
    box = {"boxstyle": "round", "facecolor": fill, "edgecolor": "grey"}
    axes.text(x, depth, label, ha="center", va="center", size=8, bbox=box, parse_math=False)


def _figure(height: float) -> Figure:
    return Figure(figsize=(10, height), layout="constrained")


def _with_legend(figure: Figure, labelled: Axes) -> Figure:
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    figure.legend(*labelled.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure
