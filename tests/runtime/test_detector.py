import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.compiler import toolchain
from stumpc.model import Sum, Window, reference
from stumpc.runtime import scan
from tests.optimiser.problems import voters
from tests.pictures import portrait
from tests.random_models import random_model


@pytest.fixture(scope="module")
def saved(detector, tmp_path_factory):
    library = tmp_path_factory.mktemp("saved") / "face.so"
    detector.save(library)
    return library


def test_the_face_scores_highest(detector):
    found = detector.detect(portrait(), min_neighbors=1)
    x, y, width, height = found.boxes[found.scores.argmax()]
    assert x < 265 < x + width and y < 215 < y + height and width > 150


def test_any_thread_count_gives_the_same_hits_in_the_same_order(detector):
    image = np.tile(portrait(), (2, 2, 1))
    expected = detector.scan(image, threads=1).hits
    assert len(expected) > 100
    for threads in (2, 3, 8):
        assert np.array_equal(detector.scan(image, threads=threads).hits, expected)


def test_size_limits_are_strict(detector):
    assert not len(detector.detect(portrait(), 1.1, 0, min_size=(203, 203), max_size=(204, 204)))
    sides = detector.detect(portrait(), 1.1, 0, min_size=(190, 190), max_size=(220, 220)).boxes[
        :, 2:
    ]
    assert len(sides) and sides.min() >= 190 and sides.max() <= 220


def test_boxes_at_the_edge_stay_inside_and_large_enough():
    everything = stumpc.compile(stumpc.Model(Window(9, 9, None), Sum(())), shape="portable")
    for least in range(10, 40):
        boxes = everything.detect(
            np.zeros((47, 53), np.uint8), 1.1, 0, min_size=(least, least)
        ).boxes
        assert boxes[:, 2:].min() >= least and (boxes[:, :2] + boxes[:, 2:] <= (53, 47)).all()


def test_too_many_hits_are_refused(detector, monkeypatch):
    monkeypatch.setattr(scan, "MAX_HITS", 5)
    with pytest.raises(stumpc.Error, match="accepts over 5 windows"):
        detector.detect(portrait())


def test_a_file_is_turned_by_its_exif(detector, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(portrait())).save(tmp_path / "turned.png", exif=exif)
    upright = detector.detect(portrait()).boxes
    assert np.array_equal(detector.detect(tmp_path / "turned.png").boxes, upright)


def test_patches_are_the_windows_that_were_scanned(detector, cascade):
    scanned = detector.scan(portrait())
    outcome = reference.evaluate(stumpc.read(cascade), scanned.patches(scanned.hits))
    assert outcome.accepted.all() and np.array_equal(outcome.score, scanned.hits["score"])


def test_a_sample_of_everything_is_the_whole_grid(detector):
    scanned = detector.scan(portrait()[::6, ::6])
    places = scanned.sample(10**9, np.random.default_rng(0))[["level", "row", "column", "x", "y"]]
    assert len(set(places.tolist())) == scanned.windows
    assert set(scanned.hits[["level", "row", "column", "x", "y"]].tolist()) <= set(places.tolist())


def test_hits_of_another_scan_are_refused(detector):
    with pytest.raises(stumpc.Error, match="not from this scan"):
        detector.scan(portrait()[:50, :50]).patches(detector.scan(portrait()).hits)


@pytest.mark.slow
def test_a_saved_library_needs_no_compiler(detector, saved, tmp_path):
    np.save(tmp_path / "image.npy", portrait())
    script = (
        "import sys, numpy, stumpc; d = stumpc.load(sys.argv[1]);"
        "print(d.detect(numpy.load(sys.argv[2])).boxes.tolist(), d.vector_bits,"
        "'jinja2' in sys.modules)"
    )
    command = [sys.executable, "-c", script, saved, tmp_path / "image.npy"]
    printed = subprocess.check_output(command, env=os.environ | {"PATH": ""}, text=True)
    expected = f"{detector.detect(portrait()).boxes.tolist()} {detector.vector_bits} False"
    assert printed.strip() == expected


def test_a_path_that_is_saved_again_loads_the_new_model(tmp_path):
    rng, loaded = np.random.default_rng(0), []
    for _ in range(2):
        model = random_model(rng, "window", rules=("sum",))
        stumpc.compile(model, shape="portable").save(tmp_path / "model.so")
        loaded.append(stumpc.load(tmp_path / "model.so"))
        assert loaded[-1].input == model.input
    assert loaded[0].input != loaded[1].input


def test_foreign_short_and_missing_libraries_are_refused(saved, tmp_path):
    foreign = toolchain.build([("int answer(void) { return 42; }", [])])
    whole = saved.read_bytes()
    newer = whole.replace(b"stumpc_interface_v1", b"stumpc_interface_v9")
    cases = {"not a library built by stumpc": foreign, "another interface": newer}
    if sys.platform == "linux":
        cases["cut short"] = whole[: len(whole) // 2]
    for cause, content in cases.items():
        (tmp_path / "bad.so").write_bytes(content)
        with pytest.raises(stumpc.Error, match=cause):
            stumpc.load(tmp_path / "bad.so")
    with pytest.raises(stumpc.Error, match=r"absent\.so"):
        stumpc.load(tmp_path / "absent.so")


def test_a_detector_in_place_of_a_model_is_explained(tmp_path):
    detector = stumpc.compile(voters([1.0]))
    for job in stumpc.compile, stumpc.shorten, lambda given: stumpc.export(given, tmp_path):
        with pytest.raises(stumpc.Error, match="a Detector is already built; pass the model"):
            job(detector)
