"""Training on channels, from annotated pictures of rings, crosses and bars."""

import time
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.data.overlap import intersections, overlaps
from stumpc.data.samples import Sample
from stumpc.model import CellWindow, Window
from stumpc.trainers.cascade import partial_model
from stumpc.trainers.channels import validation
from stumpc.trainers.clearance import clear_of
from tests.cluster import cluster
from tests.trainers.scenes import marks, textures

QUICK = {"max_learners": 32, "augment_to": 400, "negatives": 300, "effort": 0.3, "orientations": 2}


def scene(seed, kinds=("ring", "cross"), tints=None):
    """One object of each kind, of about 40 pixels. A tint is its red, green and blue."""
    rng = np.random.default_rng(seed)
    image, boxes = np.dstack([textures(1, 100, 80 * len(kinds), seed)[0]] * 3), []
    for place, kind in enumerate(kinds):
        height = int(rng.integers(38, 50))
        width, height = (72, 22) if kind == "bar" else (height, height)
        x, y = 80 * place + rng.integers(3, 78 - width), rng.integers(3, 97 - height)
        mark = marks(1, seed + place, "cross" if kind == "cross" else "ring", 0.8)[0]
        patch = np.asarray(Image.fromarray(mark).resize((width, height)))[..., None]
        image[y : y + height, x : x + width] = patch * np.array(tints[place] if tints else 1)
        boxes.append((x, y, width, height))
    return Sample(image, np.array(boxes, float), labels=np.array(kinds))


SCENES, UNSEEN = [scene(seed) for seed in range(20)], [scene(seed) for seed in range(100, 110)]


def train(pictures=SCENES, backgrounds=None, **options):
    return stumpc.train_cascade(pictures, backgrounds, **QUICK | {"threads": 1} | options)


usual = cache(train)


def precision(model, pictures=UNSEEN, **options):
    return stumpc.evaluate(interpret(model), pictures, **options).average_precision


def test_one_model_names_every_class_and_boxes_it_at_its_own_threshold():
    detector = interpret(usual())
    for picture in UNSEEN:
        found = detector.detect(picture.source)
        order = np.argsort(found.boxes[:, 0])
        assert found.labels[order].tolist() == ["ring", "cross"]
        assert overlaps(found.boxes[order], picture.boxes).diagonal().min() > 0.7
    assert sorted(stumpc.evaluate(detector, UNSEEN).classes) == ["cross", "ring"]
    assert "4 held-out images" in usual().notes["reached"]


def test_neither_threads_nor_a_cluster_change_the_model():
    assert train(threads=3) == usual()
    with cluster() as client:
        assert train(scheduler=client) == usual()


def test_a_run_that_was_cut_short_is_usable_and_resumes_to_the_same_model(tmp_path):
    def stop(layer):
        assert layer.recall > 0.8 and layer.seconds_left > 0
        raise KeyboardInterrupt

    output = tmp_path / "cascade.json"
    with pytest.raises(KeyboardInterrupt):
        train(output=output, on_layer=stop)
    early = interpret(stumpc.read(partial_model(output)))
    assert 18 <= sum(len(early.detect(picture.source)) for picture in UNSEEN) <= 24
    with pytest.raises(stumpc.Error, match="had other images"):
        train(SCENES[1:], output=output)
    doing = []
    resumed = train(output=output, report=lambda text, *_: doing.append(text))
    assert not any(text.startswith("layer 1") for text in doing)
    assert replace(resumed, notes={}) == replace(usual(), notes={})


def test_colour_is_kept_only_where_it_helps():
    def tinted(seeds):
        tints = (1, 0.63, 0.63), (0.5, 0.85, 0.85)
        pictures = (scene(seed, ("ring", "ring"), tints) for seed in seeds)
        return [replace(each, labels=np.array(["red", "blue"])) for each in pictures]

    model = train(tinted(range(15)))
    assert model.input.colour and precision(model, tinted(range(50, 55))) > 0.95
    assert not train(tinted(range(15)), colour=False, stages=1).input.colour
    assert not usual().input.colour


def test_objects_of_two_shapes_get_two_views():
    def mixed(seeds):
        return [replace(scene(n, ("ring", "bar")), labels=np.array(["o", "o"])) for n in seeds]

    model = train(mixed(range(40)))
    assert sorted(round(view.box[2] / view.box[3]) for view in model.views) == [1, 3]
    assert precision(model, mixed(range(50, 55))) > 0.9


@pytest.mark.parametrize("strategy", ["viola-jones", "psl", "bdc", "bdc-modified", "mcboost"])
def test_each_strategy_learns(strategy, recwarn):
    rings = [picture.only("ring") for picture in SCENES]
    model = train(rings, features="channels", strategy=strategy, stages=2)
    assert precision(model, label="ring") > 0.9


