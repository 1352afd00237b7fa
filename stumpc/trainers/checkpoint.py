"""The state of a run between two layers, in a versioned .npz file without pickles."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from operator import index
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stumpc.errors import Error
from stumpc.formats.files import naming, replacing
from stumpc.formats.native import dumps, native
from stumpc.formats.parsing import brief, expecting
from stumpc.formats.patches import read_named
from stumpc.model import Model
from stumpc.model.validate import validate
from stumpc.trainers.boosting.weak.kernels import Array

VERSION = 3
TWO_STAGES = 3  # before this version, detectors were trained and images augmented in other ways
_ARRAYS = ("header", "model", "queue", "stock", "rate")
_WAY_OUT = "delete the checkpoint or pass --restart to start again"


class Layer(NamedTuple):
    """How a finished layer did on its own training samples and, on channels, on held-out images."""

    number: int
    learners: int
    positives: int
    negatives: int
    hit_rate: float
    false_alarm: float
    false_rate: float  # of the whole cascade so far, for each window scanned; an estimate
    seconds: float
    precision: float | None = None
    recall: float | None = None
    average_precision: float | None = None
    seconds_left: float | None = None  # an estimate


class State(NamedTuple):
    """`stock` holds the negatives. What `queue` and `rate` mean is up to the trainer."""

    model: Model
    layers: list[Layer]
    stock: Array
    queue: list[int]
    rate: float = 1.0


def save(path: Path, recipe: dict[str, Any], state: State) -> None:
    """`recipe` holds the settings and digests of the data; a run resumes only with the same."""
    header = {"version": VERSION, "recipe": recipe, "layers": state.layers}
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(
            file,
            header=np.frombuffer(json.dumps(header, default=float).encode(), np.uint8),
            model=np.frombuffer(dumps(state.model).encode(), np.uint8),
            queue=np.array(state.queue, np.int64),
            stock=state.stock,
            rate=state.rate,
        )


@contextmanager
def restoring(path: Path, recipe: dict[str, Any]) -> Iterator[State]:
    """The block checks that the state fits its run, and its errors name the file."""
    with _opened(path, _ARRAYS) as (header, file):
        if header["version"] not in (2, VERSION):
            raise Error("this checkpoint is from another version of stumpc")
        for name, now in recipe.items():
            if (then := header["recipe"].get(name)) != now:
                change = f"other {name}" if name.endswith("images") else f"{name} {then}, not {now}"
                raise Error(f"cannot resume: the unfinished run had {brief(change)}")
        model = validate(native(json.loads(file["model"].tobytes())))
        layers = list(map(_layer, header["layers"]))
        yield State(model, layers, file["stock"], [*map(index, file["queue"])], file["rate"].item())


def header_of(path: Path) -> dict[str, Any]:
    with _opened(path, _ARRAYS[:1]) as (header, _):
        return {"version": index(header["version"]), "features": str(header["recipe"]["features"])}


def require_fit(fits: object, what_does: str) -> None:
    if not fits:
        raise Error(f"damaged checkpoint: {what_does} not fit this run")


@contextmanager
def _opened(path: Path, names: tuple[str, ...]) -> Iterator[tuple[Any, dict[str, Array]]]:
    try:
        with naming(path), expecting("checkpoint"):
            file = read_named(path, names, "damaged checkpoint")
            yield json.loads(file["header"].tobytes()), file
    except Error as error:
        raise Error(f"{error}; {_WAY_OUT}") from error


def _layer(row: list[Any]) -> Layer:
    held_out = (None if value is None else float(value) for value in row[8:])
    values: list[Any] = [*map(index, row[:4]), *map(float, row[4:8]), *held_out]
    return Layer(*values)
