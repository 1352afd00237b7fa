"""Advice appears only with its evidence."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from stumpc.data.matching import Predictions
from stumpc.data.samples import Sample
from stumpc.trainers.augment.scenes import Objects, Scene
from stumpc.trainers.detector import report
from stumpc.trainers.detector.validation import Trial, Validation
from tests.trainers.detector.drawn import SCENES, scene, scenes, train, usual
from tests.trainers.scenes import textures


def test_a_good_model_from_few_photos_is_only_told_that_its_figures_are_rough():
    assert usual().notes["advice"].startswith("these figures are rough")
    assert ";" not in usual().notes["advice"]


def test_a_good_model_from_enough_photos_gets_no_advice():
    assert "advice" not in train(scenes(range(40)), held_out=0.5).notes


def test_objects_without_a_box_are_pointed_out(tmp_path):
    samples = []
    for seed in range(20):
        whole = scene(seed, ("ring",) * 4)
        Image.fromarray(whole.source).save(path := tmp_path / f"{seed}.png")
        samples.append(Sample(path, whole.boxes[seed % 2 :]))
    notes = train(samples, output=tmp_path / "rings.json").notes
    named = notes["advice"].partition("without a box in ")[2].partition(".png")[0]
    assert int(named) % 2 == 1
    assert Image.open(tmp_path / notes["mistakes"]).width > 100


@pytest.mark.parametrize(
    ("true_scores", "false_score", "suspects"),
    [
        ((30, 30, 30), 28, ["image 0"]),
        ((27, 27, 15), 28, ["image 0"]),
        ((30, 30, 15), 28, []),
        ((27, 15, 15), 28, []),
    ],
)
def test_a_weak_detector_needs_surer_boxes_to_suspect_the_labels(
    true_scores, false_score, suspects
):
    boxes, ids = np.array([[30.0 * n, 0, 20, 20] for n in range(9)]), np.zeros(9, int)
    objects = Objects.upright(boxes[:3], ids[:3], np.empty((3, 0, 2)))
    photo = Scene(np.zeros((20, 270), np.uint8), (270, 20), objects, file="image 0")
    found = Predictions(boxes, ids, np.array([*true_scores, *[false_score] * 6], float))
    seen = Trial(Validation([photo], 1, ("ring",), None), [found])
    assert report.Report(usual(), None, None, seen, seen)._suspects() == suspects


def test_the_weakest_class_is_named_with_the_one_that_it_is_taken_for():
    alike = scenes(range(30), ("cross", "ring", "ring"), labels=("cross", "hoop", "ring"))
    shuffled = [replace(s, labels=s.labels[[0, 2, 1]]) if n % 2 else s for n, s in enumerate(alike)]
    advice = train(shuffled, held_out=0.3).notes["advice"]
    assert "weakest class is hoop" in advice or "weakest class is ring" in advice
    assert "is taken for" in advice and "cross" not in advice
    assert "neural network" not in advice and "without a box" not in advice


@pytest.mark.slow
def test_only_a_whole_run_says_that_objects_need_a_network(monkeypatch):
    corners = np.random.default_rng(0).integers(0, 15, (100, 4, 2)) + 50 * np.mgrid[
        :2, :2
    ].T.reshape(4, 2)
    boxes = np.dstack([corners, np.full(corners.shape, 32)]).astype(float)
    samples = list(map(Sample, textures(100, 160, 160), boxes))
    advice = train(samples, stages=1).notes["advice"]
    assert "shorter than the defaults" in advice and "neural network" not in advice
    monkeypatch.setattr(report, "_TREES", 16)
    assert "a neural network" in train(samples, stages=1).notes["advice"]


def test_one_photo_is_said_to_be_too_few_to_judge_by():
    assert "no images were held out" in train(SCENES[:1], stages=1).notes["advice"]
