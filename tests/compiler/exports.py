"""A small model of every kind, and ways to build and run what is exported from them."""

import shutil
import subprocess
from dataclasses import fields, is_dataclass, replace
from functools import cache

import numpy as np
import pytest

import stumpc
from stumpc.model import All, CellWindow, Columns, Model, PixelPatch, Softmax, Sum, Window
from tests.cell_models import FINE_GREY, random_detector, two_stage_detector
from tests.compiler.test_gate import gated
from tests.pictures import portrait
from tests.random_ensembles import random_ensemble
from tests.random_models import RULES, random_model, random_segmenter

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
SANITIZE = ["-O0", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def _cascade(rng, source, rules, **options):
    """One stage of each kind of rule, which few inputs pass."""
    stages = (random_model(rng, source, rules=(rule,), terms=3, **options).rule for rule in rules)
    return Model(source, All(tuple(stages)))


_MAKERS = {
    "haar": lambda rng: _cascade(
        rng, Window(12, 10, opencv_scan=True), ["sum"] * 3, features=("haar",), graphs=("stump",)
    ),
    "lbp": lambda rng: _cascade(rng, Window(9, 9, None), ["sum"] * 3, features=("lbp",)),
    "mixed": lambda rng: _cascade(rng, Window(14, 11, opencv_scan=True), RULES),
    "whole": lambda rng: _whole_weights(rng),
    "gated": lambda rng: gated(rng, Window(12, 9)),
    "constant": lambda rng: Model(Window(5, 7, None), Sum(())),
    "stumps": lambda rng: random_model(rng, Columns(5), ("column",), ("sum",), ("stump",), 30),
    "trees": lambda rng: random_model(
        rng, Columns(5, precision="float32"), rules=("sum",), graphs=("tree",), terms=30
    ),
    "rules": lambda rng: _cascade(rng, Columns(4), RULES),
    "classes": lambda rng: replace(random_ensemble(0, outputs=3), head=Softmax(tuple("abc"))),
    "segmenter": lambda rng: random_segmenter(rng, PixelPatch(7, 5), ("sum",)),
    "channels": two_stage_detector,
    "named": lambda rng: two_stage_detector(rng, True, tuple("abc"), 0, CellWindow(24, 24, cell=2)),
    "channels_in_floats": lambda rng: random_detector(rng, FINE_GREY, whole=False),
}
KINDS = tuple(_MAKERS)


def _whole_weights(rng):
    """Every rule and feature that the integer shape takes."""
    rules = [rule for rule in RULES if rule != "noisy-or"]
    return with_whole_weights(_cascade(rng, Window(14, 11, opencv_scan=True), rules))


def with_whole_weights(value):
    if hasattr(value, "weight"):
        return value._replace(weight=float(np.ceil(value.weight) or -1))
    if isinstance(value, tuple):
        parts = map(with_whole_weights, value)
        return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
    names = [field.name for field in fields(value)] if is_dataclass(value) else []
    changes = {name: with_whole_weights(getattr(value, name)) for name in names}
    return replace(value, **changes) if changes else value


@cache
def model_of(kind):
    return _MAKERS[kind](np.random.default_rng(4))


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def run(folder, *command, **options):
    """What a command prints. It must succeed."""
    done = subprocess.run(
        list(map(str, command)), cwd=folder, capture_output=True, text=True, timeout=600, **options
    )
    assert not done.returncode, done.stderr
    return done.stdout


def numbers(text, columns):
    return np.array(text.split(), float).reshape(-1, columns)


@cache
def face_model(stock):
    """The first stages of a stock cascade: real features, and quick to build."""
    model = stumpc.read(stock / "haarcascade_frontalface_alt.xml")
    return replace(model, rule=All(model.rule.rules[:8]))


def frame():
    """320x240, with one face."""
    return np.ascontiguousarray(portrait()[:480:2, :, 1][:, np.arange(320) * 2 % 512])
