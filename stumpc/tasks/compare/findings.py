"""What `compare` found: each way to ship the model, built in some shapes and measured."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.model import Label, Model, Prefilter, SuperTree, rules
from stumpc.optimiser.verdict import certificate

Curves = dict[str, list[tuple[int, float]]]
ORIGINAL = "boosting"


class Rate(NamedTuple):
    """`errors` of a bound's `kind` among `total`, for one class or all.

    The true rate is above `lower`, and below `upper`, each with 95% confidence.
    """

    kind: str
    label: Label | None
    errors: int
    total: int
    lower: float
    upper: float


@dataclass(frozen=True)
class Changes:
    """Of `total` rows, patches, pixels or objects, `changed` differ from the original's answers.

    With two classes, the original accepts `accepted`, and `lost` of those go. With labels, `wrong`
    answers are counted too. `rates` are what the bounds are held against.
    """

    total: int
    changed: int
    accepted: int | None = None
    lost: int | None = None
    wrong: int | None = None
    false_positives: int | None = None
    rates: tuple[Rate, ...] = field(default=(), compare=False, repr=False)

    @property
    def extra(self) -> int | None:
        return None if self.lost is None else self.changed - self.lost

    @property
    def false_negatives(self) -> int | None:
        return None if self.false_positives is None else (self.wrong or 0) - self.false_positives


@dataclass(frozen=True)
class Build:
    """One method's model in one shape. The time is for an image, a row or a patch."""

    method: str
    shape: str
    model: Model = field(repr=False)
    nanoseconds: float
    changes: Changes
    binary_bytes: int
    ram_bytes: int
    compiler: str = ""  # that the sizes are from, for a small shape


@dataclass(frozen=True)
class Result:
    """One method. Its counts of changes are those of its first build."""

    model: Model = field(repr=False)
    paths: NDArray[np.int64] = field(repr=False)
    builds: dict[str, Build]  # by shape

    @property
    def changes(self) -> Changes:
        return next(iter(self.builds.values())).changes

    @property
    def lost(self) -> int | None:
        return self.changes.lost

    @property
    def extra(self) -> int | None:
        return self.changes.extra

    @property
    def nanoseconds(self) -> dict[str, float]:
        return {shape: build.nanoseconds for shape, build in self.builds.items()}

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

    def as_dict(self) -> dict[str, Any]:
        counts = "changed", "lost", "extra", "wrong", "false_positives", "false_negatives"
        return {
            **{fact: getattr(self, fact) for fact in ("mean_path", "worst_path", "nodes")},
            **{fact: getattr(self.changes, fact) for fact in counts},
            **{
                fact: {shape: getattr(build, fact) for shape, build in self.builds.items()}
                for fact in ("nanoseconds", "binary_bytes", "ram_bytes")
            },
            "changes": {
                shape: asdict(build.changes)
                | {"rates": list(map(Rate._asdict, build.changes.rates))}
                for shape, build in self.builds.items()
            },
            "notes": self.model.notes,
        }


@dataclass(frozen=True)
class Findings:
    """Print it for a table that ends in `advice`: to ship `best`, and the command that makes it.

    The test had `size` of `unit`, and changes are counted in `things`. `skipped` says why a method
    or a shape has no result.
    """

    name: str
    unit: str
    things: str
    size: int
    is_unseen: bool
    original: Result
    results: dict[str, Result]
    skipped: dict[str, str]
    best: Build
    advice: str
    by_learners: Callable[[], Curves] = field(repr=False)  # slow, so only measured on request

    @property
    def accepted(self) -> int | None:
        return self.original.changes.accepted

    @property
    def rejected(self) -> int | None:
        return None if self.accepted is None else self.original.changes.total - self.accepted

    @property
    def path_unit(self) -> str:
        return "window" if self.things == "object" else self.things

    @property
    def builds(self) -> list[Build]:
        return [build for result in self.results.values() for build in result.builds.values()]

    @property
    def summary(self) -> str:
        tested = f"Tested on {self.size:,} unseen {plural(self.unit)}"
        if not self.is_unseen:
            tested = f"Tested on {self.size:,} {plural(self.unit)} (some are not new)"
        if self.things == "object":
            return f"{tested}, in which the original finds {self.accepted:,} objects."
        if self.things == "pixel":
            tested += f" and {self.original.changes.total:,} of their pixels"
        accepts = (
            "" if self.accepted is None else f", of which the original accepts {self.accepted:,}"
        )
        return f"{tested}{accepts}."

    def speed(self, build: Build) -> float:
        """Beside the original in the same shape."""
        return self.original.builds[build.shape].nanoseconds / build.nanoseconds

    def table(self) -> tuple[list[str], list[list[str]]]:
        """The headings, and a row for each build."""
        cells = list(map(self._cells, self.builds))
        return list(cells[0]), [list(row.values()) for row in cells]

    def remarks(self) -> list[str]:
        lines = [self.summary]
        if compilers := {build.compiler for build in self.builds} - {""}:
            frame = ", for a 320x240 frame" * (self.unit != "row")
            lines.append(
                f"Times are on this machine. Small shapes are sized by {min(compilers)}{frame}."
            )
        if self.things != "object" and any(build.method != ORIGINAL for build in self.builds):
            lines.append("Times are for labels, not for probabilities or scores.")
        lines += (f"No {what}: {why}." for what, why in self.skipped.items())
        if bounded := self.results.get("bounded-loss"):
            lines += certificate(bounded.model)
        return lines

    def __str__(self) -> str:
        headings, rows = self.table()
        widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
        lines = (
            "  ".join([*map(str.ljust, row[:2], widths), *map(str.rjust, row[2:], widths[2:])])
            for row in (headings, *rows)
        )
        return "\n".join([*lines, *self.remarks(), "", self.advice])

    def as_dict(self) -> dict[str, Any]:
        """Plain values, ready for `json.dumps`."""
        own = "name", "unit", "things", "size", "accepted", "rejected", "skipped", "advice"
        return {fact: getattr(self, fact) for fact in own} | {
            "methods": {method: result.as_dict() for method, result in self.results.items()},
            "best": {"method": self.best.method, "shape": self.best.shape},
        }

    def _cells(self, build: Build) -> dict[str, str]:
        changes, is_image = build.changes, self.unit == "image"
        counts = {
            "extra": changes.extra,
            "FP": changes.false_positives,
            "FN": changes.false_negatives,
        }
        share = (
            {"lost": f"{changes.lost:,}/{changes.accepted:,}"} if changes.lost is not None else {}
        )
        if not share:
            share, counts = (
                {"changed": f"{changes.changed:,}/{changes.total:,}"},
                {"wrong": changes.wrong},
            )
        time = f"{build.nanoseconds / 1e6:,.2f}" if is_image else f"{build.nanoseconds:,.1f}"
        return {
            "method": build.method,
            "shape": build.shape,
            "path": f"{self.results[build.method].mean_path:.2f}",
            f"{'ms' if is_image else 'ns'}/{self.unit}": time,
            "speed": f"{self.speed(build):.2f}x",
            **share,
            **{heading: f"{count:,}" for heading, count in counts.items() if count is not None},
            "binary kB": f"{build.binary_bytes / 1000:,.0f}",
            "RAM kB": f"{build.ram_bytes / 1000:,.1f}",
        }


def plural(word: str) -> str:
    return word + ("es" if word.endswith("ch") else "s")
