"""The public data sets in the folder that STUMPC_DATA names, cut into patches for a window."""

import csv
import os
import sys
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stumpc.formats.images import grey
from stumpc.trainers.augment.camera import greys, turning, warped

Pixels = NDArray[np.uint8]
FaceSet = Literal["train", "test", "poses_train", "poses_test", "caltech"]
_FACE_FILES = {
    "train": "fairface_frontal_train",
    "test": "fairface_frontal_test",
    "poses_train": "fairface_poses_train",
    "poses_test": "fairface_poses_test",
    "caltech": "caltech_web",
}


class Faces(NamedTuple):
    patches: Pixels
    source_ids: NDArray[np.int64]  # the copies of one face share an id
    poses: NDArray[np.int64]  # -2 to 2; 0 is frontal


def data_folder() -> Path:
    if "STUMPC_DATA" not in os.environ:
        sys.exit("set STUMPC_DATA to the folder that holds data/")
    return Path(os.environ["STUMPC_DATA"]) / "data"


def faces(
    which: FaceSet = "train",
    size: int = 24,
    *,
    copies: int = 1,
    jitter: float = 0.0,
    seed: int = 0,
    by_height: bool = False,
) -> Faces:
    """FairFace or Caltech faces, framed as the MIT+CMU boxes are. Odd copies are mirrored.

    A `jitter` of 1 shifts each copy by up to 4% of its side, scales it by up to 5% and turns it by
    up to 10 degrees. `by_height` sizes the frame by the eyes-to-mouth distance alone, so that it
    does not shrink as a head turns and its eyes draw together.
    """
    images, centres, sides, (ids, poses) = framed(which, by_height)
    rng = np.random.default_rng(seed)
    patches = []
    for copy in range(copies):
        for image, centre, side in zip(images, centres, sides, strict=True):
            right, down, zoom, turn = jitter * rng.uniform(-1, 1, 4) * (0.04, 0.04, 0.05, 10)
            patch = _cut(
                image, centre + side * np.array([right, down]), side * (1 + zoom), turn, size
            )
            patches.append(patch[:, ::-1] if copy % 2 else patch)
    poses = np.concatenate([poses * (-1) ** copy for copy in range(copies)])
    return Faces(np.array(patches), np.tile(ids, copies), poses)


def framed(which: FaceSet, by_height: bool = False) -> tuple:
    """The stored crops, the centre and side of each face's box, and their ids and poses."""
    with np.load(data_folder() / "faces" / f"{_FACE_FILES[which]}.npz") as file:
        images, marks, ids = file["images"], file["landmarks"].astype(float), file["source_id"]
        poses = file["pose"] if "pose" in file else np.zeros(len(images), np.int64)
    return images, *frame_of(marks, by_height), (ids, poses)


def frame_of(marks: NDArray[np.float64], by_height: bool = False) -> tuple:
    """The centre and side of each face's box, from its eyes, nose and mouth."""
    eyes, mouth = marks[:, :2].mean(1), marks[:, 3:].mean(1)
    width, height = np.hypot(*(marks[:, 0] - marks[:, 1]).T), np.hypot(*(eyes - mouth).T)
    return (eyes + mouth) / 2, 1.2 * (height + (height if by_height else width))


def background_paths(held_out: bool = False) -> list[Path]:
    """The face-free images. Every fifth is held out."""
    paths = sorted((data_folder() / "backgrounds").glob("*.jpg"))
    return [path for index, path in enumerate(paths) if (index % 5 == 0) == held_out]


def background_patches(
    count: int, size: int = 24, *, held_out: bool = False, seed: int = 0
) -> Pixels:
    """Windows at random places and scales, from the training or from the held-out images."""
    return random_patches([grey(path) for path in background_paths(held_out)], count, size, seed)


def random_patches(images: list[Pixels], count: int, size: int = 24, seed: int = 0) -> Pixels:
    """An equal share from each image, with small scales as common as they are in a scan."""
    rng = np.random.default_rng(seed)
    patches = []
    for image in images:
        picture, (height, width) = Image.fromarray(image), image.shape
        for _ in range(-(-count // len(images))):
            side = min(size / np.sqrt(1 - rng.random()), width, height)
            x, y = rng.uniform(0, width - side), rng.uniform(0, height - side)
            box = x, y, min(x + side, width), min(y + side, height)
            patches.append(np.asarray(picture.resize((size, size), Image.Resampling.BILINEAR, box)))
    return np.array(patches)[rng.permutation(len(patches))[:count]]


def annotated(name: str = "mit_cmu") -> tuple[list[Pixels], list[NDArray[np.float64]]]:
    """The images of mit_cmu, uiuc_cars or penn_fudan, and the boxes of each."""
    folder = data_folder() / name
    paths = sorted((folder / "images").iterdir())
    boxes: dict[str, list[list[str]]] = {path.name: [] for path in paths}
    for image, *box in list(csv.reader((folder / "boxes.csv").read_text().splitlines()))[1:]:
        boxes[Path(image).name].append(box)
    return list(map(grey, paths)), [np.array(rows, float).reshape(-1, 4) for rows in boxes.values()]


def validation_scenes(
    sets: tuple[FaceSet, ...] = ("caltech", "test"), seed: int = 0
) -> tuple[list[Pixels], list[NDArray[np.float64]]]:
    """The held-out backgrounds, with unseen faces pasted along the top: a set to choose by.

    The faces are dimmed, lit from one side and given noise, since clean ones are nearly all found.
    """
    rng, images, boxes = np.random.default_rng(seed), [], []
    pools = [framed(which) for which in sets]
    for path in background_paths(held_out=True):
        image, own = grey(path).copy(), []
        for slot in range(image.shape[1] // 80):
            crops, centres, sides, _ = pools[slot % len(pools)]
            pick, zoom = rng.integers(len(crops)), rng.uniform(1, 2)
            size = round(len(crops[pick]) * zoom)
            zoom, left = size / len(crops[pick]), 80 * slot + rng.integers(81 - size)
            face = Image.fromarray(crops[pick]).resize((size, size), Image.Resampling.BICUBIC)
            ramp = np.linspace(-1, 1, size) * rng.uniform(-0.5, 0.5)
            lit = np.asarray(face) * (1 + ramp) * rng.uniform(0.6, 1)
            noisy = lit + rng.normal(0, rng.uniform(0, 8), lit.shape)
            image[8 : 8 + size, left : left + size] = noisy.clip(0, 255)
            x, y = (centres[pick] - sides[pick] / 2) * zoom + (left, 8)
            own.append((x, y, sides[pick] * zoom, sides[pick] * zoom))
        images.append(image)
        boxes.append(np.array(own))
    return images, boxes


def mit_cmu_faces(size: int = 24) -> Pixels:
    """The 511 faces of MIT+CMU. For testing only."""
    return np.array([
        _cut(image, box[:2] + box[2:] / 2, box[2], 0, size)
        for image, boxes in zip(*annotated(), strict=True)
        for box in boxes
    ])  # fmt: skip


def _cut(image: Pixels, centre: NDArray[np.float64], side: float, turn: float, size: int) -> Pixels:
    """Sample a turned square as the scan's pyramid would: bilinear, with the edges extended."""
    return greys(warped(image, centre, turning(np.radians(turn)) * side / size, (size, size)))
