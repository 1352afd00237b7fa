"""What a trained detector claims, and what `evaluate` says of it, whichever trainer made it."""

import re
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

import stumpc
from tests.data.scenes import csv_text, put

pytestmark = pytest.mark.slow
QUICK = {"max_learners": 32, "augment_to": 600, "negatives": 400, "threads": 1}


def photo(seed, kind):
    """A square cat or a round dog on random scenery, and its box."""
    rng = np.random.default_rng(seed)
    scenery = Image.fromarray(rng.integers(60, 190, (8, 10, 3), np.uint8))
    image = scenery.resize((200, 150), Image.Resampling.BICUBIC)
    x, y, pen = int(rng.integers(160)), int(rng.integers(110)), ImageDraw.Draw(image)
    pen.rectangle((x, y, x + 39, y + 39), "maroon" if kind == "cat" else "yellow")
    draw, colour = (pen.rectangle, "white") if kind == "cat" else (pen.ellipse, "navy")
    draw((x + 9, y + 9, x + 30, y + 30), colour)
    return np.asarray(image), [[x, y, 40, 40]]


def arrays(seeds, kinds):
    images, boxes = zip(*map(photo, seeds, kinds), strict=True)
    return images, {"boxes": boxes, "labels": [[kind] for kind in kinds]}


def saved(folder, seeds):
    folder.mkdir()
    rows = [("image", "x", "y", "width", "height")]
    for number, seed in enumerate(seeds):
        image, (box,) = photo(seed, "cat")
        Image.fromarray(image).save(folder / f"{number}.jpg", quality=95 - number)
        rows.append((f"{number}.jpg", *box))
    put(folder / "boxes.csv", csv_text(rows))
    return folder


@pytest.fixture(scope="module")
def pets():
    images, truth = arrays(range(21), ["cat", "dog"] * 10 + ["pup"])
    return stumpc.train_cascade(images, **truth, **QUICK)


def test_classes_are_scored_by_the_names_that_the_model_has(pets):
    detector = stumpc.compile(pets)
    assert detector.names == ["cat", "dog", "pup"]
    images, truth = arrays(range(100, 106), ["cat"] * 6)
    result = stumpc.evaluate(detector, images, **truth)
    assert result.map50 > 0.9
    assert (result.unjudged, result.trained_on) == (("dog", "pup"), 0)
    misnamed = stumpc.evaluate(detector, images, truth["boxes"], labels=[["dog"]] * 6, label="dog")
    assert misnamed.shipped_recall == 0


def test_a_class_that_could_not_be_judged_is_named(pets):
    assert re.search("not judged.*pup", pets.notes["reached"])


def test_training_arrays_are_known(pets):
    images, truth = arrays([0, 1, 100], ["cat", "dog", "cat"])
    assert "trained on 2 of these 3 images" in str(stumpc.evaluate(pets, images, **truth))


@pytest.mark.parametrize(
    "options", [{}, {"features": "haar", "stages": 2}], ids=["default", "haar"]
)
def test_training_files_are_known_after_a_move_and_in_a_library(tmp_path, options):
    folder, path = saved(tmp_path / "set", range(12)), tmp_path / "m.json"
    stumpc.train_cascade(folder, output=path, **QUICK | options)
    stumpc.compile(path).save(tmp_path / "m.so")
    moved = shutil.move(folder, tmp_path / "test")
    assert [stumpc.evaluate(tmp_path / m, moved).trained_on for m in ("m.json", "m.so")] == [12, 12]
    assert stumpc.evaluate(path, saved(tmp_path / "new", range(50, 53))).trained_on == 0


@pytest.mark.parametrize(
    "options", [{}, {"strategy": "poses", "stages": 1}], ids=["default", "poses"]
)
def test_copies_of_one_photo_are_never_called_held_out(tmp_path, options):
    model = stumpc.train_cascade(saved(tmp_path / "set", [0] * 6), **QUICK | options)
    assert "training" in model.notes["reached"]
    assert "held-out" not in model.notes["reached"]
