"""The second stage in C, against a plain evaluation of each proposal."""

from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc.compiler import toolchain
from stumpc.compiler.pipeline import interpret
from stumpc.data.overlap import overlaps
from stumpc.formats.native import dumps, loads
from stumpc.model import CellWindow, SecondStage, Step, Suppression, Transform, Trees
from stumpc.model.octaves import ONE, Octaves
from stumpc.model.validate import validate
from tests.cell_models import (
    CROP,
    FINE_GREY,
    SQUARE,
    picture,
    random_detector,
    random_trees,
    two_stage_detector,
)

MANY = tuple("abcdefghijklmnopqrs")
KINDS = {
    "turned": {},
    "stretched": {"stretched": True, "classes": MANY, "landmarks": 0},
    "fine": {"stretched": True, "classes": ("a", "b"), "window": CellWindow(14, 18, cell=2)},
}
FINE_TURNED = {"window": CellWindow(14, 18, cell=2)}


def model_of(kind):
    return two_stage_detector(np.random.default_rng(5), **KINDS[kind])


def with_stage(model, **changes):
    return replace(model, second_stages=(replace(model.second_stages[0], **changes),))


def class_totals(step, cells):
    """Or None, if the crop takes an exit."""
    if step.classifier is None:
        return np.zeros(len(step.biases), int)
    sides = [cells, Transform(mirrored=True).cells(cells)] if step.mirrored else [cells]
    running = sum(step.classifier.values(side).cumsum(0) for side in sides)
    is_out = any(running[trees - 1].max() < least for trees, least in step.exits)
    return None if is_out else running[-1]


def corrected(pose, change, stretched):
    (x, y, u, v), (dx, dy, a, b) = pose, change
    if stretched:
        return x + (u * dx >> 6), y + (v * dy >> 6), u * (1024 + a) >> 10, v * (1024 + b) >> 10
    x, y = x + (u * dx - v * dy >> 6), y + (v * dx + u * dy >> 6)
    return x, y, u * (1024 + a) - v * b >> 10, v * (1024 + a) + u * b >> 10


def refined(stage, octaves, pose, scores):
    """The last pose, the score, the class and the shape in the image; or None if rejected."""
    size = stage.steps[0].size
    for step in stage.steps:
        x, y, u, v = pose
        cut = x, y, int(u * size[0] / step.size[0]), int(v * size[1] / step.size[1])
        cells, size = octaves.crop(step.window, cut, stage.stretched), step.size
        if (totals := class_totals(step, cells)) is None:
            return None
        scores = np.floor(256 * scores * step.carry) / 256 + totals * step.unit / 256 + step.biases
        if scores.max() < step.floor:
            return None
        pose = corrected(cut, step.regression.values(cells).sum(0).tolist(), stage.stretched)
    shape, (x, y, u, v) = np.array(stage.shape), np.divide(pose, ONE)
    if stage.shape_regression:
        shape += stage.shape_regression.values(cells).sum(0) / 64
        x, y, u, v = np.divide(cut, ONE)
    points = shape.reshape(-1, 2) - (CROP.width / 2, CROP.height / 2)
    points = (x, y) + points @ (np.diag([u, v]) if stage.stretched else [[u, v], [-v, u]])
    points[1] = shape[2:4] * ((u, v) if stage.stretched else np.hypot(u, v))
    return pose, stage.weight * scores.max() + stage.bias, scores.argmax(), points


