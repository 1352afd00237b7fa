"""The scan on channels, against the reference."""

from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.compiler.toolchain import usable_isas
from stumpc.formats.images import grey
from stumpc.formats.native import dumps, loads
from stumpc.model import All, BoxRegression, CellWindow, Model, ScanPolicy, View, reference
from stumpc.model.octaves import Octaves
from tests.cell_models import (
    FINE_GREY,
    SQUARE,
    picture,
    probes,
    random_detector,
    random_regression,
    random_sum,
)


def check_scan(model, detector, image):
    """The cells of some windows, and then the decision and score of every one."""
    rng = np.random.default_rng(0)
    scan = detector.scan(image, 1.3)
    every = scan.sample(scan.windows, rng)
    cells, some = scan.patches(every), rng.choice(len(every), 60)
    expected = Octaves(image, model.input).cells_at(scan.places(every[some]))
    np.testing.assert_array_equal(cells[some], expected)
    wanted = {}
    for index, view in enumerate(model.plain_views):
        own = every["view"] == index
        outcome = reference.evaluate(Model(model.input, All((model.rule, view.rule))), cells[own])
        keys = every[own][["level", "row", "column", "view"]][outcome.accepted].tolist()
        wanted |= dict(zip(keys, outcome.score[outcome.accepted], strict=True))
    keys = scan.hits[["level", "row", "column", "view"]].tolist()
    assert len(keys) > 20 and keys == sorted(wanted)
    np.testing.assert_array_equal(scan.hits["score"], [wanted[key] for key in keys])


@pytest.fixture
def quick_builds(monkeypatch):
    monkeypatch.setenv("CC", """sh -c 'exec cc "$@" -O0' cc""")


@pytest.mark.parametrize(
    ("shape", "window", "whole"),
    [
        ("vector", SQUARE, True),
        ("portable", SQUARE, False),
        ("small", SQUARE, True),
        ("branches", FINE_GREY, True),
    ],
)
def test_each_shape(shape, window, whole, quick_builds):
    model = random_detector(np.random.default_rng(2), window, whole)
    check_scan(model, stumpc.compile(model, shape=shape), picture())


@pytest.mark.parametrize("shape", [None, "small"])
def test_dim_and_flat_pictures_are_stretched(shape, quick_builds):
    window, places = (
        replace(SQUARE, stretches_tones=True),
        np.array([[3, 5, 30, 30], [-9, 0, 70, 70]]),
    )
    model = replace(random_detector(np.random.default_rng(2), SQUARE, True), input=window)
    detector = stumpc.compile(model, shape=shape) if shape else interpret(model)
    for image in (
        picture(),
        picture() // 4,
        150 + picture() // 3,
        picture() // 20,
        picture() | 255,
    ):
        expected = Octaves(image, window).cells_at(places)
        np.testing.assert_array_equal(detector.scan(image).cells_at(places), expected)
    plain, dim = (detector.scan(picture() // by).cells_at(places)[:, 0].mean() for by in (1, 4))
    assert dim > 0.6 * plain


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("window", [SQUARE, FINE_GREY, CellWindow(12, 8, cell=2)])
def test_interpreted(window, whole):
    model = random_detector(np.random.default_rng(3), window, whole)
    detector = interpret(model)
    check_scan(model, detector, np.tile(picture(41), (1, 7, 1)))
    for got, expected in zip(
        detector.outcome(probes(window)), reference.evaluate(model, probes(window)), strict=True
    ):
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("isa", usable_isas())
def test_long_sums_run_in_batches(isa, monkeypatch, quick_builds):
    """The windows of each quarter turn are packed, and must come out as they do one at a time."""
    monkeypatch.setenv("STUMPC_ISA", isa)
    rng, window = np.random.default_rng(6), CellWindow(36, 36, cell=2)
    rule, moves = random_sum(rng, window, 170, 0.9, deepest=3), (random_regression(rng, window),)
    view = View("long", (4, 2, 28, 30), rule, refiners=moves)
    model = Model(
        window, random_sum(rng, window), policy=ScanPolicy(1.4, max_angle=45), views=(view,)
    )
    image = np.tile(picture(width=28), (2, 1, 1))
    check_scan(model, interpret(model), image)
    found, expected = (
        each.detect(image, min_neighbors=0, max_angle=180)
        for each in (interpret(model), stumpc.compile(model, shape="small", isa="plain"))
    )
    for field in ("boxes", "scores", "angles"):
        np.testing.assert_array_equal(getattr(found, field), getattr(expected, field))


def test_views_share_the_batches_of_a_long_gate():
    rng = np.random.default_rng(7)
    model = replace(random_detector(rng), rule=random_sum(rng, SQUARE, 33, kept=0.6))
    check_scan(model, interpret(model), picture())


def test_any_layout_of_an_array_gives_the_same_objects():
    detector, image = interpret(random_detector(np.random.default_rng(1))), picture()
    found = detector.detect(image, min_neighbors=1)
    assert set(found.labels) == {"cat", "dog"}
    with_alpha = np.dstack([image, image[..., 0]])
    for order, array in [
        ("bgr", image[..., ::-1].copy()),
        ("bgr", with_alpha[..., [2, 1, 0, 3]].copy()),
        ("rgb", with_alpha),
        ("rgb", np.asfortranarray(image)),
        ("rgb", image[::-1, ::-1].copy()[::-1, ::-1]),
    ]:
        again = detector.detect(array, min_neighbors=1, order=order)
        np.testing.assert_array_equal(again.boxes, found.boxes)


def test_the_drop_in_class_takes_bgr(tmp_path, quick_builds):
    stumpc.write(model := random_detector(np.random.default_rng(2)), tmp_path / "pets.json")
    boxes = stumpc.CascadeClassifier(tmp_path / "pets.json").detectMultiScale(picture()[..., ::-1])
    np.testing.assert_array_equal(boxes, stumpc.compile(model).detect(picture()).boxes)


def test_grey_suits_only_a_grey_model():
    rng = np.random.default_rng(1)
    with pytest.raises(stumpc.Error, match="needs colour"):
        interpret(random_detector(rng)).detect(grey(picture()))
    detector = interpret(random_detector(rng, FINE_GREY))
    np.testing.assert_array_equal(
        detector.scan(grey(picture())).hits, detector.scan(picture()).hits
    )


def test_file_round_trip():
    model = random_detector(np.random.default_rng(1))
    assert loads(dumps(model)) == model


@pytest.mark.parametrize("whole", [True, False])
def test_many_trees_are_packed_when_nothing_is_lost(whole):
    rng = np.random.default_rng(1)
    moves = BoxRegression(random_regression(rng, SQUARE).terms * 8)
    view = View("a", (0, 0, 24, 24), refiners=(moves,))
    model = Model(SQUARE, random_sum(rng, SQUARE, 40, whole=whole), views=(view,))
    text = dumps(model)
    assert text.count('"paired"') == 1 + whole and loads(text) == model
    for damaged in (text.replace('"x":[0,"', '"x":[0,";'), text.replace('"y":[0', '"y":[-1')):
        with pytest.raises(stumpc.Error):
            loads(damaged)
