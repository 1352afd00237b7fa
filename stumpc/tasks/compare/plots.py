"""The page's figures."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stumpc.model import rules
from stumpc.tasks.compare.findings import Findings, plural

_TREE_LEVELS = 4
_FILLS = {"accept": "#cdebd3", "reject": "#f6d3d0", "test": "#e4ebf5"}


def histograms(comparison: Findings) -> Figure:
    """The scales are logarithmic, since most paths are short and a few are very long."""
    results = {m: each for m, each in comparison.results.items() if not m.startswith("scale-")}
    results = results or comparison.results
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
    figure.supylabel(f"share of {plural(comparison.path_unit)}", fontsize=10)
    return figure


def path_against_learners(comparison: Findings) -> Figure | None:
    """In bars, since methods often have the same path and their markers would hide each other."""
    curves = {method: curve for method, curve in comparison.by_learners().items() if curve}
    if not curves:
        return None
    figure = _figure(3.6)
    axes, whole = figure.subplots(), len(rules.graphs(comparison.original.model.rule))
    width = 0.8 / len(curves)
    for index, (method, curve) in enumerate(curves.items()):
        sizes, paths = zip(*curve, (whole, comparison.results[method].mean_path), strict=True)
        places = np.arange(len(sizes)) + 0.1
        colour = f"C{list(comparison.results).index(method)}"
        axes.bar(places + index * width, paths, width, align="edge", label=method, color=colour)
        axes.set_xticks(places + 0.4, list(map(str, sizes)))
    axes.set(xlabel="weak learners", ylabel="mean path", xlim=(0, None), ylim=(0, None))
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def speed_and_changes(comparison: Findings) -> Figure:
    """A line of bars for each build. The recommended one is green."""
    builds = comparison.builds
    figure = _figure(0.9 + 0.28 * len(builds))
    counts = [build.changes for build in builds]
    panels = {
        "times the original's speed, in that shape": list(map(comparison.speed, builds)),
        f"% of {plural(comparison.things)} changed": [
            100 * c.changed / max(c.total, 1) for c in counts
        ],
        "binary, kB": [build.binary_bytes / 1000 for build in builds],
    }
    names = [f"{build.method}, {build.shape}" for build in builds]
    colours = ["C2" if build is comparison.best else "C0" for build in builds]
    for axes, (title, values) in zip(
        figure.subplots(1, 3, sharey=True), panels.items(), strict=True
    ):
        bars = axes.barh(np.arange(len(builds)) + 0.5, values, color=colours, tick_label=names)
        axes.bar_label(
            bars, [f"{value:,.{2 * (value < 10)}f}" for value in values], padding=3, size=8
        )
        axes.set(xlabel=title, xlim=(0, 1.2 * max(values) or 1), ylim=(len(builds), 0))
    return figure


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
