"""Exported C gives Python's results on other machines, and the examples build and run."""

import os
import re
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.compiler.footprint import footprint
from stumpc.compiler.pipeline import interpret
from stumpc.model import reference
from tests.cell_models import picture as colour_picture
from tests.cell_models import two_stage_detector
from tests.compiler.exports import STRICT, face_model, frame, model_of, needs, numbers, run
from tests.pictures import portrait
from tests.random_models import random_image, random_samples

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
WITH_STUMPC = os.environ | {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "PYTHON": sys.executable,  # not the one that `make test` was given
    "MAKEFLAGS": "",
    "CC": "cc",
}
ROWS_PROGRAM = """
#include <stdio.h>
#include "detector.c"
int main(void)
{
    static column_type values[300 * COLUMNS];
    static char workspace[ROWS_BYTES];
    double scores[300];
    size_t count = fread(values, sizeof *values * COLUMNS, 300, fopen("input", "rb")), i;
    detector_classify_rows(values, count, COLUMNS, 1, workspace, sizeof workspace, NULL, scores);
    for (i = 0; i < count; i++)
        printf("%.17g\\n", scores[i]);
    return 0;
}
"""


@cache
def detection_case(kind, stock):
    model = face_model(stock) if kind == "face" else model_of(kind)
    picture = frame() if kind == "face" else random_image(np.random.default_rng(0), 110, 300)
    found = stumpc.compile(model, shape="small").detect(picture)
    assert len(found.boxes)
    return model, picture, np.column_stack([found.boxes, found.scores])


def rows_case(kind, folder):
    model = model_of(kind)
    stumpc.export(model, folder, name="detector")
    rows = random_samples(np.random.default_rng(0), model, 300)
    rows.tofile(folder / "input")
    return rows.shape, reference.evaluate(model, rows).score


def on_aarch64(folder, sources, *arguments):
    """As GNU C, in which the compiler is free to fuse a multiplication with an addition."""
    needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
    macros = run(folder, "aarch64-linux-gnu-gcc", "-E", "-dM", "detector.c")
    assert "#define VECTOR_BYTES 16" in macros and "#define PLAIN_VECTORS" not in macros
    run(folder, "aarch64-linux-gnu-gcc", *STRICT[1:], "-O2", "-static", *sources, "-lm")
    return run(folder, "qemu-aarch64", "a.out", *arguments)


def in_node(folder, *arguments, sources="sizes.c"):
    needs("make", "clang", "wasm-ld", "node")
    strict = "OPTIMISE=-O1 " + " ".join(STRICT)
    run(folder, "make", "-C", EXAMPLES / "web", f"BUILD={folder}", f"SOURCES={sources}", strict)
    assert b"simd128" in (folder / "detector.wasm").read_bytes()
    # Node would start with unoptimised code, and so hide what its optimiser makes of the rest.
    return run(
        folder, "node", "--no-liftoff", HERE / "call_wasm.mjs", "detector.wasm", "input", *arguments
    )