def test_extending_adds_a_shape_or_a_class_and_loses_no_window():
    def bars(seeds, label):
        return [replace(scene(n, ("bar",)), labels=np.array([label])) for n in seeds]

    def windows(model):
        hits = interpret(model).scan(UNSEEN[0].source).hits
        return set(hits[["view", "level", "row", "column", "score"]].tolist())

    for label in ("ring", "bar"):
        longer = stumpc.extend_cascade(usual(), bars(range(20), label), threads=1, **QUICK)
        assert longer.notes["misses after"] < longer.notes["misses before"]
        assert precision(longer, bars(range(50, 55), label), label=label) > 0.9
        assert windows(usual()) <= windows(longer)


def test_objects_without_a_box_are_pointed_out(tmp_path):
    pictures = []
    for seed in range(20):
        whole = scene(seed, ("ring",) * 4)
        Image.fromarray(whole.source).save(path := tmp_path / f"{seed}.png")
        pictures.append(Sample(path, whole.boxes[seed % 2 :]))
    notes = train(pictures, output=tmp_path / "rings.json", held_out=0.5).notes
    assert "look for objects without a box in" in notes["advice"]
    assert Image.open(tmp_path / notes["mistakes"]).width > 100


def test_a_picture_with_the_name_of_the_sheet_is_kept(tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "rings.mistakes.png")
    with pytest.raises(stumpc.Error, match="not a sheet of mistakes"):
        train(output=tmp_path / "rings.json")


def test_a_time_budget_ends_the_run_with_a_model(monkeypatch):
    now = time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: now)

    def spend(layer):
        nonlocal now
        now += 100

    model = train(time_budget=50, on_layer=spend)
    assert (model.notes["layers"], model.notes["stopped"]) == (1, "its time was up")
    assert precision(model) > 0.9


@pytest.mark.parametrize("features", ["auto", "haar"])
def test_one_picture_of_a_flat_object_is_enough(features):
    logo = np.asarray(Image.fromarray(marks(1, strength=1)[0]).resize((48, 48)))
    options = {"stages": 6} if features == "haar" else {}
    model = train([logo], textures(4, 200, 200), features=features, **options)
    image = textures(1, 150, 200, seed=8)[0]
    image[60:108, 90:138] = logo
    found = interpret(model).detect(image)
    assert overlaps(found.boxes[[found.scores.argmax()]], np.array([[90, 60, 48, 48]])) > 0.6


def test_the_shortest_sum_still_has_trees():
    assert all(view.rule.terms for view in train(max_learners=1, stages=2).views)


def test_a_crowded_class_gets_higher_floors_and_keeps_its_objects(monkeypatch):
    uncrowded = usual()
    monkeypatch.setattr(validation, "_CROWD", 0)
    monkeypatch.setattr(validation, "_ENOUGH_TO_JUDGE", 1)
    model = train()
    assert model.views[0].rule.floors[-1] > uncrowded.views[0].rule.floors[-1]
    assert precision(model) > 0.9


def test_one_annotated_picture_is_enough():
    model = train([scene(1, ("ring",) * 4)])
    assert "training images" in model.notes["reached"]
    assert precision(model, [scene(2, ("ring",) * 4)]) > 0.9


@pytest.mark.parametrize(
    ("options", "kind"),
    [({}, CellWindow), ({"output": "rings.xml"}, Window), ({"haste": 0.5}, Window)],
)
def test_haar_features_stay_for_opencv_and_for_their_own_options(options, kind, tmp_path):
    options = {k: tmp_path / v if k == "output" else v for k, v in options.items()}
    rings = [picture.only("ring") for picture in SCENES]
    assert isinstance(train(rings, stages=1, **options).input, kind)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"time_budget": 0}, "time_budget must be a number above 0"),
        ({"held_out": 0.9}, "held_out must be"),
        ({"fully_labelled": False}, "no negatives"),
        ({"output": "rings.xml", "features": "channels"}, "only plain Viola-Jones"),
    ],
)
def test_mistakes_are_named(options, complaint):
    with pytest.raises(stumpc.Error, match=complaint):
        train(**options)


def test_windows_are_clear_as_their_overlaps_say():
    rng = np.random.default_rng(0)
    windows, boxes, ignored = (rng.integers(1, (300, 300, 60, 60), (n, 4)) for n in (900, 30, 9))
    expected = overlaps(windows, np.vstack([boxes, ignored])).max(1) <= 0.3
    expected &= intersections(windows, ignored).max(1) <= 0.2 * windows[:, 2:].prod(1)
    assert clear_of(windows, boxes, ignored, 0.3).tolist() == expected.tolist()
