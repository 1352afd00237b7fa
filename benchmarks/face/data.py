"""The sets that `face` learns from and is scored on."""

import csv
from collections import defaultdict
from functools import cache
from typing import Literal

import numpy as np
from PIL import Image

from benchmarks.datasets import background_paths, data_folder
from stumpc.data.samples import Sample

CROP = 48


@cache
def fairface(part: Literal["train", "test"]) -> dict[str, np.ndarray]:
    """The `crops`, and each one's box, landmarks, yaw, race, gender and age."""
    folder = data_folder() / "faces/fairface_colour"
    with np.load(folder / f"{part}.npz") as file:
        facts = {n: file[n].astype(float) if file[n].dtype.kind == "f" else file[n] for n in file}
    sheets = (np.asarray(Image.open(path)) for path in sorted(folder.glob(f"{part}_*.jpg")))
    rows = (sheet.reshape(-1, CROP, 32, CROP, 3).swapaxes(1, 2) for sheet in sheets)
    crops = np.concatenate([row.reshape(-1, CROP, CROP, 3) for row in rows])
    return facts | {"crops": crops[: len(facts["yaw"])]}


def steady_boxes(faces: dict[str, np.ndarray]) -> np.ndarray:
    """The given boxes are rough, so each is averaged with what its landmarks and its crop imply."""
    boxes, marks = faces["boxes"], faces["landmarks"]
    middles = (boxes[:, :2] + boxes[:, 2:] / 2 + marks.mean(1)) / 2
    heights = np.hypot(*(marks[:, :2].mean(1) - marks[:, 3:].mean(1)).T)
    sizes = (np.sqrt(boxes[:, 2:].prod(1)) * heights) ** 0.35
    sides = np.median(boxes[:, 2:], 0) * (sizes / np.median(sizes))[:, None]
    return np.hstack([middles - sides / 2, sides])


def photos(name: Literal["people", "wider_validation"], least: float = 0) -> list[Sample]:
    """Faces that are doubtful, or under `least` pixels wide, are ignored boxes."""
    folder, boxes = data_folder() / name, defaultdict(list)
    for row in csv.DictReader((folder / "boxes.csv").read_text().splitlines()):
        box = [float(row[key]) for key in ("x", "y", "width", "height")]
        boxes[row["image"], row["label"] == "face" and box[2] >= least].append(box)
    return [
        Sample(path, *(np.reshape(boxes[path.name, sure], (-1, 4)) for sure in (True, False)))
        for path in sorted((folder / "images").iterdir())
    ]


def backgrounds(held_out: bool = False) -> list:
    """The face-free images, grey and then colour. Every fifth is held out."""
    colour = sorted((data_folder() / "backgrounds_colour").glob("*.jpg"))
    chosen = [path for index, path in enumerate(colour) if (index % 5 == 0) == held_out]
    return [*background_paths(held_out), *chosen]
