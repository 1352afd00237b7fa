"""Each kind of data that users bring."""

import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from stumpc.compiler.pipeline import interpret
from stumpc.data.overlap import overlaps
from stumpc.data.samples import Sample
from stumpc.model import Window
from stumpc.trainers.augment.scenes import Scene
from stumpc.trainers.detector import training_set, validation
from tests.trainers.detector.drawn import SCENES, UNSEEN, map50, scene, scenes, train, usual
from tests.trainers.scenes import marks, textures

BACKGROUNDS = textures(6, 200, 200, seed=3)
RED_AND_BLUE = (1, 0.63, 0.63), (0.5, 0.85, 0.85)


def converted(sample, change):
    return replace(sample, source=np.asarray(change(Image.fromarray(sample.source))))


def grey(sample):
    return converted(sample, lambda image: image.convert("L"))


def nameless(samples):
    return [Sample(sample.source, sample.boxes) for sample in samples]


def finds(model, image, box):
    found = interpret(model).detect(image)
    return len(found) == 1 and overlaps(found.boxes, np.array([box])) > 0.6


def test_crops_are_pasted_on_backgrounds():
    crops = [np.asarray(Image.fromarray(each).resize((40, 40))) for each in marks(30, strength=0.8)]
    model = train(crops, BACKGROUNDS)
    assert "pasting crops" in model.notes["reached"]
    assert map50(model, nameless(scenes(range(50, 56), ["ring"]))) > 0.9


