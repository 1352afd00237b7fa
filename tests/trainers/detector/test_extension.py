"""Teaching a detector on channels a new class or a new pose, without its old images."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.data.overlap import overlaps
from stumpc.data.samples import Sample
from stumpc.formats.models import as_model
from stumpc.model.limits import MAX_SECOND_STAGES
from tests.trainers.detector.drawn import FLAGS, QUICK, UNSEEN, scenes, usual
from tests.trainers.scenes import textures

RELEASED = Path(__file__).parents[2] / "released" / "81b3646"


def bars(label, seeds=range(20)):
    return scenes(seeds, ["bar"], labels=[label])


def extended(model, samples, **options):
    return stumpc.extend_cascade(model, samples, **QUICK | options)


def old_hits(model, old, image):
    hits = interpret(model).scan(image).hits
    own = hits[hits["view"] < len(old.plain_views)]
    return sorted(own[["view", "level", "x", "y", "width", "height", "score"]].tolist())


def check_that_nothing_is_lost(old, new, images):
    assert new.policy == old.policy and new.classes[: len(old.classes)] == old.classes
    assert new.second_stages[:-1] == old.second_stages
    for image in images:
        assert old_hits(new, old, image) == old_hits(old, old, image) != []
        before, after = (interpret(model).detect(image) for model in (old, new))
        for box, label in zip(before.boxes, before.labels, strict=True):
            assert overlaps(after.boxes[after.labels == label], box[None]).max(initial=0) > 0.5


def recall(model, samples):
    return stumpc.evaluate(interpret(model), samples, label=samples[0].labels[0]).shipped_recall


@pytest.mark.parametrize(("label", "classes"), [("Ring", 2), ("bar", 3)])
def test_it_learns_a_new_shape_or_a_new_class(label, classes):
    new = extended(usual(), bars(label))
    assert len(new.classes) == classes
    assert new.notes["misses after"] < new.notes["misses before"]
    assert "3 held-out images" in new.notes["extended"]
    assert recall(new, bars(label, range(50, 56))) == 1
    check_that_nothing_is_lost(usual(), new, [sample.source for sample in UNSEEN[:3]])


def test_a_label_names_a_new_class_and_its_false_boxes_are_counted():
    """Half of the bars have no box."""
    pairs = scenes(range(20), ["bar", "bar"])
    images, boxes = [s.source for s in pairs], [s.boxes[[n % 2]] for n, s in enumerate(pairs)]
    new = extended(usual(), images, boxes=boxes, label="bar", stages=1, held_out=0.4)
    assert new.classes == [*usual().classes, "bar"]
    assert re.search(r"to \d+; false boxes of bar are [1-9]$", new.notes["extended"])


@pytest.mark.slow
def test_it_extends_again_and_is_stored_and_compiled(tmp_path):
    once = extended(usual(), bars("bar"), stages=1)
    twice = extended(once, scenes(range(20), ["left"]), stages=1, output=tmp_path / "all.json")
    assert stumpc.read(tmp_path / "all.json") == twice
    (sample,) = scenes([60], ["cross", "bar", "left", "ring"])
    check_that_nothing_is_lost(once, twice, [sample.source])
    found = stumpc.compile(twice).detect(sample.source)
    assert found.boxes.tolist() == interpret(twice).detect(sample.source).boxes.tolist()
    assert set(found.labels) == set(sample.labels)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the new objects have no landmarks")
@pytest.mark.parametrize("name", ["grey", "colour", "poses"])
def test_a_model_of_the_last_release_learns_a_new_class(name):
    old = stumpc.read(RELEASED / "models" / f"{name}.json.gz")
    new = extended(old, bars("bar"), stages=2)
    assert recall(new, bars("bar", range(50, 56))) == 1
    check_that_nothing_is_lost(old, new, sorted((RELEASED / "unseen").glob("*.png")))


@pytest.mark.slow
def test_the_face_model_gives_its_average_landmarks_to_objects_without_any():
    old = as_model("face")
    unnamed = [Sample(each.source, each.boxes) for each in scenes(range(20), ["ring"])]
    with pytest.warns(UserWarning, match="average ones"):
        new = extended(old, unnamed, stages=1)
    assert new.classes == ["face"] and new.notes["credit"] == old.notes["credit"]
    (sample,) = scenes([50], ["ring"])
    found = interpret(new).detect(sample.source)
    places = (found.landmarks[0] - sample.boxes[0, :2]) / sample.boxes[0, 2:]
    assert places.shape == (5, 2) and (abs(places - 0.5) < 0.5).all()


@pytest.mark.slow
def test_a_model_with_landmarks_learns_those_of_the_new_objects():
    old = stumpc.read(RELEASED / "models" / "poses.json.gz")
    dark = [replace(f, source=255 - f.source, labels=np.array(["dark"])) for f in FLAGS]
    found = interpret(extended(old, dark[1:], negatives=3000, stages=2)).detect(dark[0].source)
    assert abs(found[found.labels == "dark"].landmarks[0] - dark[0].landmarks).mean() < 3


@pytest.mark.slow
def test_one_picture_of_a_flat_object_is_not_mirrored():
    (sample,) = scenes([1], ["left"])
    x, y, width, height = sample.boxes[0].astype(int)
    logo = sample.source[y : y + height, x : x + width]
    options = {"backgrounds": textures(6, 200, 200, seed=3), "label": "left", "stages": 1}
    assert extended(usual(), [logo], **options) == extended(
        usual(), [logo], mirror=False, turn=False, **options
    )


def test_false_boxes_are_held_to_their_growth():
    """Half of the bars have no box, so finding the others means false boxes."""
    pairs = scenes(range(40), ["bar", "bar"], labels=["ring"] * 2)
    halved = [Sample(s.source, s.boxes[[n % 2]], labels=s.labels[:1]) for n, s in enumerate(pairs)]
    crosses = replace(usual(), policy=replace(usual().policy, min_neighbors=17))
    strict, loose = (
        extended(crosses, halved, stages=1, held_out=0.4, false_growth=growth).notes
        for growth in (1, 100)
    )
    assert strict["false boxes after"] <= max(strict["false boxes before"], 1)
    assert strict["false boxes after"] < loose["false boxes after"]
    assert strict["misses after"] > loose["misses after"]


def test_what_it_cannot_do_is_refused_by_name():
    with pytest.raises(stumpc.Error, match="new objects need labels"):
        extended(usual(), FLAGS)
    with pytest.raises(stumpc.Error, match="has 5 landmarks and the new objects have 3"):
        extended("face", FLAGS)
    views = tuple(replace(usual().views[0], second_stage=n) for n in range(MAX_SECOND_STAGES))
    full = replace(usual(), views=views, second_stages=usual().second_stages * MAX_SECOND_STAGES)
    with pytest.raises(stumpc.Error, match="the most that a model holds"):
        extended(full, bars("bar"))
    grey = [replace(s, source=Image.fromarray(s.source).convert("L")) for s in bars("bar")]
    with pytest.raises(stumpc.Error, match="needs colour"):
        extended(RELEASED / "models" / "colour.json.gz", grey)
