"""Each reader, with its seeds, its mutations and what is done with a file that it accepts."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

import stumpc
from benchmarks.fuzz import seeds
from benchmarks.fuzz.models import Effort, exercise
from benchmarks.fuzz.mutations import BYTES, FIXED, JSON, NPY, NPZ, TEXT, XML, Mutation, packed
from stumpc.data.samples import Sample
from stumpc.data.sources import read_backgrounds, read_positives
from stumpc.formats.tables.rows import read_rows
from stumpc.model import Columns
from tests.random_models import random_image

_WINDOW = (8, 8)
_QUICKLY = {"stages": 2, "negatives": 40, "max_learners": 2, "augment_to": 0, "threads": 1}


def _nothing(found: Any, rng: Random, effort: Effort) -> Iterator[str]:
    yield from ()


class Target(NamedTuple):
    """`share` is its part of all inputs. Files are read from the current folder."""

    file: str
    share: int
    seeds: Callable[[], Iterable[str | bytes]]
    mutations: tuple[Mutation, ...]
    read: Callable[[Path], Any] = stumpc.read
    use: Callable[[Any, Random, Effort], Iterator[str]] = exercise


def write_images() -> None:
    """Those that the lists name."""
    logging.getLogger("stumpc").setLevel(logging.ERROR)  # notes on skipped boxes are no fault
    for index, name in enumerate(seeds.IMAGES):
        Image.fromarray(random_image(np.random.default_rng(index), 48, 64)).save(name)
    Path(seeds.IMAGES[-1]).with_suffix(".txt").write_text(next(seeds.yolo_labels()))


def _positives(path: Path) -> list[Sample]:
    return read_positives(path, _WINDOW)


def _train_on(pictures: list[Sample], rng: Random, effort: Effort) -> Iterator[str]:
    if rng.random() < effort.trained:
        with suppress(stumpc.Error):
            _train(pictures)
            yield "trained"


def _train(positives: Any, **options: Any) -> stumpc.Model:
    return stumpc.train_cascade(positives, seeds.IMAGES, _WINDOW, **_QUICKLY, **options)


def _rows(path: Path) -> np.ndarray:
    with suppress(stumpc.Error):
        return read_rows(path, seeds.COLUMNS)
    return read_rows(path, Columns(3, precision="float32"))


def _checkpoints() -> Iterator[bytes]:
    saved: list[bytes] = []
    checkpoint = Path("resumed.json.checkpoint")
    _train(
        seeds.patches(),
        output="resumed.json",
        on_layer=lambda _: saved.append(checkpoint.read_bytes()),
    )
    yield from saved


def _resume(path: Path) -> stumpc.Model:
    return _train(seeds.patches(), output=path.stem)


def _text(files: Callable[[str], Iterable[bytes]]) -> Callable[[], Iterable[str]]:
    return lambda: map(bytes.decode, files("json"))


TARGETS = {
    "stumpc JSON": Target("model.json", 22, seeds.native, (*JSON * 4, packed)),
    "stumpc channels": Target("cells.json", 5, seeds.native_channels, (*JSON * 3, *TEXT)),
    "OpenCV XML": Target("new.xml", 12, seeds.new_cascades, XML),
    "OpenCV old XML": Target("old.xml", 8, seeds.old_cascades, XML),
    "OpenCV YAML, JSON": Target("cascade.yml", 4, seeds.yaml_cascades, TEXT),
    "LightGBM": Target("model.txt", 9, seeds.lightgbm, TEXT),
    "XGBoost": Target("booster.json", 7, seeds.xgboost, JSON),
    "LightGBM ensemble": Target("many.txt", 4, seeds.lightgbm_ensembles, TEXT),
    "XGBoost ensemble": Target("many.json", 4, _text(seeds.xgboost_ensembles), JSON),
    "XGBoost UBJSON": Target("many.ubj", 4, partial(seeds.xgboost_ensembles, "ubj"), FIXED),
    "CatBoost JSON": Target("cat.json", 4, _text(seeds.catboost), JSON),
    "CatBoost": Target("cat.cbm", 4, partial(seeds.catboost, "cbm"), FIXED),
    "stumpc ensemble": Target("forest.json", 4, seeds.native_ensembles, (*JSON, *TEXT)),
    ".vec": Target("crops.vec", 4, seeds.vec, BYTES, _positives, _train_on),
    ".npy": Target("crops.npy", 2, seeds.npy, NPY, _positives, _train_on),
    ".npz": Target("crops.npz", 3, seeds.npz, NPZ, _positives, _train_on),
    "info.dat": Target("info.dat", 4, seeds.info_lists, TEXT, _positives, _train_on),
    "boxes CSV": Target("boxes.csv", 5, seeds.box_tables, TEXT, _positives, _train_on),
    "COCO": Target("coco.json", 4, seeds.coco, JSON, _positives, _train_on),
    "VOC": Target("voc.xml", 4, seeds.voc, XML, _positives, _train_on),
    "LabelMe": Target("shapes.json", 2, seeds.labelme, JSON, _positives, _train_on),
    "CVAT": Target("cvat.xml", 2, seeds.cvat, (*XML, *TEXT), _positives, _train_on),
    "imglab": Target("imglab.xml", 2, seeds.imglab, (*XML, *TEXT), _positives, _train_on),
    "YOLO labels": Target("a.txt", 2, seeds.yolo_labels, TEXT, _positives, _train_on),
    "data.yaml": Target("data.yaml", 2, seeds.yolo_descriptions, TEXT, _positives, _train_on),
    "bg.txt": Target("bg.txt", 2, seeds.background_lists, TEXT, read_backgrounds, _nothing),
    "table": Target("rows.csv", 8, seeds.tables, TEXT, _rows, _nothing),
    "checkpoint": Target("resumed.json.checkpoint", 2, _checkpoints, NPZ, _resume, _nothing),
}
