"""The data sets, with the figures that their owners' YOLO runs recorded."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path

from benchmarks.datasets import data_folder
from stumpc.data.samples import Sample
from stumpc.tasks.held_out import held_out_samples

_USUAL_SIDE, _STRIDE = 640, 32  # Ultralytics rounds an input's side up to its stride


@dataclass(frozen=True)
class FieldSet:
    name: str
    entry: Path  # what a user would give to `stumpc train`
    classes: int
    yolo_side: int
    yolo_map50: float
    yolo_map50_95: float

    def valid(self) -> list[Sample]:
        return held_out_samples(self.entry, None, "val")


def read_sets(folder: Path) -> dict[str, FieldSet]:
    with (data_folder() / "field/sets.tsv").open() as table:
        return {row["name"]: _set(folder, row) for row in csv.DictReader(table, delimiter="\t")}


def _set(folder: Path, row: dict[str, str]) -> FieldSet:
    side = int(row["yolo"].partition("@")[2] or _USUAL_SIDE)
    return FieldSet(
        row["name"],
        folder / row["name"] / row["entry"],
        int(row["classes"]),
        _STRIDE * math.ceil(side / _STRIDE),
        float(row["yolo_map50"]),
        float(row["yolo_map50_95"]),
    )
