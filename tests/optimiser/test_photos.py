"""Whole images as samples, with a detector of bright squares."""

import numpy as np
import pytest
from PIL import Image

from stumpc import Error
from stumpc.compiler.pipeline import interpret
from stumpc.model import Prefilter, reference
from stumpc.optimiser import inputs
from stumpc.optimiser.shorten import shorten
from stumpc.progress import silent
from tests.optimiser.problems import SQUARES, photos_of_squares


@pytest.fixture(scope="module")
def photos():
    return photos_of_squares(np.random.default_rng(0), 24)


@pytest.fixture(autouse=True)
def little_room(monkeypatch):
    monkeypatch.setattr(inputs, "_MAX_SAMPLES", 6000)


def test_the_drawn_windows_stand_for_all_the_windows(photos):
    scans = [interpret(SQUARES).scan(photo) for photo in photos]
    every = [scan.patches(scan.sample(scan.windows, np.random.default_rng(0))) for scan in scans]
    truth = reference.evaluate(SQUARES, np.concatenate(every))
    data, weight = inputs.weighted(SQUARES, photos, silent)
    drawn = reference.evaluate(SQUARES, data)
    assert len(data) < len(truth.path) / 20
    assert weight @ drawn.path == pytest.approx(truth.path.sum(), rel=0.05)
    assert weight @ drawn.accepted == pytest.approx(truth.accepted.sum(), rel=0.1)


def test_folders_paths_and_arrays_give_the_same_model(photos, tmp_path):
    for index, photo in enumerate(photos[:3]):
        Image.fromarray(photo).save(tmp_path / f"{index}.png")
    expected = shorten(SQUARES, photos[:3])
    colour = np.stack([photos[:3]] * 3, axis=-1)
    for samples in (tmp_path, [str(tmp_path)], sorted(tmp_path.iterdir()), colour):
        assert shorten(SQUARES, samples) == expected
    assert shorten(SQUARES, photos[0]) == shorten(SQUARES, colour[0])


def test_a_folder_of_crops_is_patches(photos, tmp_path):
    Image.fromarray(photos[0][:12, :12]).save(tmp_path / "crop.png")
    assert np.array_equal(inputs.gather(SQUARES.input, tmp_path), photos[0][None, :12, :12])


def test_a_bound_on_photos_is_about_objects(photos):
    steps = []
    short = shorten(SQUARES, photos, max_loss=0.1, report=lambda doing, *_: steps.append(doing))
    assert isinstance(short.rule, Prefilter) and "Scanning photos" in steps
    assert short.notes["loss_trial"].endswith("detected objects")
    counts = np.zeros(2)
    for photo in photos_of_squares(np.random.default_rng(1), 30):
        before, after = (interpret(model).scan(photo) for model in (SQUARES, short))
        assert set(after.hits.tolist()) <= set(before.hits.tolist())
        counts += len(before.detections(3)), len(after.detections(3))
    assert counts[1] >= 0.9 * counts[0] > 50


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"max_loss": 0.01}, r"needs 319 detected objects, .* add \d+ more"),
        ({"max_extra": 0.01}, "max_extra needs rows or patches"),
        ({"max_loss": 0.1, "groups": range(24)}, "a group already"),
        ({"samples": np.zeros((5, 13, 13), np.uint8)}, r"shape \(N, 12, 12\)"),
        ({"samples": [np.zeros((5, 5), np.uint8)]}, "smaller than the model's window"),
        ({"samples": "missing.png"}, "missing.png: No such file"),
    ],
)
def test_unfit_samples_are_named(photos, options, complaint):
    with pytest.raises(Error, match=complaint):
        shorten(SQUARES, **{"samples": photos, **options})
