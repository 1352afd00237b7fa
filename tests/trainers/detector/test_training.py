"""A whole run: what it learns, and that nothing but its data and settings changes the model."""

import time
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.data.overlap import overlaps
from stumpc.model import All, NoisyOr
from stumpc.model.limits import MAX_CROP_TREES
from stumpc.model.rules import walk
from stumpc.trainers.detector import second_stage
from stumpc.trainers.settings import CHANNEL_DEFAULTS, MOST_ON_CHANNELS
from stumpc.trainers.train import partial_model
from tests.cluster import cluster
from tests.trainers.detector.drawn import FLAGS, SCENES, UNSEEN, map50, scenes, train, usual

RINGS = [sample.only("ring") for sample in SCENES]


def stop_after(number):
    def stop(layer):
        if layer.number == number:
            raise KeyboardInterrupt

    return stop


def smallest_box(model):
    return min(np.sqrt(np.prod(view.box[2:])) * view.min_scale for view in model.views)


def test_one_model_names_every_class_and_boxes_it_at_its_own_threshold():
    detector = interpret(usual())
    for sample in UNSEEN:
        found = detector.detect(sample.source)
        order = np.argsort(found.boxes[:, 0])
        assert found.labels[order].tolist() == ["ring", "cross"]
        assert overlaps(found.boxes[order], sample.boxes).diagonal().min() > 0.7
        assert found.chances.min() > 0.35
    assert "3 held-out images" in usual().notes["reached"]


def test_classes_keep_the_order_of_their_data_set():
    listed = [replace(sample, names=("ring", "unused", "cross")) for sample in SCENES]
    detector = interpret(train(listed, stages=1))
    assert detector.names == ["ring", "cross"]
    found = detector.detect(UNSEEN[0].source)
    assert found.class_ids[np.argsort(found.boxes[:, 0])].tolist() == [0, 1]


def test_threads_do_not_change_the_model():
    assert train(threads=3) == usual()


@pytest.mark.slow
def test_a_cluster_does_not_change_the_model():
    with cluster() as client:
        assert train(scheduler=client) == usual()


@pytest.mark.slow
@pytest.mark.parametrize("layers", [1, 4])
def test_a_run_that_was_cut_short_is_usable_and_resumes_to_the_same_model(layers, tmp_path):
    output = tmp_path / "cascade.json"
    with pytest.raises(KeyboardInterrupt):
        train(output=output, on_layer=stop_after(layers))
    assert map50(stumpc.read(partial_model(output))) > 0.9
    with pytest.raises(stumpc.Error, match="had other images"):
        train(SCENES[1:], output=output)
    with pytest.raises(stumpc.Error, match="had min_size"):
        train(output=output, min_size=30)
    doing = []
    resumed = train(output=output, report=lambda text, *_: doing.append(text))
    assert not any(text.startswith("layer 1") for text in doing)
    resumed.notes.pop("mistakes", None)
    assert resumed == usual()


@pytest.mark.parametrize("stages", [1, 2])
def test_stages_bound_the_steps(stages):
    model = train(stages=stages, max_learners=1)
    assert model.notes["layers"] == len(model.second_stages[0].steps) == stages
    assert map50(model) > 0.9


@pytest.mark.parametrize(("samples", "landmarks"), [(SCENES, 0), (FLAGS, 3)])
def test_a_time_budget_ends_the_run_with_a_whole_model(samples, landmarks, monkeypatch):
    now = time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: now)

    def spend(layer):
        nonlocal now
        now += 100

    model = train(samples, time_budget=50, on_layer=spend)
    assert (model.notes["layers"], model.notes["stopped"]) == (1, "its time was up")
    assert map50(model, samples) > 0.9
    assert model.landmarks == landmarks


def test_a_budget_that_is_spent_at_once_still_gives_a_model():
    assert map50(train(time_budget=0.001)) > 0.8


@pytest.mark.parametrize("strategy", ["viola-jones", "psl", "bdc", "bdc-modified", "mcboost"])
def test_each_strategy_builds_the_first_stage(strategy):
    model = train(RINGS, features="channels", strategy=strategy, stages=1, negatives=3000)
    (view,) = model.views
    assert isinstance(view.rule, All)
    assert any(isinstance(rule, NoisyOr) for rule in walk(view.rule)) == (strategy == "mcboost")
    assert map50(model, label="ring") > 0.9


@pytest.mark.parametrize("size", [{"min_size": 14}, {"min_size": (28, 7)}, {"window": (14, 14)}])
def test_a_given_size_is_kept_though_no_object_is_so_small(size):
    model = train(stages=1, **size)
    assert 10 < smallest_box(model) < 17 < smallest_box(usual())
    assert map50(model) > 0.9


def test_only_a_window_changes_the_shape_of_the_first_stage():
    views = (train(stages=1, **{name: (40, 20)}).views[0] for name in ("min_size", "window"))
    assert [round(view.box[2] / view.box[3]) for view in views] == [1, 2]


def test_a_size_above_every_object_is_refused():
    with pytest.raises(stumpc.Error, match="min_size"):
        train(min_size=200)


def test_objects_of_two_shapes_need_only_one_view():
    shapes = {"kinds": ("ring", "bar"), "labels": ("o", "o")}
    model = train(scenes(range(30), **shapes))
    assert len(model.views) == 1
    assert map50(model, scenes(range(50, 55), **shapes)) > 0.9


@pytest.mark.slow
def test_left_and_right_arrows_are_told_apart_without_being_asked():
    kinds = "left", "right", "ring"
    model = train(scenes(range(20), kinds), augment_to=2000, negatives=2000, max_learners=100)
    assert "left, right not mirrored" in model.notes["looks for"]
    assert map50(model, scenes(range(50, 56), kinds[::-1])) > 0.95


def test_the_most_learners_fit_a_second_stage():
    plans = *second_stage.PLANS, *second_stage.LAST_PLANS
    usual = sum(plan.classifier_trees + plan.regression_trees for plan in plans)
    times = MOST_ON_CHANNELS["max_learners"] / CHANNEL_DEFAULTS["max_learners"]
    assert times * (usual + second_stage._SHAPE_TREES) <= MAX_CROP_TREES


def test_a_picture_with_the_name_of_the_sheet_is_kept(tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "rings.mistakes.png")
    with pytest.raises(stumpc.Error, match="not a sheet of mistakes"):
        train(output=tmp_path / "rings.json")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"time_budget": 0}, "time_budget must be a number above 0"),
        ({"held_out": 0.9}, "held_out must be"),
        ({"fully_labelled": False}, "no negatives"),
        ({"output": "rings.xml", "features": "channels"}, "only plain Viola-Jones"),
        ({"strategy": "poses", "features": "haar"}, "poses strategy needs"),
        ({"depth": 7}, "depth is at most"),
        ({"max_learners": 10_000}, "max_learners is at most 7,500"),
        ({"effort": 1000}, "effort is at most 32"),
    ],
)
def test_mistakes_are_named(options, complaint):
    with pytest.raises(stumpc.Error, match=complaint):
        train(**options)