@pytest.mark.parametrize("kind", ["face", "mixed"])
def test_boxes_with_neon(kind, stock, tmp_path):
    model, picture, expected = detection_case(kind, stock)
    stumpc.export(model, tmp_path, name="detector")
    Image.fromarray(picture).save(tmp_path / "in.pgm")
    printed = on_aarch64(tmp_path, ["detector.c", "detector_example.c"], "in.pgm")
    np.testing.assert_allclose(numbers(printed, 5), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("kind", ["face", "mixed", "channels_in_floats"])
def test_boxes_in_webassembly(kind, stock, tmp_path):
    model, picture, expected = detection_case(kind, stock)
    stumpc.export(model, tmp_path, name="detector")
    picture.tofile(tmp_path / "input")
    assert np.array_equal(numbers(in_node(tmp_path, *picture.shape[::-1]), 5), expected)


@pytest.mark.parametrize("kind", ["channels", "named"])
def test_a_colour_model_in_webassembly(kind, tmp_path):
    model, image = model_of(kind), colour_picture(31, 37)
    found = interpret(model).detect(image)
    stumpc.export(model, tmp_path, name="detector")
    np.dstack([image, image[..., 0]]).tofile(tmp_path / "input")
    printed = numbers(in_node(tmp_path, 37, 31), 5)
    assert len(found) > 1 and np.array_equal(printed, np.column_stack([found.boxes, found.scores]))
    image[..., 0].tofile(tmp_path / "input")
    with pytest.raises(AssertionError, match="Error: the pixels are grey"):
        in_node(tmp_path, 37, 31)


@pytest.mark.parametrize("kind", ["stumps", "trees"])
def test_rows_with_neon(kind, tmp_path):
    _, expected = rows_case(kind, tmp_path)
    (tmp_path / "rows.c").write_text(ROWS_PROGRAM)
    assert np.array_equal(numbers(on_aarch64(tmp_path, ["rows.c"]), 1)[:, 0], expected)


@pytest.mark.parametrize("kind", ["stumps", "trees"])
def test_rows_in_webassembly(kind, tmp_path):
    shape, expected = rows_case(kind, tmp_path)
    assert np.array_equal(numbers(in_node(tmp_path, *shape, sources=""), 1)[:, 0], expected)


@pytest.mark.parametrize("shape", ["small", "integer"])
def test_a_whole_cascade_fits_and_runs_on_a_cortex_m(shape, stock, tmp_path):
    """The linker is allowed 100 KB of flash and 64 KB of RAM."""
    needs("make", "arm-none-eabi-gcc", "qemu-system-arm")
    path = stock / "haarcascade_frontalface_alt.xml"
    Image.fromarray(frame()).save(tmp_path / "frame.png")
    settings = f"MODEL={path}", f"PICTURE={tmp_path}/frame.png", f"SHAPE={shape}", "FLASH=100K"
    make = "make", "-s", "-C", EXAMPLES / "cortex-m", "run", f"BUILD={tmp_path}", *settings
    printed = run(tmp_path, *make, env=WITH_STUMPC, input="")
    expected = stumpc.compile(path, shape="small").detect(frame()).boxes
    assert "status 0" in printed and len(expected)
    assert np.array_equal(numbers(" ".join(re.findall("box (.*)", printed)), 4), expected)

    symbols = run(tmp_path, "arm-none-eabi-nm", "firmware.elf")
    assert bool(re.search(r"__aeabi_([df]|\w+2[df])|sqrt", symbols)) == (shape == "small")
    reported = footprint(stumpc.read(path), (320, 240), shape=shape)
    flash, _, ram = map(int, run(tmp_path, "arm-none-eabi-size", "firmware.elf").split()[6:9])
    assert abs(flash - reported.flash) < 2000
    assert 0 < ram - reported.workspace < 12000  # its stack, boxes and spare bytes
    assert 300 < int(re.search(r"stack (\d+)", printed)[1]) <= reported.stack < 4000


@pytest.mark.parametrize("kind", [{}, {"stretched": True, "classes": ("a", "b"), "landmarks": 0}])
def test_a_colour_model_gives_pythons_boxes_on_a_cortex_m(kind, tmp_path):
    needs("make", "arm-none-eabi-gcc", "qemu-system-arm")
    model = two_stage_detector(np.random.default_rng(4), **kind)
    views = tuple(replace(view, min_scale=5, max_scale=9) for view in model.views)
    stumpc.write(model := replace(model, views=views), tmp_path / "model.json")
    bits = portrait()[:480:2, :320] >> np.array([3, 2, 3], np.uint8)
    picture = (bits << [3, 2, 3] | bits >> [2, 4, 2]).astype(np.uint8)  # which RGB565 holds exactly
    Image.fromarray(picture).save(tmp_path / "frame.png")
    settings = f"MODEL={tmp_path}/model.json", f"PICTURE={tmp_path}/frame.png"
    make = "make", "-s", "-C", EXAMPLES / "cortex-m", "run", f"BUILD={tmp_path}", *settings
    printed = run(tmp_path, *make, env=WITH_STUMPC, input="")
    expected = interpret(model).detect(picture).boxes
    assert "status 0" in printed and len(expected)
    assert np.array_equal(numbers(" ".join(re.findall("box (.*)", printed)), 4), expected)
    assert not re.search(
        r"__aeabi_([df]|\w+2[df])", run(tmp_path, "arm-none-eabi-nm", "firmware.elf")
    )


@pytest.mark.parametrize("kind", ["stumps", "trees"])
def test_integer_rows_need_no_floating_point(kind, tmp_path):
    needs("arm-none-eabi-gcc")
    stumpc.export(model_of(kind), tmp_path, name="d", shape="integer")
    run(tmp_path, "arm-none-eabi-gcc", *STRICT, "-mcpu=cortex-m3", "-Os", "-c", "d.c")
    called = run(tmp_path, "arm-none-eabi-nm", "-uj", "d.o").split()
    assert set(called) <= {"memcpy", "memset"}


def test_the_cmake_example(stock, tmp_path):
    needs("cmake", "make")
    model, picture, expected = detection_case("face", stock)
    stumpc.write(model, tmp_path / "model.json")
    options = f"-DMODEL={tmp_path}/model.json", "-DCMAKE_BUILD_TYPE=Debug"
    run(tmp_path, "cmake", EXAMPLES / "cmake", *options, env=WITH_STUMPC)
    run(tmp_path, "cmake", "--build", ".")
    np.stack([picture, picture]).tofile(tmp_path / "frames")
    run(tmp_path, "sh", "-c", "./outline 320 240 < frames > outlined 2> boxes")
    listed = re.findall("frame 1: (.*)", (tmp_path / "boxes").read_text())
    assert np.array_equal(numbers(" ".join(listed), 4), expected[:, :4])
    x, y, width, _ = expected[0, :4].astype(int)
    outlined = np.fromfile(tmp_path / "outlined", np.uint8).reshape(2, 240, 320)
    assert (outlined[:, y, x : x + width] == 255).all()


def test_the_cmake_example_takes_colour(tmp_path):
    needs("cc")
    model, image = model_of("channels"), colour_picture(31, 37)
    stumpc.export(model, tmp_path, name="detector", shape="small")
    run(tmp_path, "cc", *STRICT, "-I.", "detector.c", EXAMPLES / "cmake/outline.c", "-lm")
    image.tofile(tmp_path / "frames")
    run(tmp_path, "sh", "-c", "./a.out 37 31 rgb < frames > outlined 2> boxes")
    listed = re.findall("frame 0: (.*)", (tmp_path / "boxes").read_text())
    assert np.array_equal(numbers(" ".join(listed), 4), interpret(model).detect(image).boxes)
    with pytest.raises(AssertionError, match="the model needs colour"):
        run(tmp_path, "sh", "-c", "./a.out 37 31 < frames > outlined")


def test_the_examples_default_to_the_bundled_model(tmp_path):
    needs("cmake", "make", "arm-none-eabi-gcc", "qemu-system-arm")
    expected = stumpc.compile("face-frontal").detect(frame()).boxes
    assert len(expected)
    Image.fromarray(frame()).save(tmp_path / "frame.png")
    board = "make", "-s", "-C", EXAMPLES / "cortex-m", "run", f"PICTURE={tmp_path}/frame.png"
    printed = run(tmp_path, *board, f"BUILD={tmp_path}/board", env=WITH_STUMPC, input="")
    boxes = numbers(" ".join(re.findall("box (.*)", printed)), 4)
    np.testing.assert_allclose(boxes, expected, atol=2)  # integers may change a few windows

    web = "make", "-C", EXAMPLES / "web", f"BUILD={tmp_path}/web", tmp_path / "web/detector.c"
    run(tmp_path, *web, env=WITH_STUMPC)
    run(tmp_path, "cmake", EXAMPLES / "cmake", "-DCMAKE_BUILD_TYPE=Debug", env=WITH_STUMPC)
    run(tmp_path, "cmake", "--build", ".")
    source = stumpc.export("face-frontal", tmp_path / "own", name="detector")[0].read_text()
    assert (tmp_path / "detector.c").read_text() == source
    assert (tmp_path / "web/detector.c").read_text() == source
