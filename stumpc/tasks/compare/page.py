"""Fills in the page. All text goes through `escape`, and plots are embedded as images."""

import base64
import io
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from string import Template

from matplotlib.figure import Figure

from stumpc.optimiser.graphs import to_dot, to_networkx
from stumpc.tasks.compare import plots
from stumpc.tasks.compare.findings import Findings, plural


def page(comparison: Findings) -> str:
    headings, rows = comparison.table()
    sentence, command = comparison.advice.rsplit("\n", 1)
    return Template((files(__package__) / "page.html").read_text("utf-8")).substitute(
        name=escape(comparison.name),
        unit=comparison.unit,
        path_unit=comparison.path_unit,
        things=plural(comparison.things),
        advice=_each("p", [sentence]) + _each("pre", [command.strip()]),
        headings=f"<tr>{_each('th', headings)}</tr>",
        rows="\n".join(f"<tr>{_each('td', row)}</tr>" for row in rows),
        remarks=_each("p", comparison.remarks()),
        sections="\n".join(_sections(comparison)),
    )


def _sections(comparison: Findings) -> Iterator[str]:
    yield _plot("Speed, changes and size", plots.speed_and_changes(comparison))
    yield _plot("Path lengths", plots.histograms(comparison))
    if figure := plots.path_against_learners(comparison):
        yield _plot("Path against learners", figure)
    for method in ("exact", "region"):
        if result := comparison.results.get(method):
            graph = to_networkx(result.model)
            yield _plot(f"The top of the {method} tree", plots.tree(graph))
            dot = _each("pre", [to_dot(graph)])
            yield f"<details><summary>The whole {method} tree as DOT</summary>{dot}</details>"


def _plot(title: str, figure: Figure) -> str:
    figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return f'{_each("h2", [title])}<img alt="{escape(title)}" src="{source}">'


def _each(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
