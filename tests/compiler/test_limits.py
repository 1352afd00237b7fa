"""Exported detectors keep to their size limits, and keep the surest boxes when memory is full."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.data.overlap import overlaps
from stumpc.model.detector import CoarsePass
from stumpc.runtime.library import HIT
from tests.compiler.exports import SANITIZE, needs, numbers, run
from tests.pictures import portrait

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
RELEASED = HERE.parent / "released/81b3646"
OK, WORKSPACE_TOO_SMALL, TOO_MANY_BOXES = 0, 2, 3
KINDS = ["haar", "coarse", "channels", "poses", "integer"]
OWN, WIDER = -1, 25  # angles for `find`; with "none", the harness calls `detect`
UPRIGHT = [*((kind, "none") for kind in KINDS), ("haar", OWN), ("poses", OWN)]
CALLS = [*UPRIGHT, ("haar", WIDER), ("channels", WIDER)]
WIDTH, HEIGHT = 210, 140


class Result(NamedTuple):
    status: int
    count: int
    workspace_bytes: int
    boxes: np.ndarray
    scores: np.ndarray


@cache
def model_and_picture(kind):
    """The picture has six objects of several sizes."""
    if kind in ("haar", "coarse"):
        folder = Path(pytest.importorskip("cv2").data.haarcascades)
        model = stumpc.read(folder / "haarcascade_frontalface_alt.xml")
        coarse = CoarsePass(6, 9, 2) if kind == "coarse" else None
        model = replace(model, policy=replace(model.policy, coarse=coarse))
        tile = Image.fromarray(portrait()[60:380, 100:420])
    else:
        model = stumpc.read(RELEASED / f"models/{'poses' if kind == 'poses' else 'grey'}.json.gz")
        scene = Image.open(RELEASED / "unseen/00.png").convert("RGB")
        x, y, width, height = interpret(model).detect(scene).boxes[0].tolist()
        tile = scene.crop((x - 8, y - 8, x + width + 8, y + height + 8))
    picture = Image.new("L", (WIDTH, HEIGHT), 128)
    for place, side in enumerate((50, 70, 54, 66, 58, 62)):
        picture.paste(tile.resize((side, side)), (70 * (place % 3), 70 * (place // 3)))
    return model, np.asarray(picture)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @cache
    def build(kind):
        needs("cc")
        model, picture = model_and_picture(kind)
        folder = tmp_path_factory.mktemp("limits")
        stumpc.export(model, folder, name="d", shape="integer" if kind == "integer" else "small")
        run(folder, "cc", *SANITIZE, "-I.", "d.c", HERE / "limits_harness.c", "-lm")
        picture.tofile(folder / "pixels")

        @cache
        def call(angle, *, grouped=True, limits=(0, 0), capacity=9999, spare=10**6):
            neighbors = model.policy.min_neighbors if grouped else 0
            settings = WIDTH, HEIGHT, angle, neighbors, *limits, capacity, spare
            first, _, rest = run(folder, "./a.out", "pixels", *settings).partition("\n")
            rows = numbers(rest, 5)
            return Result(*map(int, first.split()), rows[:, :4], rows[:, 4])

        return call

    return build


def spare_for(hits, kind, angle):
    """The bytes to add to the advised workspace, so that it has room for so many hits."""
    plain, for_seeds = (32 + WIDTH * HEIGHT // pixels for pixels in (256, 64))
    of_cascade = {"haar": plain, "coarse": for_seeds}.get(kind, 0)
    of_search = plain * (4 if angle == WIDER else 1)
    advised = of_cascade or plain if angle == "none" else of_cascade + of_search
    grey_copy = WIDTH * HEIGHT if of_cascade and angle == OWN else 0  # unused, for grey pixels
    return (hits - advised) * HIT.itemsize - grey_copy


@pytest.mark.parametrize(("kind", "angle"), UPRIGHT)
def test_each_side_has_a_limit_of_its_own(kind, angle, built):
    call = built(kind)
    every = call(angle).boxes
    limit = int(np.median(every[:, 2]))
    assert every[:, 2:].max(0).min() > limit + 4
    for side, limits, with_both in ((2, (limit, 0), (limit, 999)), (3, (0, limit), (999, limit))):
        boxes = call(angle, limits=limits).boxes
        assert len(boxes) and np.array_equal(boxes, call(angle, limits=with_both).boxes)
        assert boxes[:, side].max() <= limit + (kind == "poses")  # whose boxes are then turned


@pytest.mark.parametrize("kind", ["haar", "channels"])
def test_python_limits_one_side_too(kind):
    model, picture = model_and_picture(kind)
    detector = interpret(model)
    limit = int(np.median(detector.detect(picture).boxes[:, 2]))
    assert detector.detect(picture, max_size=(limit, 0)).boxes[:, 2].max() <= limit
    assert detector.detect(picture, max_size=(0, limit)).boxes[:, 3].max() <= limit


@pytest.mark.parametrize(("kind", "angle"), CALLS)
@pytest.mark.parametrize("grouped", [True, False])
def test_a_full_buffer_holds_the_surest(kind, angle, grouped, built):
    call = built(kind)
    every, few = call(angle, grouped=grouped), call(angle, grouped=grouped, capacity=3)
    assert (every.status, len(every.boxes)) == (OK, every.count)
    assert (few.status, few.count) == (TOO_MANY_BOXES, every.count)
    assert few.scores.tolist() == sorted(every.scores, reverse=True)[:3]
    assert all(box in every.boxes.tolist() for box in few.boxes.tolist())


@pytest.mark.parametrize(("kind", "angle"), CALLS)
def test_a_full_workspace_keeps_the_objects(kind, angle, built):
    call = built(kind)
    every, crowded = call(angle), call(angle, spare=spare_for(64, kind, angle))
    assert crowded.status == WORKSPACE_TOO_SMALL and crowded.count > crowded.workspace_bytes
    assert (np.diff(crowded.scores) <= 0).all()
    surest = every.boxes[np.argsort(-every.scores)[:5]]
    assert overlaps(surest, crowded.boxes).max(1).min() > 0.6
    assert overlaps(every.boxes, crowded.boxes[:5]).max(0).min() > 0.6


@pytest.mark.parametrize(("kind", "angle"), CALLS)
def test_a_full_workspace_keeps_the_surest_windows(kind, angle, built):
    call = built(kind)
    every = call(angle, grouped=False)
    crowded = call(angle, grouped=False, spare=spare_for(64, kind, angle))
    assert crowded.status == WORKSPACE_TOO_SMALL
    expected = sorted(every.scores, reverse=True)[:5]
    if kind == "coarse":  # without room for its seeds, it tries every window
        assert (crowded.scores[:5] >= expected).all()
    else:
        assert crowded.scores[:5].tolist() == expected


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("hits", [-9, 0, 1, 5, 90])
def test_any_workspace_is_safe_and_asks_for_enough(kind, hits, built):
    call = built(kind)
    spare = spare_for(hits, kind, OWN)
    for _ in range(3):
        result = call(OWN, spare=spare)
        if result.status == WORKSPACE_TOO_SMALL:
            spare += result.count - result.workspace_bytes
    assert result.status == OK and np.array_equal(result.boxes, call(OWN).boxes)


@pytest.mark.parametrize(
    ("kind", "meaning"),
    [("haar", "more than 3 neighbours"), ("channels", "a score over"), ("poses", "a score over")],
)
def test_the_header_says_what_the_threshold_is_held_against(kind, meaning, tmp_path):
    _, header, _ = stumpc.export(model_and_picture(kind)[0], tmp_path, shape="small")
    assert meaning in header.read_text()
    assert ("whose score is over" in header.read_text()) == (kind != "haar")
