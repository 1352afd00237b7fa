"""Files of samples to shorten or compare a model on: tables, stacks of patches, or images."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.arrays import as_samples
from stumpc.formats.files import naming
from stumpc.formats.patches import read_named, read_stack, read_vec
from stumpc.formats.tables.headings import loosely
from stumpc.formats.tables.rows import LABEL_HEADINGS, rows_of, table_for
from stumpc.formats.tables.sheets import Table
from stumpc.model import Columns, Input, Window

_STACKS = ".npz", ".npy", ".vec"
_GROUP_NAMES = "groups", "source_id", "group"


class Samples(NamedTuple):
    """An array, or the paths of images. `labels` are there if every file has them."""

    values: Any
    labels: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None


def read_samples(
    paths: list[Path] | None, source: Input, label: str | None = None, groups: str | None = None
) -> Samples:
    """`label` and `groups` name columns of CSV files."""
    if not paths:
        return Samples(None)
    stacks = [path.suffix.lower() in _STACKS for path in paths]
    if groups and (all(stacks) or not isinstance(source, Columns)):
        raise Error("--groups names a column of a CSV file; an .npz file may hold `groups` itself")
    if not isinstance(source, Columns) and not all(stacks):
        if any(stacks):
            raise Error(f"{paths[stacks.index(True)]}: give files of patches or images, not both")
        return Samples(paths)
    parts = [
        _table(path, source, label, groups)
        if isinstance(source, Columns) and not stack
        else _stack(path, source)
        for path, stack in zip(paths, stacks, strict=True)
    ]
    if any(part.groups is not None for part in parts):
        parts = [
            part._replace(groups=_named_or_alone(part.groups, len(part.values), path))
            for part, path in zip(parts, paths, strict=True)
        ]
    return Samples(*(
        None if any(piece is None for piece in pieces) else np.concatenate(pieces)
        for pieces in zip(*parts, strict=True)
    ))  # fmt: skip


def read_bounds(
    samples: Samples,
    known: Samples,
    max_loss: Any,
    max_extra: float | None,
    max_changed: float | None,
) -> dict[str, Any]:
    """The options of bounded loss. Groups come from the `known` positives, if there are any."""
    is_bounded = max_loss or max_extra or max_changed
    if known.values is not None and max_extra and samples.groups is not None:
        raise Error("--max-extra cannot use the samples' groups beside --positives; join the files")
    groups = (samples if known.values is None else known).groups if is_bounded else None
    return {
        "max_loss": max_loss,
        "max_extra": max_extra,
        "max_changed": max_changed,
        "positives": known.values,
        "groups": groups,
    }


def _table(path: Path, columns: Columns, label: str | None, groups: str | None) -> Samples:
    table = table_for(path, columns)
    label = label or _spare(table, columns, LABEL_HEADINGS, groups)
    groups = groups or _spare(table, columns, _GROUP_NAMES, label)
    with naming(path):
        rows = rows_of(table, columns, [name for name in (label, groups) if name])
        labels, names = (
            np.array(table.column(table.place(name))) if name else None for name in (label, groups)
        )
        return Samples(as_samples(columns, rows), labels, names)


def _spare(
    table: Table, columns: Columns, headings: tuple[str, ...], other: str | None
) -> str | None:
    """The one column with such a heading that is neither the model's nor the `other`."""
    needed = columns.count + bool(other and not columns.names)
    spare = table.header if sum(map(bool, table.header)) > needed else []
    wanted = set(headings).difference(map(loosely, columns.names))
    named = [name for name in spare if loosely(name) in wanted]
    return named[0] if len(named) == 1 else None


def _stack(path: Path, source: Input) -> Samples:
    with naming(path):
        if path.suffix.lower() == ".vec" and isinstance(source, Window):
            return Samples(read_vec(path, source.width, source.height))
        samples = as_samples(source, read_stack(path, ("images", "patches", "rows", "X")))
        if path.suffix.lower() == ".npy":
            return Samples(samples)
        negatives = read_named(path, ["negatives"]).get("negatives")
        labels, groups = (_optional(path, names) for names in (("labels", "y"), _GROUP_NAMES))
        if negatives is None:
            return Samples(samples, labels, groups)
        both = np.concatenate([samples, as_samples(source, negatives)])
        if groups is not None:
            groups = _named_or_alone(groups, len(both), path)
        return Samples(both, np.arange(len(both)) < len(samples), groups)


def _named_or_alone(names: NDArray[Any] | None, count: int, path: Path) -> NDArray[np.str_]:
    """Groups for `count` samples. Those after the named ones are each their own."""
    named = [] if names is None else names.astype(str).tolist()
    return np.array([*named, *(f"{path}:{place}" for place in range(len(named), count))], str)


def _optional(path: Path, names: tuple[str, ...]) -> NDArray[Any] | None:
    return next(map(np.ravel, read_named(path, names).values()), None)
