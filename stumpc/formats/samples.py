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
from stumpc.model import Columns, Input, Window

_STACKS = ".npz", ".npy", ".vec"


class Samples(NamedTuple):
    """An array, or the paths of images. `labels` and `groups` are there if every file has them."""

    values: Any
    labels: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None


def read_samples(paths: list[Path] | None, source: Input, label: str | None = None) -> Samples:
    if not paths:
        return Samples(None)
    stacks = [path.suffix.lower() in _STACKS for path in paths]
    if not isinstance(source, Columns) and not all(stacks):
        if any(stacks):
            raise Error(f"{paths[stacks.index(True)]}: give files of patches or images, not both")
        return Samples(paths)
    parts = [
        _table(path, source, label)
        if isinstance(source, Columns) and not stack
        else _stack(path, source)
        for path, stack in zip(paths, stacks, strict=True)
    ]
    return Samples(*(
        None if any(piece is None for piece in pieces) else np.concatenate(pieces)
        for pieces in zip(*parts, strict=True)
    ))  # fmt: skip


def read_bounds(
    samples: Samples, positives: list[Path] | None, source: Input, label: str | None,
    max_loss: float | None, max_extra: float | None, max_changed: float | None = None,
) -> dict[str, Any]:  # fmt: skip
    """The options of bounded loss. Groups come from the files that the bound is about."""
    known = read_samples(positives, source, label)
    is_bounded = max_loss or max_extra or max_changed
    groups = (known if positives else samples).groups if is_bounded else None
    return ({"max_changed": max_changed} if max_changed is not None else {}) | {
        "max_loss": max_loss,
        "max_extra": max_extra,
        "positives": known.values,
        "groups": groups,
    }


def _table(path: Path, columns: Columns, label: str | None) -> Samples:
    table = table_for(path, columns)
    with naming(path):
        rows = as_samples(columns, rows_of(table, columns, [label] if label else []))
    if label is None:
        spare = table.header if table.width > columns.count else []
        inputs = set(map(loosely, columns.names))
        named = [name for name in spare if loosely(name) in set(LABEL_HEADINGS) - inputs]
        if len(named) != 1:
            return Samples(rows)
        label = named[0]
    with naming(path):
        place = table.place(label)
    return Samples(rows, np.array(table.column(place)))


def _stack(path: Path, source: Input) -> Samples:
    with naming(path):
        if path.suffix.lower() == ".vec" and isinstance(source, Window):
            return Samples(read_vec(path, source.width, source.height))
        samples = as_samples(source, read_stack(path, ("images", "patches", "rows", "X")))
        if path.suffix.lower() == ".npy":
            return Samples(samples)
        negatives, labels, groups = (
            _optional(path, names)
            for names in (("negatives",), ("labels", "y"), ("groups", "source_id"))
        )
        if negatives is None:
            return Samples(samples, labels, groups)
        both = np.concatenate([samples, as_samples(source, negatives)])
        return Samples(both, np.arange(len(both)) < len(samples))


def _optional(path: Path, names: tuple[str, ...]) -> NDArray[Any] | None:
    return next(map(np.ravel, read_named(path, names).values()), None)
