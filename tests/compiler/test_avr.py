"""Models of table rows on emulated AVRs, with 32-bit doubles and 32 KB or 256 KB of flash."""

import os
import re
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.datasets import load_iris
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from xgboost import XGBClassifier

import stumpc
from stumpc.model import All, Columns, Model
from tests.compiler.exports import model_of, needs, run
from tests.compiler.test_gate import gated
from tests.random_models import RULES, random_model

HERE = Path(__file__).parent
UNO, MEGA = "atmega328p", "atmega2560"
BUILD = "avr-gcc", "-Os", "-Wall", "-Wextra", "-Werror", "-ffunction-sections", "-Wl,--gc-sections"
SIMULATE = "simavr", "-f", "16000000", "-m"
SMALL = {"num_leaves": 8, "min_child_samples": 3, "n_jobs": 1, "verbose": -1}
MAKERS = {
    "gradient": (2, lambda: GradientBoostingClassifier(n_estimators=50)),
    "stumps": (2, lambda: AdaBoostClassifier(n_estimators=50)),
    "lightgbm": (2, lambda: LGBMClassifier(n_estimators=50, **SMALL, cat_column=[0])),
    "classes": (5, lambda: LGBMClassifier(n_estimators=10, **SMALL)),
    "xgboost": (3, lambda: XGBClassifier(n_estimators=17, max_depth=3, n_jobs=1)),
    "forest": (3, lambda: RandomForestClassifier(50, max_depth=3)),
    "values": (9, lambda: LGBMRegressor(n_estimators=50, objective="poisson", **SMALL)),
}


def on_the_board(model, shape, rows, folder, chip, *flags):
    needs("avr-gcc", "simavr")
    stumpc.export(model, folder, name="m", shape=shape)
    lines = ("{" + ",".join(map("{}u".format, row)) + "},\n" for row in rows.view("u4").tolist())
    (folder / "rows.h").write_text("".join(lines))
    run(folder, *BUILD, f"-mmcu={chip}", *flags, "-I.", "m.c", HERE / "avr_rows.c", "-o", "m.elf")
    _, data, zeros = map(int, run(folder, "avr-size", "m.elf").splitlines()[1].split()[:3])
    assert data + zeros < 64
    done = subprocess.run([*SIMULATE, chip, "m.elf"], cwd=folder, capture_output=True, timeout=100)
    return list(map(int, re.findall(rb"=(-?\d+)", done.stdout + done.stderr)))


@pytest.mark.parametrize("chip", [UNO, MEGA])
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        *((name, "integer") for name in MAKERS if name != "values"),
        *((name, "small") for name in ("lightgbm", "values")),
    ],
)
def test_fifty_trees_give_pythons_answers(name, shape, chip, tmp_path):
    """Training sees even numbers, so the odd ones of the test lie on its thresholds."""
    rng, (classes, make) = np.random.default_rng(0), MAKERS[name]
    X = 2.0 * rng.integers(8, size=(500, 5))
    signal = X[:, 0] % 3 * 4 + X[:, 1] - X[:, 2] + X[:, 3] + rng.normal(size=len(X))
    y = np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes))
    estimator, rows = make().set_params(random_state=0), np.float32(rng.integers(15, size=(150, 5)))
    if name not in ("gradient", "stumps"):
        rows[rng.random(rows.shape) < 0.05] = np.nan
    model, expected = stumpc.convert(estimator.fit(X, y)), estimator.predict(rows)
    if name == "stumps":
        model = stumpc.shorten(model, X, max_nodes=30)
    if name != "values":
        assert on_the_board(model, shape, rows, tmp_path, chip) == expected.tolist()
    else:
        found = on_the_board(model, shape, rows, tmp_path, chip, "-DVALUES")
        np.testing.assert_allclose(np.divide(found, 1e4), expected, atol=2e-4)


@pytest.mark.parametrize("flags", [(), ("-flto", "-fdata-sections", "-mrelax")], ids=str)
def test_tables_may_pass_64_kilobytes_and_leave_other_constants_in_reach(flags, tmp_path):
    """The rows are constants of the program's own, which are linked after the models' tables."""
    rng = np.random.default_rng(0)
    X = np.float32(rng.normal(size=(1000, 6)))
    y = np.digitize(2 * X[:, 0] + X[:, 2] + rng.normal(size=len(X)), [-2, -1, 0, 1, 2])
    forests = [RandomForestClassifier(64, max_depth=5, random_state=n).fit(X, y) for n in (0, 1)]
    stumpc.export(forests[0], tmp_path, name="other", shape="integer")
    other = "other.c", "-Wl,-u,other_classify", *flags
    found = on_the_board(forests[1], "integer", X[:40], tmp_path, MEGA, *other)
    assert found == forests[1].predict(X[:40]).tolist()
    assert int(run(tmp_path, "avr-size", "m.elf").splitlines()[1].split()[0]) > 80_000


def forest():
    X, y = load_iris(return_X_y=True)
    return RandomForestClassifier(30, max_depth=3, random_state=0).fit(X, y), X


@pytest.mark.parametrize("chip", [UNO, MEGA])
def test_every_kind_of_rule_keeps_its_pointers_in_flash(chip, tmp_path):
    needs("avr-gcc")
    rng, columns = np.random.default_rng(0), Columns(3, precision="float32")
    rules = (random_model(rng, columns, ("column",), (rule,), terms=3).rule for rule in RULES)
    every_rule = Model(columns, All((*rules, gated(rng, columns).rule)))
    for model, shape in product(
        (every_rule, stumpc.shorten(*forest())), ("small", "branches", "auto")
    ):
        stumpc.export(model, tmp_path, name="m", shape=shape)
        run(tmp_path, *BUILD, f"-mmcu={chip}", "-c", "m.c")


def test_a_shape_that_needs_wide_doubles_says_so(tmp_path):
    needs("avr-gcc")
    stumpc.export(model_of("stumps"), tmp_path, name="m")
    with pytest.raises(AssertionError, match="a double has 32 bits here"):
        run(tmp_path, *BUILD, f"-mmcu={UNO}", "-c", "m.c")


@pytest.mark.slow
def test_the_arduino_sketch_classifies_its_sample(tmp_path):
    needs("avr-gcc", "simavr", "make")
    if not Path("/usr/share/arduino/hardware/arduino/avr").exists():
        pytest.skip("Arduino's AVR core is not installed")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    places = f"BUILD={tmp_path}", f"SKETCH={tmp_path}", f"PYTHON={sys.executable}"
    example = HERE.parents[1] / "examples/arduino"
    run(example, "make", *places, tmp_path / "sketch.elf", env=os.environ | path)
    with subprocess.Popen(
        [*SIMULATE, UNO, tmp_path / "sketch.elf"], stderr=subprocess.PIPE
    ) as board:
        line = board.stderr.readline()
        board.kill()
    assert b"class 2" in line
