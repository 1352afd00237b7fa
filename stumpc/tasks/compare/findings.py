"""What `compare` found: a row for each shortening method."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.model import Model, Prefilter, SuperTree, rules
from stumpc.optimiser.verdict import certificate

Curves = dict[str, list[tuple[int, float]]]


@dataclass(frozen=True)
class Result:
    """`lost` and `extra` count the original's acceptances and rejections that changed."""

    model: Model = field(repr=False)
    paths: NDArray[np.int64] = field(repr=False)
    lost: int
    extra: int
    false_positives: int | None
    false_negatives: int | None
    code_bytes: dict[str, int]  # of the C source, by shape
    nanoseconds: dict[str, float]  # for each sample or window, by shape

    @property
    def mean_path(self) -> float:
        return float(self.paths.mean())

    @property
    def worst_path(self) -> int:
        return int(self.paths.max())

    @property
    def nodes(self) -> int:
        """The nodes that shortening added, in super trees and prefilters."""
        return sum(
            len(graph.nodes)
            for rule in rules.walk(self.model.rule)
            if isinstance(rule, SuperTree | Prefilter)
            for graph in ([rule.tree] if isinstance(rule, SuperTree) else rule.sum.terms)
        )


@dataclass(frozen=True)
class Findings:
    """Print it for a table. `skipped` says why a method has no result.

    Of the test samples (or windows), the original accepts `accepted` and rejects `rejected`.
    """

    name: str
    unit: str
    accepted: int
    rejected: int
    results: dict[str, Result]
    skipped: dict[str, str]
    by_learners: Callable[[], Curves] = field(repr=False)  # slow, so only measured on request

    @property
    def summary(self) -> str:
        return (
            f"Tested on {self.accepted + self.rejected:,} unseen {self.unit}s, "
            f"of which the original accepts {self.accepted:,}."
        )

    def table(self) -> tuple[list[str], list[list[str]]]:
        """The headings, and the rows."""
        cells = [_cells(method, result) for method, result in self.results.items()]
        return list(cells[0]), [list(row.values()) for row in cells]

    def remarks(self) -> list[str]:
        lines = [self.summary, *(f"No {method}: {why}." for method, why in self.skipped.items())]
        if bounded := self.results.get("bounded-loss"):
            lines += certificate(bounded.model)
        return lines

    def __str__(self) -> str:
        headings, rows = self.table()
        widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
        lines = (
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in (headings, *rows)
        )
        return "\n".join([*lines, *self.remarks()])

    def as_dict(self) -> dict[str, Any]:
        """Plain values, ready for `json.dumps`."""
        facts = (
            "mean_path", "worst_path", "lost", "extra", "false_positives", "false_negatives",
            "nodes", "code_bytes", "nanoseconds",
        )  # fmt: skip
        methods = {
            method: {fact: getattr(result, fact) for fact in facts} | {"notes": result.model.notes}
            for method, result in self.results.items()
        }
        own = {fact: getattr(self, fact) for fact in ("name", "unit", "accepted", "rejected")}
        return own | {"methods": methods, "skipped": self.skipped}


def _cells(method: str, result: Result) -> dict[str, str]:
    counts = {
        "worst": result.worst_path,
        "lost": result.lost,
        "extra": result.extra,
        "FP": result.false_positives,
        "FN": result.false_negatives,
        "nodes": result.nodes,
        "C kB": round(max(result.code_bytes.values()) / 1000),
    }
    return {
        "method": method,
        "path": f"{result.mean_path:.2f}",
        **{heading: f"{count:,}" for heading, count in counts.items() if count is not None},
        **{f"{shape} ns": f"{time:.1f}" for shape, time in result.nanoseconds.items()},
    }
