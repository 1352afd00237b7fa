"""A certificate counts each row, patch, photo and object once, however often it is given."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc import Error
from stumpc.model import All, Sum
from stumpc.optimiser import certificate, evidence, repeats
from stumpc.optimiser.photos import ScannedPhotos
from stumpc.optimiser.traffic import generator
from stumpc.optimiser.verdict import certificate as stated
from stumpc.progress import silent
from tests.optimiser.problems import SQUARES, graded_rows, photos_of_squares, voters
from tests.optimiser.test_row_stages import classified, problem

VOTERS = voters(np.linspace(0.5, 1, 30))


def test_copies_are_equal_but_for_rounding():
    rows = np.random.default_rng(0).normal(size=(200, 3)) * [1e-6, 1, 1e9]
    rows[0], rows[1, 0], rows[2, 1] = 0.0, np.nan, 2.0**100
    again = rows.astype(np.float32).astype(float)
    again[0], again[1, 0] = -0.0, -np.nan
    assert repeats.copies(np.r_[rows, again]).tolist() == [*range(200)] * 2
    assert repeats.copies(np.array([[0.0], [np.nan], [np.inf], [1]])).tolist() == [0, 1, 2, 3]


def test_a_common_row_does_not_join_the_groups_that_hold_it():
    rows = np.array([[0.0], [1], [0], [2], [0], [3], [3], [4]])
    assert repeats.groups_of(rows, list("aabbccdc")).tolist() == [0, 0, 0, 1, 0, 2, 2, 2]


@pytest.mark.parametrize("bound", ["max_changed", "max_loss", "max_extra"])
@pytest.mark.parametrize("trees", ["stumps", "deep"])
def test_repeated_rows_are_too_few(trees, bound):
    model, rows = VOTERS, graded_rows(generator(), 300)
    if trees == "deep":
        model, rows = problem("booster")[0], problem("booster")[1][:300]
    with pytest.raises(Error) as once:
        stumpc.shorten(model, rows, **{bound: 0.01})
    for groups in (None, range(6000)):
        with pytest.raises(Error) as repeated:
            stumpc.shorten(model, np.tile(rows, (20, 1)), groups=groups, **{bound: 0.01})
        assert str(repeated.value) == str(once.value)


def test_repeated_patches_and_positives_are_too_few():
    patches = np.array(
        [photo[6:22, 6:22][2:14, 2:14] for photo in photos_of_squares(generator(), 20)]
    )
    many = patches.repeat(500, 0)
    for options in ({"samples": many}, {"samples": patches, "positives": many}):
        with pytest.raises(Error, match=r"the samples have 1?\d;"):
            stumpc.shorten(SQUARES, max_loss=0.1, **options)


@pytest.mark.parametrize("common", [0, 999], ids=["held out", "fitted"])
def test_the_loss_of_a_common_row_weighs_as_it_does_in_use(common):
    rows = np.r_[np.arange(1000), np.full(200, common)]
    trial, _ = evidence.hold_out("max_changed", 0.02, "rows", rows, rows / 1000, np.arange(1000))
    assert trial.units == 500
    assert trial.errors(trial.samples == 1) == 1 <= trial.allowed
    assert trial.errors(trial.samples == common) > trial.allowed


@pytest.mark.slow
def test_the_bound_holds_over_forty_seeds_of_repeated_rows():
    """At 95% confidence, over four misses in forty have a chance below 5%."""
    model, pool, fresh = problem("booster")
    labels, rates = classified(model, fresh)[0], []
    for seed in range(40):
        rows = generator(seed).choice(pool, 400, replace=False).repeat(10, 0)
        short = stumpc.shorten(model, rows, max_changed=0.02, random_state=seed)
        rates.append(np.mean(classified(short, fresh)[0] != labels))
    assert np.count_nonzero(np.array(rates) > 0.02) <= 4 and np.median(rates) > 0.001


def test_max_loss_bounds_each_of_many_classes():
    model, samples, unseen = problem("booster", 4)
    short = stumpc.shorten(model, samples, max_loss=0.03)
    labels, own = (classified(each, unseen)[0] for each in (model, short))
    assert 0 < max(np.mean(own[labels == label] != label) for label in range(4)) <= 0.03
    claim, condition = stated(short)
    assert "of each class" in claim and "not trained on the samples" in condition
    is_rare = classified(model, samples)[0] == 2
    with pytest.raises(Error, match="rows of class 2, but the samples have 30;"):
        stumpc.shorten(model, np.r_[samples[~is_rare], samples[is_rare][:30]], max_loss=0.03)


def recompressed(photo):
    Image.fromarray(photo).save(file := io.BytesIO(), "jpeg", quality=90)
    return np.asarray(Image.open(file))


def test_copies_of_a_photo_add_no_objects():
    photos = photos_of_squares(generator(), 8)
    copies = [*photos, *photos, *map(recompressed, photos), *(p[:, ::-1].copy() for p in photos)]
    once, again = (ScannedPhotos(SQUARES, each, silent).finds for each in (photos, copies))
    objects = sum(len(find.objects) for find in once)
    assert sum(len(find.counted) for find in once) == objects > 20
    assert objects <= sum(len(find.counted) for find in again) < 1.3 * objects
    terms = SQUARES.rule.rules[1].terms
    staged = replace(SQUARES, rule=All(tuple(Sum(terms, least) for least in range(13, 20))))
    for model in (SQUARES, staged):  # a prefilter, and a coarse pass
        with pytest.raises(Error, match="needs 79 detected objects"):
            stumpc.shorten(model, photos * 10, max_loss=0.05)


def test_errors_in_one_photo_prove_less_than_scattered_ones():
    units = np.full(100, 10)
    assert certificate.clustered_errors(np.arange(100) < 8, units) == 8
    assert certificate.clustered_errors(8 * (np.arange(100) == 0), units) > 16
    assert certificate.clustered_errors(np.zeros(100), units) == 0


@pytest.mark.parametrize(("scenes", "is_for_new"), [(5, False), (40, True)])
def test_a_segmenters_bound_is_for_new_images_only_if_scenes_were_held_out(scenes, is_for_new):
    rows, owners = graded_rows(generator(), 8000), np.arange(8000) % scenes
    rows[:, 0] = owners
    found = evidence.from_pixels(VOTERS, rows, owners, 0.05, 0.05, generator())
    tried = {*found.loss.samples[:, 0], *found.extra.samples[:, 0]}
    assert tried.isdisjoint(found.data[:, 0]) == is_for_new
    assert (found.holds_for == certificate.NEW_INPUTS) == is_for_new