def check_against_the_reference(model, detector):
    (stage,), image = model.second_stages, picture()
    scan, octaves = detector.scan(image), Octaves(image, model.input)
    proposals = scan.proposals()
    results = (refined(stage, octaves, each["pose"].tolist(), each["score"]) for each in proposals)
    poses, scores, classes, shapes = map(np.array, zip(*filter(None, results), strict=True))
    assert 3 < len(scores) < len(proposals)
    got = scan.refined(proposals)
    np.testing.assert_array_equal(got["pose"], poses)
    np.testing.assert_array_equal(got["score"], scores)
    np.testing.assert_allclose(got["box"][:, 2:], shapes[:, 1], atol=0.51)
    np.testing.assert_allclose(got["box"][:, :2] + got["box"][:, 2:] / 2, shapes[:, 0], atol=0.51)

    found = detector.detect(image, min_neighbors=1)
    assert len(found) > 2
    places = ((found.scores[:, None] == scores) * overlaps(found.boxes, got["box"])).argmax(1)
    np.testing.assert_array_equal(found.scores, scores[places])
    np.testing.assert_allclose(found.landmarks, shapes[places, 2:], atol=1 / 32)
    if stage.classes:
        assert len(set(classes)) > 1
        assert found.labels.tolist() == [stage.classes[number] for number in classes[places]]
    if not stage.stretched:
        angles = np.degrees(np.arctan2(-poses[places, 3], poses[places, 2]))
        np.testing.assert_allclose(found.angles, angles, atol=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_steps_follow_the_reference(kind):
    check_against_the_reference(model_of(kind), interpret(model_of(kind)))


@pytest.mark.parametrize("kind", KINDS)
def test_steps_follow_the_reference_without_vectors(kind):
    check_against_the_reference(model_of(kind), stumpc.compile(model_of(kind), shape="small"))


@pytest.mark.slow
@pytest.mark.parametrize("isa", toolchain.usable_isas()[1:])
@pytest.mark.parametrize("kind", ["stretched", "turned"])
def test_steps_follow_the_reference_with_narrower_vectors(kind, isa):
    model = model_of(kind)
    check_against_the_reference(model, stumpc.compile(model, isa=isa))


def test_a_proposal_starts_at_its_box():
    for kind in ("turned", "stretched"):
        model = model_of(kind)
        proposals = interpret(model).scan(picture()).proposals()
        boxes, poses = proposals["box"], proposals["pose"] / ONE
        np.testing.assert_array_equal(poses[:, :2], boxes[:, :2] + boxes[:, 2:] / 2)
        angles = np.radians([model.plain_views[view].angle for view in proposals["view"]])
        steps = np.sqrt(boxes[:, 2:].prod(1)) / 14 * np.exp(-1j * angles)
        turned = np.column_stack([steps.real, steps.imag])
        expected = boxes[:, 2:] / (14, 10) if kind == "stretched" else turned
        np.testing.assert_allclose(poses[:, 2:], expected, atol=1e-3)


@pytest.mark.parametrize("kind", [*KINDS.values(), FINE_TURNED], ids=[*KINDS, "fine turned"])
def test_crops_anywhere(kind):
    rng, image = np.random.default_rng(0), picture()
    model = two_stage_detector(np.random.default_rng(5), **kind)
    stretched, scan = model.second_stages[0].stretched, interpret(model).scan(image)
    poses = np.hstack([rng.uniform(-30, 150, (60, 2)), rng.normal(0, 1.5, (60, 2))])
    poses[:3] = (-4e6, 4e6, 16000, -16000), (50, 50, 0, 0), (50, 50, 2**14, -(2**14))
    poses[:, 2:] = abs(poses[:, 2:]) if stretched else poses[:, 2:]
    proposals = np.zeros(60, scan.proposals().dtype)
    proposals["pose"] = ONE * poses
    octaves = Octaves(image, model.input)
    expected = [octaves.crop(CROP, pose, stretched) for pose in proposals["pose"].tolist()]
    np.testing.assert_array_equal(scan.crops(proposals), expected)


@pytest.mark.parametrize("window", [SQUARE, FINE_GREY], ids=["colour", "grey"])
def test_crops_of_any_size_leave_their_neighbours_in_a_batch_alone(window):
    rng = np.random.default_rng(0)
    model = random_detector(rng, window)
    model = replace(model, views=tuple(replace(view, second_stage=0) for view in model.views))
    for columns, rows in [(1, 1), (3, 3), (7, 9), (9, 13), (11, 13), (16, 2), (17, 3)]:
        crop = replace(window, width=4 * columns, height=4 * rows, cell=4)
        trees = random_trees(rng, crop, 30, 4, 1)
        trees.taps[:, 0, 0] = 0
        step = Step(crop, (14, 14), trees, carry=0)
        stage = SecondStage((step,), (2, 2, 14, 14), stretched=True)
        scan = interpret(replace(model, second_stages=(stage,))).scan(picture())
        proposals = scan.proposals()
        expected = [class_totals(step, cells)[0] / 256 for cells in scan.crops(proposals)]
        assert len(expected) > 8 and scan.refined(proposals)["score"].tolist() == expected


def test_suppression_between_steps_keeps_the_surest_of_each_crowd():
    model = model_of("stretched")
    step = replace(model.second_stages[0].steps[0], exits=())
    rule = Suppression(overlap=0.25, cover=1, rivals=0.25, merge=1)

    def after(step):
        scan = interpret(with_stage(model, steps=(step,))).scan(picture())
        found = scan.refined(scan.proposals())
        return found[np.argsort(-found["score"], kind="stable")]

    every, expected = after(step), []
    for box in every["box"]:
        if overlaps(box[None], np.reshape(expected, (-1, 4))).max(initial=0) <= 0.25:
            expected.append(box.tolist())
    assert 2 < len(expected) < len(every)
    assert after(replace(step, suppression=rule))["box"].tolist() == expected


def test_each_view_may_have_its_own_second_stage_or_none():
    model, other = (
        model_of("stretched"),
        two_stage_detector(np.random.default_rng(6), True, ("z",), 0),
    )
    cat, dog = model.views
    plain = replace(dog, label="wolf", second_stage=None, min_scale=1.5)
    views = cat, replace(dog, second_stage=1), plain
    policy = replace(model.policy, suppression=Suppression(1, 1, 1), grouping=Suppression())
    stages = *model.second_stages, *other.second_stages
    whole = replace(model, policy=policy, views=views, second_stages=stages)

    def objects(model):
        found = interpret(model).detect(picture(), min_neighbors=2)
        assert len(found)
        return sorted(zip(found.labels, found.scores, found.boxes.tolist(), strict=True))

    parts = [
        replace(whole, views=(cat,), second_stages=stages[:1]),
        replace(whole, views=(dog,), second_stages=stages[1:]),
        replace(whole, views=(plain,), second_stages=()),
    ]
    assert interpret(whole).names == [*MANY, "z", "wolf"]
    assert objects(whole) == sorted(each for part in parts for each in objects(part))


def test_confidence_keeps_the_objects_of_that_chance():
    detector = interpret(model_of("fine"))
    every = detector.detect(picture(), confidence=0)
    bar = float(np.median(every.chances))
    found = detector.detect(picture(), confidence=bar)
    assert 0 < len(found) < len(every)
    assert sorted(found.boxes.tolist()) == sorted(every.boxes[every.chances >= bar].tolist())
    assert found.labels.tolist() == [detector.names[number] for number in found.class_ids]
    for options in ({"confidence": 25}, {"confidence": "high"}):
        with pytest.raises(stumpc.Error, match="from 0 to 1"):
            detector.detect(picture(), **options)
    with pytest.raises(stumpc.Error, match="not both"):
        detector.detect(picture(), min_neighbors=3, confidence=0.5)


def test_no_threshold_gives_every_object_that_has_a_class():
    detector = interpret(model_of("fine"))
    every = detector.detect(picture(), min_neighbors=1)
    for found in (detector.detect(picture(), None, 0), detector.scan(picture()).detections(0)):
        assert found.boxes.tolist() == every.boxes.tolist()
    result = stumpc.evaluate(
        detector, [picture()], [every.boxes], labels=[every.labels], min_neighbors=0
    )
    assert result.map50 == 1


def test_an_index_picks_one_object():
    found = interpret(model_of("fine")).detect(picture(), min_neighbors=1)
    assert found[-1].boxes.tolist() == found.boxes[-1:].tolist()
    assert [each.labels.tolist() for each in found] == found.labels[:, None].tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_file_round_trip(kind):
    assert loads(dumps(model_of(kind))) == model_of(kind)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda t: Trees(t.taps + 10_000, t.thresholds, t.leaves), "outside"),
        (lambda t: Trees(t.taps - 10_000, t.thresholds, t.leaves), "outside"),
        (lambda t: Trees(t.taps[1:], t.thresholds, t.leaves), "must agree"),
        (lambda t: Trees(t.taps, t.thresholds, t.leaves[:, 1:]), "must agree"),
        (lambda t: Trees(t.taps, t.thresholds[0], t.leaves), "must agree"),
        (lambda t: Trees(t.taps, t.thresholds, t.leaves[..., 1:]), "18 values, not 19"),
        (lambda t: t[:2], "exits"),
    ],
)
def test_damaged_trees_are_refused(damage, cause):
    model = model_of("stretched")
    first, *others = model.second_stages[0].steps
    steps = replace(first, classifier=damage(first.classifier)), *others
    with pytest.raises(stumpc.Error, match=cause):
        validate(with_stage(model, steps=steps))
