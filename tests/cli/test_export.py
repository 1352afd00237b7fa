import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.model import reference
from tests.compiler.exports import model_of
from tests.random_models import random_image, random_samples


@pytest.fixture
def export(command):
    stumpc.write(model_of("lbp"), "model.json")
    return partial(command, "export", "model.json", "-o", "out", "--name", "d")


def test_a_library_loads(export):
    library, *sources = export("--library", "--shape", "small").out.split()
    assert sources == ["out/d.c", "out/d.h", "out/d_example.c"]
    patches = random_samples(np.random.default_rng(0), model_of("lbp"), 200)
    expected = reference.evaluate(model_of("lbp"), patches).accepted
    assert np.array_equal(stumpc.load(library).outcome(patches).accepted, expected)


def test_the_reports(export):
    Image.fromarray(random_image(np.random.default_rng(0), 40, 40)).save("picture.png")
    options = "--footprint", "320X240", "--cc", "cc", "--check", "picture.png"
    printed = export("--shape", "integer", *options).out.replace(",", "")
    sizes = {what: int(size) for what, size in re.findall(r"(\w+) +(\d+) bytes", printed)}
    assert 3000 < sizes["flash"] < 20000 and 200 < sizes["stack"] < 4000
    allowed, hits = int(re.search(r"\((\d+) \+ 56", Path("out/d.h").read_text())[1]), 56 * 332
    assert allowed - 1000 < sizes["workspace"] - hits <= allowed
    accepted = len(stumpc.compile("model.json").scan("picture.png").hits)
    assert f" {accepted} accepted windows: 0 lost 0 gained" in printed


def test_changes_on_rows(export):
    stumpc.write(model := model_of("stumps"), "model.json")
    rows = np.random.default_rng(0).normal(0, 9, (200, 5))
    np.savetxt("rows.csv", rows, delimiter=",")
    accepted = reference.evaluate(model, rows).accepted.sum()
    printed = export("--shape", "integer", "--check", "rows.csv").out
    assert f"on 200 rows:\n  {accepted} accepted rows: 0 lost, 0 gained" in printed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--footprint", "320x"], "--footprint must be WIDTHxHEIGHT"),
        (["--footprint", "0x9"], "each side of the frame"),
        (["--footprint", "9x9", "--cc", "absent-cc"], "named by --cc, was not found"),
        (["--check", "."], "for --shape integer"),
        (["--target", "--help"], "the target must be like"),
        (["--library", "--shape", "integer"], "the shape of a library"),
    ],
)
def test_mistakes_get_one_line(options, cause, export):
    (line,) = export(*options).status.splitlines()
    assert line.startswith("stumpc: ") and cause in line
