"""Runs benchmarks with little work, each in a fork of one process that has paid for the imports.

For each line of input, a folder and a command in JSON, it prints the command's exit status.
"""

import ast
import json
import multiprocessing
import operator
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np

import stumpc
from benchmarks import datasets
from benchmarks.training import object_sets, objects
from benchmarks.training.field.sets import FieldSet
from stumpc import trainers
from tests.docs.stand_ins import data_set
from tests.trainers.scenes import marks, textures

LITTLE_TRAINING = {
    "augment_to": 200,
    "negatives": 100,
    "max_learners": 6,
    "effort": 0.05,
    "orientations": 1,
    "threads": 1,
}
FEW_LEARNERS, FEW_PATCHES, LOOSE_BOUND = 8, 2000, 0.4


class Enough(BaseException):
    """The benchmark has done as much as its test asks for."""


def stop(*arguments):
    raise Enough


@dataclass
class Tiny:
    """How a benchmark is cut down. It runs to its end, or until it has printed so many `lines`."""

    arguments: str = ""
    constants: dict = field(default_factory=dict)
    lines: int | None = None


def small_inputs(folder, times, seed):
    return import_module("benchmarks.everything.inputs").Inputs(folder, 1, seed)


def small_table(rows):
    X = np.random.default_rng(0).integers(-2, 3, (100, 4)).astype(float)
    return X, X.sum(1)


def few_pedestrians():
    photos = object_sets.penn_fudan().training
    return object_sets.ObjectSet(photos[:4], photos[4:])


def one_small_set(folder):
    data_set(folder)
    (folder / "test").rename(folder / "valid")
    return {"cars": FieldSet("cars", folder, 1, 224, 1.0, 1.0)}


def in_this_process(*arguments):
    """A process of its own would have none of the limits."""
    objects.measured(*arguments)
    return True


ONE_CLIP = {"TUNED": ("crossing",), "HELD_OUT": ("crossing",), "GREY": ("crossing",) * 3}
TINY = {
    "cortex_m": Tiny("--frames 1", {"METHODS": ("plain",)}),
    "everything": Tiny(constants={"Inputs": small_inputs, "best_seconds": operator.call}, lines=2),
    "face.frontal.recipe": Tiny(),
    "face.recipe": Tiny(),
    "face.report": Tiny(),
    "multi_view.poses": Tiny(constants={"SEEDS": [0], "NEGATIVES": 300}),
    "multi_view.xor": Tiny(constants={"STARTS": 1}),
    "scan": Tiny("--sizes 160x120 --photos 1 --cached", lines=3),
    "scan.batch": Tiny("--images 2"),
    "scan.channels": Tiny("--images 1 --frames 1"),
    "scan.exported": Tiny("--size 160x120 --rounds 1", {"CC": ("cc", "-O0", "-march=native")}, 2),
    "scan.limits": Tiny(lines=1),
    "scan.startup": Tiny(constants={"ROUNDS": 1}),
    "shortening.cascades": Tiny(constants={"TIMED_PHOTOS": 1}, lines=2),
    "shortening.faces": Tiny(
        constants={"NEGATIVES": 1000, "METHODS": ("exact", "region"), "BOUNDS": ["max_loss 0.4"]}
    ),
    "shortening.mixtures": Tiny(constants={"SIZES": (10,), "TRAIN": 200, "TEST": 200}),
    "shortening.no_slower": Tiny(lines=2),
    "shortening.repeats": Tiny("1", {"POOL": 2000, "FRESH": 500}, lines=3),
    "shortening.segment": Tiny(
        constants={"RUN": 1, "TIMED_FRAMES": 1, "ROUNDS": 1, "BOUNDS": [0.4]}
    ),
    "shortening.small_core": Tiny(lines=2),
    "shortening.tables": Tiny(lines=2),
    "tables.convert": Tiny(constants={"ROUNDS": 1, "table": small_table}),
    "tables.csv_file": Tiny(constants={"ROUNDS": 1}),
    "training.booster": Tiny(),
    "training.faces": Tiny(),
    "training.field": Tiny(
        "--seeds 0 --steps train --option stages=1 --option time_budget=1",
        {"read_sets": one_small_set, "warm_up": lambda run: None},
    ),
    "training.incremental": Tiny(),
    # lleaves, tl2cgen, dlib and opencv_traincascade are not installed with the tests.
    "tables.rows": Tiny("--only CatBoost,.5", {"TRAINING_ROWS": 200, "TEST_ROWS": 1000}),
    "tables.stages": Tiny("--only digits --seeds 1"),
    "training.objects": Tiny(
        "--steps train score",
        {"SETS": {"penn-fudan": few_pedestrians}, "in_a_process": in_this_process},
    ),
    "training.peer": Tiny(constants={"start_peer": stop}),
    "training.study": Tiny(constants={"SIZES": (100, 150, 200)}, lines=3),
    "tracking.report": Tiny(constants={"SEEDS": [0], "UNSEEN": [200], **ONE_CLIP}),
}


