"""Advice appears only with its evidence."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from stumpc.data.samples import Sample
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


def test_the_weakest_class_is_named_with_the_one_that_it_is_taken_for():
    alike = scenes(range(30), ("cross", "ring", "ring"), labels=("cross", "hoop", "ring"))
    shuffled = [replace(s, labels=s.labels[[0, 2, 1]]) if n % 2 else s for n, s in enumerate(alike)]
    advice = train(shuffled, held_out=0.3).notes["advice"]
    assert "weakest class is hoop" in advice or "weakest class is ring" in advice
    assert "is taken for" in advice and "cross" not in advice
    assert "neural network" not in advice and "without a box" not in advice


@pytest.mark.slow
def test_many_objects_that_it_cannot_learn_need_a_network():
    corners = np.random.default_rng(0).integers(0, 15, (100, 4, 2)) + 50 * np.mgrid[
        :2, :2
    ].T.reshape(4, 2)
    boxes = np.dstack([corners, np.full(corners.shape, 32)]).astype(float)
    samples = list(map(Sample, textures(100, 160, 160), boxes))
    assert "a neural network" in train(samples, stages=1).notes["advice"]


def test_one_photo_is_said_to_be_too_few_to_judge_by():
    assert "no images were held out" in train(SCENES[:1], stages=1).notes["advice"]
