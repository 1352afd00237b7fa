"""Exported C gives Python's boxes under AddressSanitizer and UBSan, and on emulated AVX-512."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.compiler.toolchain import ISA_FLAGS, usable_isas
from stumpc.model import All, Model, Sum, Window
from tests.compiler.exports import SANITIZE, needs
from tests.compiler.exports import run as run_program
from tests.pictures import portrait
from tests.random_models import random_image, random_model
from tests.sanitizers import sanitizing_environment

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
BUILDS = {
    "widest": [*SANITIZE, *ISA_FLAGS[usable_isas()[0]]],
    "baseline": SANITIZE,
    "portable": [*SANITIZE, "-DSTUMPC_PORTABLE"],
    "emulated-avx512": ["-O0", "-Wno-psabi", "-include", str(HERE / "emulated_avx512.h")],
}


def stock_face(stock):
    model = stumpc.read(stock / "haarcascade_frontalface_alt2.xml")
    return replace(model, rule=All(model.rule.rules[:9]))


def every_feature(stock):
    rng, window = np.random.default_rng(3), Window(53, 61, opencv_scan=True)
    return Model(window, All(tuple(random_model(rng, window, terms=25).rule for _ in range(4))))


def bundled_face(stock):
    return stumpc.read("face-frontal")


def accepts_all(stock):
    return Model(Window(5, 7, None, opencv_scan=True), All((Sum(()),)))


@cache
def exported(make_model, stock):
    """The text of each file, and Python's detector. Every build of a model shares them."""
    model = make_model(stock)
    with tempfile.TemporaryDirectory() as folder:
        files = {path.name: path.read_text() for path in stumpc.export(model, folder, name="d")}
    return files, interpret(model)


@pytest.mark.parametrize(
    ("make_model", "build"),
    [(make, build) for make in (stock_face, every_feature, bundled_face) for build in BUILDS]
    + [(accepts_all, "widest"), (accepts_all, "portable")],
)
def test_exported_c(make_model, build, stock, tmp_path):
    if subprocess.run(
        ["cc", *SANITIZE, "-xc", "-"], input=b"int main(){}", cwd=tmp_path
    ).returncode:
        pytest.skip("the C compiler has no sanitizers")
    if build == "emulated-avx512" and not Path("/usr/include/simde").is_dir():
        pytest.skip("SIMDe is not installed")
    files, detector = exported(make_model, stock)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    sources = ["d.c", HERE / "harness.c"]
    subprocess.run(["cc", *BUILDS[build], "-I.", *sources, "-lm"], cwd=tmp_path, check=True)

    def run(image, factor, neighbors):
        image.tofile(tmp_path / "pixels")
        arguments = map(str, (*image.shape[::-1], factor, neighbors))
        return subprocess.check_output(["./a.out", "pixels", *arguments], cwd=tmp_path, text=True)

    rng, window, boxes = np.random.default_rng(0), detector.input, 0
    sizes = [
        (1, 1),
        (window.height, window.width),
        (window.height + 2, 700),
        (400, window.width + 1),
    ]
    cases = [(random_image(rng, *size), 1.1, 0) for size in sizes]
    cases += [
        (portrait()[::3, ::3, 1], 1.3, 2),
        (random_image(rng, window.height + 3, 57), 1.001, 3),
    ]
    cases += [(portrait()[:, :, 1], 7.9, 0), (portrait()[:99, :, 1], 1e300, 0)]
    for image, factor, neighbors in cases:
        printed = np.array(run(image, factor, neighbors).split(), int).reshape(-1, 4)
        assert np.array_equal(printed, detector.detect(image, factor, neighbors).boxes)
        boxes += len(printed)
    assert boxes > 3
    assert {run(cases[1][0], factor, 0) for factor in (1, 1.0001, "nan")} == {"refused\n"}


@pytest.mark.skipif(sys.platform != "linux", reason="the sanitizer is preloaded into Python")
def test_threads_and_a_very_large_image():
    needs("gcc")
    command = [sys.executable, "-m", "tests.compiler.shared_work"]
    assert run_program(HERE.parent.parent, *command, env=sanitizing_environment()) == "agreed\n"