def limit_the_work():
    """The real trainers and passes run, with options that make them quick."""

    def change(owner, name, changed):
        real = getattr(owner, name)
        setattr(owner, name, wraps(real)(lambda *given, **options: changed(real, given, options)))

    def train(real, given, options):
        stages = 1 if options.get("strategy") == "poses" else 2
        return real(*given, **options | LITTLE_TRAINING | {"stages": stages})

    def fit(real, given, options):
        given[0].n_estimators = min(given[0].n_estimators, FEW_LEARNERS)
        return real(*given, **options)

    def shorten(real, given, options):
        loose = {name: LOOSE_BOUND for name in ("max_loss", "max_extra") if options.get(name)}
        return real(*given, **options | loose)

    def segment(real, given, options):
        return real(*given, **options | {"n_estimators": FEW_LEARNERS, "n_samples": FEW_PATCHES})

    def cut_patches(real, given, options):
        images, wanted, *rest = given
        return real(images, min(wanted, FEW_PATCHES), *rest, **options)

    change(datasets, "random_patches", cut_patches)
    change(stumpc, "train_segmenter", segment)
    change(import_module(stumpc.train_cascade.__module__), "train_cascade", train)
    change(stumpc, "train_cascade", train)
    change(stumpc, "extend_cascade", train)
    change(stumpc, "shorten", shorten)
    change(trainers.AdaBoost, "fit", fit)
    change(trainers.MCBoost, "fit", fit)


def stopping_after(lines):
    real, numbers = print, count(1)

    def counted(*given, **options):
        real(*given, **options)
        if next(numbers) == lines:
            raise Enough

    return patch("builtins.print", counted)


def run_as_main(name, constants):
    """As `python -m`, but with other constants."""
    if find_spec(name).submodule_search_locations:
        name += ".__main__"
    module = import_module(name)
    for constant, value in constants.items():
        getattr(module, constant)  # it must still exist
        setattr(module, constant, value)
    *_, guard = ast.parse(Path(module.__file__).read_text()).body
    assert ast.unparse(guard.test) == "__name__ == '__main__'"
    exec(compile(ast.Module(guard.body, []), module.__file__, "exec"), vars(module))


def run(name, *arguments):
    if not (tiny := TINY.get(name.removeprefix("benchmarks."))):
        sys.exit(f"{name} needs an entry in TINY, in {__file__}")
    sys.argv = [name, *arguments, *tiny.arguments.split()]
    with suppress(Enough), stopping_after(tiny.lines):
        run_as_main(name, tiny.constants)


def run_in(folder, command):
    os.chdir(folder)
    with Path("printed.txt").open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    run(*command)


def serve():
    limit_the_work()
    for name in ("cv2", "matplotlib.figure", "sklearn.ensemble"):
        import_module(name)
    # Each fork would load numba's loops again.
    stumpc.shorten(trainers.AdaBoost(n_jobs=1).fit(marks(20), [0, 1] * 10).model_, marks(20))
    stumpc.train_cascade(marks(30), textures(2, 60, 60), (12, 12))
    for line in sys.stdin:
        child = multiprocessing.get_context("fork").Process(target=run_in, args=json.loads(line))
        child.start()
        child.join()
        print(child.exitcode, flush=True)


if __name__ == "__main__":
    serve()
