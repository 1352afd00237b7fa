"""Coarse to fine: a cascade that looks in full only where a sparse pass says to."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.compiler.changes import IntegerDetector
from stumpc.compiler.pipeline import interpret
from stumpc.data.overlap import overlaps
from stumpc.model import All, Sum
from stumpc.model.detector import CoarsePass
from stumpc.model.validate import validate
from stumpc.optimiser.shorten import without_shortening
from tests.compiler.exports import run
from tests.optimiser.problems import SQUARES, photos_of_squares

TERMS = SQUARES.rule.rules[1].terms
PLAIN = replace(SQUARES, rule=All(tuple(Sum(TERMS, least) for least in range(13, 20))))
PHOTOS = photos_of_squares(np.random.default_rng(0), 64)
TILES = np.reshape(PHOTOS[:24], (4, 6, 64, 64))
WIDE = np.hstack(np.hstack(TILES))  # of several fields, tiles and threads


def coarse(*numbers):
    return replace(PLAIN, policy=replace(PLAIN.policy, coarse=CoarsePass(*numbers)))


def places(hits):
    return hits[["level", "row", "column"]].tolist()


def test_it_keeps_its_bound_and_finds_nothing_new():
    short = stumpc.shorten(PLAIN, PHOTOS[24:], max_loss=0.05)
    assert short.policy.coarse.votes > 1 and short.notes["certified_loss"] <= 0.05
    assert without_shortening(short) == PLAIN
    before, after = (interpret(model).scan(WIDE) for model in (PLAIN, short))
    assert set(after.hits.tolist()) < set(before.hits.tolist())
    kept = (overlaps(before.detections(3).boxes, after.detections(3).boxes) >= 0.5).any(1)
    assert len(kept) > 50 and kept.mean() >= 0.92


def test_every_window_with_enough_votes_is_tried_once():
    """A window's cell has at least the votes of the seeds within a pixel of it."""
    scan, asked = interpret(PLAIN).scan(WIDE), CoarsePass(3, 6, 12)
    seeds, hits = scan.seeds(asked), scan.hits
    found = places(scan.hits_near(seeds, asked))
    centres = [np.c_[h["x"], h["y"]] + h["width"][:, None] / 2 for h in (hits, seeds)]
    near = np.abs(centres[0][:, None] - centres[1]).max(2) <= hits["width"][:, None] / 12
    near &= np.abs(np.log(hits["width"][:, None] / seeds["width"])) < np.log(1.35)
    due = places(hits[near @ seeds["neighbors"] >= asked.votes])
    assert len(found) == len(set(found)) < len(hits)
    assert len(due) > 100 and set(due) <= set(found)


def test_shapes_threads_and_exported_code_agree(tmp_path):
    model = coarse(3, 6, 12)
    expected = interpret(model).detect(WIDE, threads=1).boxes
    assert len(expected) > 20
    assert np.array_equal(interpret(model).detect(WIDE, threads=3).boxes, expected)
    small = stumpc.compile(model, shape="small").detect(WIDE, threads=2).boxes
    for boxes in (small, IntegerDetector(model).boxes(WIDE, 3)):
        assert (overlaps(expected, boxes) > 0.7).any(1).mean() > 0.95
    stumpc.export(model, tmp_path, name="m")
    Image.fromarray(WIDE).save(tmp_path / "wide.pgm")
    run(tmp_path, "cc", "-Wall", "-Wextra", "-Werror", "m.c", "m_example.c", "-lm", "-o", "m")
    lines = run(tmp_path, "./m", "wide.pgm").splitlines()
    assert [list(map(int, line.split()[:4])) for line in lines] == expected.tolist()


def test_size_limits_and_tiny_images_lose_nothing_more():
    detector = interpret(coarse(3, 6, 12))
    whole = detector.scan(WIDE).hits
    limited = detector.scan(WIDE, min_size=(15, 15), max_size=(18, 18)).hits
    wanted = whole[(whole["width"] >= 15) & (whole["width"] <= 18)]
    assert len(wanted) and limited[["x", "y"]].tolist() == wanted[["x", "y"]].tolist()
    crop = WIDE[4:28, 4:28]
    assert places(detector.scan(crop).hits) == places(interpret(PLAIN).scan(crop).hits) != []
    assert not len(detector.detect(WIDE[:5, :5]))


@pytest.mark.parametrize("numbers", [(0, 3, 1), (4, 3, 1), (3, 8, 1), (3, 6, 0), (3, 6, 256)])
def test_a_coarse_pass_is_checked(numbers):
    with pytest.raises(stumpc.Error, match="a coarse pass"):
        validate(coarse(*numbers))
