"""The state of a run between two layers, in a versioned .npz file without pickles."""

import json
from dataclasses import dataclass
from operator import index
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stumpc.errors import Error
from stumpc.formats.files import naming, replacing
from stumpc.formats.native import dumps, native
from stumpc.formats.parsing import brief, expecting
from stumpc.formats.training.patches import read_named
from stumpc.model import Model
from stumpc.model.validate import validate
from stumpc.trainers.mining import Miner

VERSION = 2
_ARRAYS = ("header", "model", "queue", "stock", "rate")
_WAY_OUT = "delete the checkpoint or pass --restart to start again"


class Layer(NamedTuple):
    """How a finished layer did on its own training samples."""

    number: int
    learners: int
    positives: int
    negatives: int
    hit_rate: float
    false_alarm: float
    false_rate: float  # of the whole cascade so far, for each window scanned; an estimate
    seconds: float


@dataclass
class Run:
    """`recipe` holds the settings and digests of the data; a run resumes only with the same."""

    recipe: dict[str, Any]
    model: Model
    miner: Miner
    layers: list[Layer]

    def save(self, path: Path) -> None:
        header = {"version": VERSION, "recipe": self.recipe, "layers": self.layers}
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez(
                file,
                header=np.frombuffer(json.dumps(header, default=float).encode(), np.uint8),
                model=np.frombuffer(dumps(self.model).encode(), np.uint8),
                queue=np.array(self.miner.queue, np.int64),
                stock=self.miner.stock,
                rate=self.miner.rate,
            )

    def restore(self, path: Path) -> None:
        try:
            with naming(path), expecting("checkpoint"):
                file = read_named(path, _ARRAYS, "damaged checkpoint")
                self._adopt(json.loads(file["header"].tobytes()), file)
        except Error as error:
            raise Error(f"{error}; {_WAY_OUT}") from error

    def _adopt(self, header: dict[str, Any], file: Any) -> None:
        recipe = header["recipe"]
        if header["version"] != VERSION:
            raise Error("this checkpoint is from another version of stumpc")
        for name, now in self.recipe.items():
            if (then := recipe.get(name)) != now:
                change = f"other {name}" if name.endswith("images") else f"{name} {then}, not {now}"
                raise Error(f"cannot resume: the unfinished run had {brief(change)}")
        queue, stock, rate = list(map(index, file["queue"])), file["stock"], file["rate"].item()
        fits = (stock.dtype, stock.shape[1:]) == (np.uint8, self.miner.stock.shape[1:])
        if not (fits and set(queue) <= set(self.miner.queue) and 0 <= rate <= 1):
            raise Error("damaged checkpoint: its negatives do not fit this run")
        begun = self.model.input, self.model.policy
        self.model = validate(native(json.loads(file["model"].tobytes())))
        if (self.model.input, self.model.policy) != begun:
            raise Error("damaged checkpoint: its model does not fit this run")
        self.miner = Miner(self.miner.backgrounds, queue, stock, float(rate))
        self.layers = [
            Layer._make([*map(index, n[:4]), *map(float, n[4:])]) for n in header["layers"]
        ]
