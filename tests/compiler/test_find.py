"""`NAME_find` gives Python's objects, for every pixel format and angle, under the sanitizers."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.compiler.toolchain import ISA_FLAGS, usable_isas
from stumpc.formats.images import grey
from tests.cell_models import picture
from tests.compiler.exports import SANITIZE, face_model, model_of, needs, run
from tests.pictures import portrait

pytestmark = pytest.mark.slow

HARNESS = Path(__file__).parent / "find_harness.c"
GREY, RGB, BGR, RGBA, BGRA, RGB565, RGB565_BE, YUYV, UYVY, NV12, NV21, I420 = range(12)
BUILDS = {
    "widest": ("auto", ["cc", *SANITIZE, *ISA_FLAGS[usable_isas()[0]]]),
    "integer": ("integer", ["cc", *SANITIZE]),
    "chosen": ("auto", ["cc", "-Og"]),
    "neon": ("auto", ["aarch64-linux-gnu-gcc", "-O0", "-static"]),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory, stock):
    @cache
    def build(kind, name):
        shape, command = BUILDS[name]
        emulator = ["qemu-aarch64"] if name == "neon" else []
        needs(command[0], *emulator)
        model = face_model(stock) if kind == "haar" else model_of(kind)
        folder = tmp_path_factory.mktemp("find")
        stumpc.export(model, folder, name="d", shape=shape)
        flags = ["-DCALIBRATED"] if model.policy.calibration else []
        run(folder, *command, *flags, "-I.", "d.c", HARNESS, "-lm")

        def find(format, planes, max_angle=-1, neighbors=1, full_range=0, confidence=0):
            height, width = planes[0].shape[:2]
            files = []
            for index, plane in enumerate(planes):
                plane.tofile(folder / str(index))
                files += index, plane[:1].nbytes
            settings = format, width, height, full_range, max_angle, neighbors
            command = "env", f"CONFIDENCE={confidence}", *emulator, "./a.out", *settings, *files
            status, *rows = run(folder, *command).splitlines()
            return int(status), np.array([row.split() for row in rows], float)

        return model, find

    return build


def check(model, result, image, max_angle=None, neighbors=1, confidence=None):
    threshold = {"confidence": confidence} if confidence else {"min_neighbors": neighbors}
    found = interpret(model).detect(image, max_angle=max_angle, **threshold)
    labels = [(model.classes or [model.label]).index(label) for label in found.labels]
    chances, points = np.nan_to_num(found.chances, nan=-1), found.landmarks.transpose(1, 0, 2)
    expected = np.column_stack([found.boxes, found.scores, labels, found.angles, chances, *points])
    assert result[0] == 0
    np.testing.assert_allclose(result[1].reshape(expected.shape), expected, rtol=0, atol=1e-4)
    return len(found)


@pytest.mark.parametrize(
    ("kind", "build"),
    [
        *(("channels", build) for build in BUILDS),
        ("named", "widest"),
        ("named", "integer"),
        ("channels_in_floats", "widest"),
        ("haar", "widest"),
    ],
)
def test_angles_and_sizes(kind, build, built):
    model, find = built(kind, build)
    image = portrait()[60:400:5, 90:420:5] if kind == "haar" else picture(31, 37)
    for max_angle in (None, 0, 50 if build == "integer" else 180):
        result = find(RGB, [image], -1 if max_angle is None else max_angle)
        assert check(model, result, image, max_angle) or max_angle == 0
    assert check(model, find(RGB, [image], neighbors=0), image, neighbors=0)
    for odd in (picture(1, 1), picture(90, 3), np.tile(picture(19), (1, 8, 1))):
        check(model, find(RGB, [odd]), odd)
    check(model, find(RGB, [picture(2, 9)], 180), picture(2, 9), 180)
    assert find(RGB, [image], 181)[0] == find(12, [image])[0] == find(NV12, [image])[0] == 1


@pytest.mark.parametrize("build", ["widest", "integer"])
@pytest.mark.parametrize("kind", ["channels", "named"])
def test_confidence_keeps_pythons_objects(kind, build, built):
    """It overrules the other threshold. The last chance of the model's calibration is 0.99."""
    model, find = built(kind, build)
    image = picture(31, 37)
    counts = [
        check(model, find(RGB, [image], neighbors=900, confidence=bar), image, confidence=bar)
        for bar in (0.05, 0.5, 0.6, 0.75, 0.99, 1)
    ]
    assert len(set(counts)) > 2 and counts[-1] == 0
    assert find(RGB, [image], confidence=1.5)[0] == find(RGB, [image], confidence=-0.5)[0] == 1


@pytest.mark.parametrize(
    ("kind", "build"), [("channels", "widest"), ("channels", "integer"), ("haar", "widest")]
)
def test_every_format(kind, build, built):
    cv2 = pytest.importorskip("cv2")
    model, find = built(kind, build)
    image = np.ascontiguousarray(
        portrait()[60:400:5, 90:450:5] if kind == "haar" else picture(24, 72)
    )
    rgba = np.dstack([image, image[..., 0]])
    for format, array in ((BGR, image[..., ::-1]), (RGBA, rgba), (BGRA, rgba[..., [2, 1, 0, 3]])):
        assert check(model, find(format, [array]), image)
    if kind == "haar":
        assert check(model, find(GREY, [grey(image)]), image)
    else:
        assert find(GREY, [grey(image)])[0] == 4

    bits = image.astype("<u2") >> np.array([3, 2, 3], "<u2")
    words = bits[..., 0] << 11 | bits[..., 1] << 5 | bits[..., 2]
    widened = (bits << [3, 2, 3] | bits >> [2, 4, 2]).astype(np.uint8)
    assert check(model, find(RGB565, [words], 25), widened, 25)
    assert check(model, find(RGB565_BE, [words.byteswap()]), widened)

    y, u, v = np.split(
        cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420).ravel(), np.array([4, 5]) * image.size // 12
    )
    y, u, v = y.reshape(image.shape[:2]), *(c.reshape(len(image) // 2, -1) for c in (u, v))
    pairs = np.dstack([u, v]).repeat(2, 0).reshape(y.shape)
    _, planar = find(I420, [y, u, v])
    assert len(planar)
    for format, planes in (
        (NV12, [y, np.dstack([u, v])]),
        (NV21, [y, np.dstack([v, u])]),
        (YUYV, [np.dstack([y, pairs])]),
        (UYVY, [np.dstack([pairs, y])]),
    ):
        np.testing.assert_array_equal(find(format, planes)[1], planar)
    neutral, shades = np.full_like(u, 128), np.dstack([y] * 3)
    assert check(model, find(I420, [y, neutral, neutral], full_range=1), shades)