@pytest.mark.parametrize(
    ("kinds", "options", "classes"),
    [
        (["ring"], {}, ["ring"]),
        (["ring", "cross"], {"output": "ring.json"}, ["cross", "ring"]),
        (["ring", "cross"], {"output": "hoop.json"}, ["cross", "hoop", "ring"]),
        ([], {"label": "hoop"}, ["hoop"]),
    ],
)
def test_crops_get_a_class(kinds, options, classes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("crops.npy", marks(12, strength=0.8).repeat(4, 1).repeat(4, 2))
    photos = scenes(range(6), kinds) if kinds else []
    model = train([*photos, "crops.npy"], BACKGROUNDS, stages=1, mirror=False, **options)
    assert model.classes == classes


@pytest.mark.parametrize("features", ["auto", "haar"])
def test_one_picture_of_a_flat_object_is_enough(features):
    logo = np.asarray(Image.fromarray(marks(1, strength=1)[0]).resize((48, 48)))
    options = {"stages": 6} if features == "haar" else {}
    model = train([logo], BACKGROUNDS, features=features, **options)
    image = textures(1, 150, 200, seed=8)[0]
    image[60:108, 90:138] = logo
    found = interpret(model).detect(image)
    assert overlaps(found.boxes[[found.scores.argmax()]], np.array([[90, 60, 48, 48]])) > 0.6


@pytest.mark.parametrize("channels", [1, 3])
def test_what_is_transparent_in_a_flat_picture_is_not_learnt(channels, tmp_path):
    y, x = np.mgrid[:48, :48] - 23.5
    shade = np.where(np.minimum(abs(x), abs(y)) < 5, 250, 10) * (np.hypot(x, y) < 24)
    layers = [shade] * channels + [255 * (np.hypot(x, y) < 24)]
    logo = Image.fromarray(np.dstack(layers).astype(np.uint8))
    ImageOps.expand(logo, 30).save(tmp_path / "logo.png")
    model = train(tmp_path / "logo.png", BACKGROUNDS)
    image = Image.fromarray(textures(1, 150, 200, seed=8)[0] // 2 + 120)
    image.paste(logo, (90, 60), logo)
    assert finds(model, image, (90, 60, 48, 48))


def test_one_annotated_picture_is_enough():
    model = train([scene(1, ("ring",) * 4)])
    assert "training images" in model.notes["reached"]
    assert map50(model, [scene(2, ("ring",) * 4)]) > 0.9


def test_nothing_need_be_held_out():
    model = train(held_out=0)
    assert "20 training images" in model.notes["reached"]
    assert map50(model) > 0.9


def test_images_that_are_not_fully_labelled_give_no_negatives():
    whole = scenes(range(20), ("ring",) * 3)
    partly = [Sample(sample.source, sample.boxes[:1]) for sample in whole]
    detector = interpret(train(partly, BACKGROUNDS, fully_labelled=False))
    for sample in whole[:8]:
        found = detector.detect(sample.source, confidence=0.7)
        assert overlaps(found.boxes, sample.boxes).max(0).min() > 0.6


def test_ignored_boxes_give_no_negatives():
    whole = scenes(range(20), ("ring",) * 4)
    model = train([Sample(each.source, each.boxes[:1], each.boxes[1:]) for each in whole])
    detector = interpret(model)
    assert [len(detector.detect(sample.source)) for sample in whole[:8]] == [4] * 8
    assert "without a box" not in model.notes.get("advice", "")


def test_colour_is_used_where_the_images_have_it():
    rings = {"kinds": ("ring", "ring"), "tints": RED_AND_BLUE, "labels": ("red", "blue")}
    model = train(scenes(range(15), **rings))
    assert model.input.colour and map50(model, scenes(range(50, 55), **rings)) > 0.95
    assert not train(scenes(range(15), **rings), colour=False, stages=1).input.colour
    assert not usual().input.colour


def test_a_colour_model_finds_its_objects_in_grey_and_dim_frames():
    model = train(scenes(range(20), tints=RED_AND_BLUE), negatives=3000, max_learners=100)
    frames = list(map(grey, scenes(range(50, 56), tints=RED_AND_BLUE)))
    dim = [converted(frame, lambda image: image.point(lambda v: 0.4 * v)) for frame in frames]
    assert model.input.colour
    for frame in frames + dim:
        assert sorted(interpret(model).detect(frame.source).labels) == ["cross", "ring"]


@pytest.mark.parametrize(("greys", "colour"), [(8, True), (20, False)])
def test_grey_and_colour_photos_may_be_mixed(greys, colour):
    photos, unseen = (scenes(range(n, n + 20), tints=RED_AND_BLUE) for n in (0, 50))
    model = train([*map(grey, photos[:greys]), *photos[greys:]])
    assert model.input.colour == colour
    assert map50(model, unseen) > 0.9 and map50(model, list(map(grey, unseen))) > 0.9


def test_large_photos_are_reduced_and_the_model_is_for_their_own_size():
    def enlarged(sample):
        large = converted(sample, lambda image: image.resize((640, 400)))
        return replace(large, boxes=4 * sample.boxes)

    model = train(list(map(enlarged, SCENES)), stages=1)
    assert model.views[0].min_scale > 3 * usual().views[0].min_scale
    assert map50(model, list(map(enlarged, UNSEEN))) > 0.9


def test_photos_past_the_memory_limit_are_read_when_needed(tmp_path, monkeypatch):
    files = [replace(each, source=tmp_path / f"{n}.png") for n, each in enumerate(SCENES)]
    for sample, file in zip(SCENES, files, strict=True):
        Image.fromarray(sample.source).save(file.source)
    expected = train(files, stages=1, held_out=0.5)
    alive, counts, read = weakref.WeakValueDictionary(), [], Scene.pixels

    def counting(scene):
        image = read(scene)
        if isinstance(scene.source, Path):
            alive[len(counts)] = image
            counts.append(len(alive))
        return image

    monkeypatch.setattr(Scene, "pixels", counting)
    monkeypatch.setattr(training_set, "_MOST_KEPT_BYTES", 0)
    monkeypatch.setattr(validation, "_MOST_DECODED_PIXELS", 0)
    assert train(files, stages=1, held_out=0.5, output=tmp_path / "cascade.json") == expected
    assert max(counts) <= 3


def test_a_cascade_for_opencv_has_haar_features(tmp_path):
    rings = [sample.only("ring") for sample in SCENES]
    assert isinstance(train(rings, stages=1, output=tmp_path / "rings.xml").input, Window)
