"""The sets of objects that the trainer is measured on, each with its training and test images."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from benchmarks import datasets
from benchmarks.training.cars import car_free_scenes
from stumpc.data.dataset import read_dataset
from stumpc.data.samples import Sample
from stumpc.data.sources import read_backgrounds, read_positives


class ObjectSet(NamedTuple):
    training: list[Sample]
    test: list[Sample]
    backgrounds: list[Sample] | None = None


def annotated(path: str, split: str = "all") -> list[Sample]:
    pictures = read_dataset(datasets.data_folder() / path).samples(split)
    return sorted(pictures, key=lambda picture: str(picture.source))


def penn_fudan() -> ObjectSet:
    pictures = annotated("penn_fudan/boxes.csv")
    return ObjectSet(pictures[:120], pictures[120:])


def inria() -> ObjectSet:
    return ObjectSet(annotated("inria_person/train.csv"), annotated("inria_person/test.csv"))


def blood(label: str | None = None, images: int | None = 80) -> ObjectSet:
    parts = annotated("bccd", "train")[:images], annotated("bccd", "test")
    return ObjectSet(*([each.only(label) if label else each for each in part] for part in parts))


def cars() -> ObjectSet:
    crops = datasets.data_folder() / "uiuc_cars/train.npz"
    backgrounds = read_backgrounds([crops, *car_free_scenes()])
    return ObjectSet(read_positives(crops), annotated("uiuc_cars/boxes.csv"), backgrounds)


SETS: dict[str, Callable[[], ObjectSet]] = {
    "penn-fudan": penn_fudan,
    "inria": inria,
    "white-cells": partial(blood, "WBC"),
    "platelets": partial(blood, "Platelets"),
    "red-cells": partial(blood, "RBC"),
    "cars": cars,
    "all-cells": blood,
    "all-cells-205": partial(blood, images=None),
}
