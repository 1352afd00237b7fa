"""The drop-in gives what cv2 gives."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.compiler.toolchain import usable_isas
from stumpc.model import All, Columns, Haar, Less, Model, Rect, Sum, Window, stump
from stumpc.runtime.threads import thread_count
from stumpc.tasks import dropin
from tests.pictures import portrait
from tests.random_models import random_image, random_model

STOCK = sorted(path.name for path in Path(cv2.data.haarcascades).glob("*.xml"))
FACE = "haarcascade_frontalface_default.xml"


@pytest.fixture(autouse=True)
def one_opencv_thread():
    cv2.setNumThreads(1)  # with more, the order of its boxes varies


@pytest.fixture(scope="module")
def pair(stock):
    return stumpc.CascadeClassifier(stock / FACE), cv2.CascadeClassifier(str(stock / FACE))


def assert_same(ours, theirs):
    if isinstance(theirs, tuple):
        assert isinstance(ours, tuple) and len(ours) == len(theirs)
        for own, other in zip(ours, theirs, strict=True):
            assert_same(own, other)
    else:
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert np.array_equal(ours, theirs)


def compare_on(path, images, rng):
    """Returns the number of raw hits compared."""
    ours, theirs, hits = stumpc.CascadeClassifier(path), cv2.CascadeClassifier(str(path)), 0
    assert ours.getOriginalWindowSize() == theirs.getOriginalWindowSize()
    assert ours.getFeatureType() == theirs.getFeatureType()
    for index, image in enumerate(images):
        settings = {"scaleFactor": float(rng.choice([1.07, 1.2, 1.41, 2.0]))}
        if index % 2:
            settings["minSize"] = tuple(map(int, rng.integers(0, 70, 2)))
            settings["maxSize"] = tuple(map(int, rng.integers(0, 200, 2)))
        raw = theirs.detectMultiScale(image, minNeighbors=0, **settings)
        assert_same(ours.detectMultiScale(image, minNeighbors=0, **settings), raw)
        hits += len(raw)
        if 0 < len(raw) < 5000:
            settings["minNeighbors"] = int(rng.integers(0, 4))
            assert_same(*(c.detectMultiScale2(image, **settings) for c in (ours, theirs)))
            settings["outputRejectLevels"] = True
            assert_same(*(c.detectMultiScale3(image, **settings) for c in (ours, theirs)))
    return hits


def test_a_maximum_with_one_side_of_zero_is_no_limit_as_in_cv2(cascade):
    image = np.ascontiguousarray(portrait()[::4, ::4, 1])
    ours, theirs = stumpc.CascadeClassifier(cascade), cv2.CascadeClassifier(str(cascade))
    for limit in (30, 0), (0, 30):
        expected = theirs.detectMultiScale(image, maxSize=limit)
        assert len(expected)
        assert_same(ours.detectMultiScale(image, maxSize=limit), expected)


def crops(shared, rng, count):
    paths = sorted((shared / "data/photos").glob("*.jpg"))
    for path in rng.choice(paths, count, replace=False):
        image = cv2.imread(str(path))
        height, width = rng.integers(200, 420, 2)
        yield cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


@pytest.mark.slow
@pytest.mark.parametrize("name", STOCK)
def test_stock_cascades(name, stock, optimised):
    rng = np.random.default_rng(len(name))
    image = portrait()
    compare_on(stock / name, [image[:, :, ::-1], image[7:338, 101:420, 1], image[::2, ::2]], rng)


@pytest.mark.slow
def test_shared_cascades(shared, stock, optimised, monkeypatch):
    monkeypatch.setattr(dropin.pipeline, "compile", lambda path: interpret(stumpc.read(path)))
    rng, with_hits = np.random.default_rng(0), 0
    for path in sorted([*(shared / "cascades").rglob("*.xml"), *stock.glob("*.xml")]):
        if "hog" not in path.name and "leading_newline" not in path.name:
            with_hits += compare_on(path, crops(shared, rng, 6), rng) > 0
    assert with_hits >= 25


@pytest.mark.parametrize("features", [("haar", "tilted"), ("lbp",)])
def test_random_cascades(features, tmp_path, monkeypatch):
    monkeypatch.setattr(dropin.pipeline, "compile", lambda path: interpret(stumpc.read(path)))
    rng, hits = np.random.default_rng(1), 0
    window = Window(19, 23, None if features == ("lbp",) else 10.0, opencv_scan=True)
    for _ in range(10):
        sums = [random_model(rng, window, features, ("sum",), ("stump", "tree")) for _ in range(3)]
        stages = (Sum(m.rule.terms, m.rule.threshold - m.rule.bias) for m in sums)
        stumpc.write(Model(window, All(tuple(stages))), tmp_path / "random.xml")
        images = [random_image(rng, *rng.integers(23, 130, 2)) for _ in range(4)]
        hits += compare_on(tmp_path / "random.xml", images, rng)
    assert hits > 1000


@pytest.mark.slow
@pytest.mark.parametrize("name", [FACE, "haarcascade_frontalface_alt.xml"])
def test_every_shape_and_instruction_set_on_photos(name, stock, shared, optimised):
    builds = [{"isa": isa} for isa in usable_isas()] + [{"shape": "portable"}]
    detectors = [stumpc.compile(stock / name, **build) for build in builds]
    peer = cv2.CascadeClassifier(str(stock / name))
    paths = sorted((shared / "data/photos").glob("*.jpg"))[::9]
    for path in paths + sorted((shared / "data/mit_cmu/images").iterdir())[::40]:
        image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        for neighbors in (0, 3):
            expected = np.reshape(peer.detectMultiScale(image, 1.1, neighbors), (-1, 4))
            for detector in detectors:
                assert np.array_equal(detector.detect(image, 1.1, neighbors).boxes, expected)


def test_strided_read_only_and_four_channel_arrays(pair):
    bgr = portrait()[:, :, ::-1]
    frozen = np.ascontiguousarray(bgr)
    frozen.flags.writeable = False
    alpha = np.dstack([bgr, bgr[:, :, 0]])
    for image in (frozen, alpha, bgr[:, ::-1], bgr[::-1], bgr[:, :, :1], np.asfortranarray(bgr)):
        assert_same(*(c.detectMultiScale(image, 1.3, 0) for c in pair))


def test_other_forms_of_arguments_that_cv2_takes(pair, stock):
    image = np.ascontiguousarray(portrait()[::4, ::4, ::-1])
    assert len(pair[1].detectMultiScale(image))
    for arguments in (
        (cv2.UMat(image),),
        (image, None, None, None, None, None),
        (image, np.float32(1.2), np.int64(2), cv2.CASCADE_SCALE_IMAGE, [30, 30], np.full(2, 90)),
    ):
        assert_same(*(c.detectMultiScale(*arguments) for c in pair))
    assert not stumpc.CascadeClassifier(bytes(stock / FACE)).empty()
    assert_same(*(m.groupRectangles([[1, 2, 30, 40]] * 3, 1, None) for m in (stumpc, cv2)))


def test_thread_counts_mean_what_they_do_in_cv2():
    cores = thread_count()
    stumpc.set_threads(0)
    alone = thread_count()
    stumpc.set_threads(-1)
    assert (alone, thread_count()) == (1, cores)


def test_a_saved_library_loads_and_a_table_model_does_not(tmp_path):
    stumpc.write(edges(0.0), tmp_path / "edges.xml")
    stumpc.compile(tmp_path / "edges.xml").save(tmp_path / "edges.so")
    ours = stumpc.CascadeClassifier(tmp_path / "edges.so")
    theirs = cv2.CascadeClassifier(str(tmp_path / "edges.xml"))
    assert_same(*(c.detectMultiScale(portrait()[::8, ::8, 1], 1.3, 0) for c in (ours, theirs)))
    stumpc.write(Model(Columns(1), Sum(())), tmp_path / "rows.json")
    with pytest.raises(stumpc.Error, match=r"rows\.json: this model is not a cascade"):
        ours.load(tmp_path / "rows.json")
    assert ours.empty()


def edges(threshold):
    test = Less(Haar((Rect(0, 0, 4, 4, -1.0), Rect(0, 0, 2, 4, 2.0))), 0.0)
    stages = (Sum((stump(test, -1.0, 1.0),), bar) for bar in (0.0, threshold))
    return Model(Window(8, 8, opencv_scan=True), All(tuple(stages)))


@pytest.mark.parametrize("threshold", ["-3.40282347e+38", "-.Inf", "3.4e+38"])
def test_stage_thresholds_out_of_reach(threshold, tmp_path, monkeypatch):
    monkeypatch.setattr(dropin.pipeline, "compile", lambda path: interpret(stumpc.read(path)))
    stumpc.write(edges(4096.0), path := tmp_path / "far.xml")
    path.write_text(path.read_text().replace("4.09600000e+03", threshold))
    hits = compare_on(path, [portrait()[::8, ::8, 1]], np.random.default_rng(0))
    assert (hits > 0) == threshold.startswith("-")
    stumpc.write(stumpc.read(path), again := tmp_path / "again.xml")
    assert stumpc.read(again).rule == stumpc.read(path).rule


def test_nothing_found_is_the_empty_tuple(pair):
    for image in (np.zeros((60, 60), np.uint8), np.zeros((5, 5), np.uint8)):
        assert pair[0].detectMultiScale(image) == ()
        assert pair[0].detectMultiScale2(image) == ((), ())
        assert pair[0].detectMultiScale3(image, outputRejectLevels=True) == ((), (), ())


def test_limits_that_no_scale_meets_use_the_nearest(pair):
    settings = {"minNeighbors": 0, "minSize": (203, 203), "maxSize": (204, 204)}
    expected = pair[1].detectMultiScale(portrait(), **settings)
    assert len(expected)
    assert_same(pair[0].detectMultiScale(portrait(), **settings), expected)


def test_eight_threads_share_one_classifier(pair):
    images = [portrait()[offset:, offset:, 1] for offset in range(0, 40, 5)]
    expected = [pair[1].detectMultiScale(image, 1.2, 0) for image in images]
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda image: pair[0].detectMultiScale(image, 1.2, 0), images * 6)
        for boxes, right in zip(found, expected * 6, strict=True):
            assert_same(boxes, right)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((None,), "None"),
        ((np.zeros((50, 50)),), "float64"),
        ((np.zeros((3, 50, 50), np.uint8),), "channels first"),
        ((np.zeros((50, 50), np.uint8), 1), "scale factor"),
        ((np.zeros((50, 50), np.uint8), np.nan), "scale factor"),
        ((np.zeros((50, 50), np.uint8), 1.0001), "at least 1.001"),
        ((np.zeros((50, 50), np.uint8), 1.1, 2.5), "whole number"),
        ((np.zeros((50, 50), np.uint8), 1.1, 3, 0, 30), "pair"),
        ((np.zeros((50, 50), np.uint8), 1.1, 3, 0, (30, (1, 2))), "whole number"),
        ((np.zeros((50, 50), np.uint8), 1.1, 3, (30, 30)), "flags"),
        ((np.zeros((50, 50), np.uint8), "1.1"), "not '1.1'"),
    ],
)
def test_bad_arguments_name_their_cause(pair, arguments, cause):
    with pytest.raises(stumpc.Error, match=cause):
        pair[0].detectMultiScale(*arguments)


def test_a_script_can_do_without_what_opencv_5_dropped(tmp_path):
    flags = [name for name in dir(cv2) if name.startswith("CASCADE_")]
    assert [getattr(stumpc, name) for name in flags] == [getattr(cv2, name) for name in flags] != []
    with pytest.raises(stumpc.Error, match=r"OpenCV 5 ships none.*pip install"):
        stumpc.CascadeClassifier(tmp_path / "cv2/data" / FACE).detectMultiScale(portrait())


def test_a_missing_file_is_empty_and_named_later(tmp_path, stock):
    classifier = stumpc.CascadeClassifier(str(tmp_path / "absent.xml"))
    assert classifier.empty() and stumpc.CascadeClassifier().empty()
    with pytest.raises(stumpc.Error, match=r"absent\.xml"):
        classifier.detectMultiScale(portrait())
    assert classifier.load(stock / FACE) and not classifier.empty()


def test_a_damaged_file_raises(tmp_path):
    (tmp_path / "page.xml").write_text("<!DOCTYPE html><html></html>")
    with pytest.raises(stumpc.Error, match=r"page\.xml"):
        stumpc.CascadeClassifier(tmp_path / "page.xml")


def test_a_cascade_that_accepts_everything(tmp_path):
    test = Less(Haar((Rect(0, 0, 4, 4, -1.0), Rect(0, 0, 2, 4, 2.0))), 0.0)
    stage = Sum((stump(test, 1.0, 1.0),), -1.0)
    stumpc.write(Model(Window(8, 8, opencv_scan=True), All((stage, stage))), tmp_path / "all.xml")
    noise = np.random.default_rng(0).integers(0, 256, (300, 400), np.uint8)
    ours, theirs = (m.CascadeClassifier(str(tmp_path / "all.xml")) for m in (stumpc, cv2))
    raw = theirs.detectMultiScale(noise, 1.1, 0)
    assert len(raw) > 200_000
    assert_same(ours.detectMultiScale(noise, 1.1, 0), raw)
    assert 0 < ours.detectMultiScale2(noise)[1].sum() <= len(raw)
    assert_same(*(c.detectMultiScale2(noise[:40, :50]) for c in (ours, theirs)))


@pytest.mark.parametrize("seed", range(40))
def test_group_rectangles(seed):
    rng = np.random.default_rng(seed)
    count, spread = int(rng.integers(0, 300)), int(rng.choice([20, 80, 300]))
    sizes = rng.choice(rng.integers(-2, 90, 6), (count, 1)) + rng.integers(
        0, 1 + seed % 3, (count, 2)
    )
    rects = np.hstack([rng.integers(-5, spread, (count, 2)), sizes])
    if seed % 2:
        rects = rects[np.lexsort(rects.T)]
    arguments = rects.tolist(), int(rng.integers(0, 4)), float(rng.choice([0, 0.1, 0.2, 0.7]))
    assert_same(stumpc.groupRectangles(*arguments), cv2.groupRectangles(*arguments))
