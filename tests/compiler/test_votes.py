"""Weighted votes: which groups stay, in each kind of arithmetic."""

from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc.formats.native import dumps, loads
from stumpc.model import Model, ScanPolicy, Sum, Window
from stumpc.runtime.library import HIT

MODEL = Model(Window(20, 20, None), Sum(()), policy=ScanPolicy(sparse=True, weighted_votes=True))


@pytest.fixture(scope="module")
def group():
    detector = stumpc.compile(MODEL, shape="portable")

    def run(rows, least):
        hits = np.zeros(len(rows), HIT)
        hits["x"], hits["width"], hits["score"] = np.transpose(rows)
        hits["height"], hits["level"], hits["column"] = hits["width"], hits["width"], hits["x"]
        return detector.group(hits, least)[["x", "width", "score", "neighbors"]].tolist()

    return run


def test_one_sure_window_outweighs_several_doubtful_ones(group):
    rows = [(0, 20, 0.25), (2, 20, 0.25), (4, 20, 0.5), (100, 20, 3.5)]
    assert group(rows, 3) == [(2, 20, 4.0, 3), (100, 20, 4.5, 1)]
    assert group(rows, 4) == [(100, 20, 4.5, 1)]


def test_the_weaker_of_two_overlapping_groups_goes_whichever_is_larger(group):
    assert group([(10, 20, 5), (0, 60, 2)], 1) == [(10, 20, 6.0, 1)]
    assert group([(10, 20, 2), (0, 60, 5)], 1) == [(0, 60, 6.0, 1)]


def test_neighbours_that_share_two_fifths_both_stay(group):
    assert len(group([(0, 20, 5), (12, 20, 2)], 1)) == 2
    assert len(group([(0, 20, 5), (11, 20, 2)], 1)) == 1


def test_only_hits_can_be_grouped():
    detector = stumpc.compile(MODEL, shape="portable")
    scan = detector.scan(np.zeros((30, 30), np.uint8))
    with pytest.raises(stumpc.Error, match="a scan's hits"):
        detector.group(scan.boxes, 3)
    with pytest.raises(stumpc.Error, match="whole number"):
        detector.group(scan.hits, 2.5)


def test_a_sparse_scan_steps_two_pixels_at_every_scale():
    levels = stumpc.compile(MODEL, shape="portable").scan(np.zeros((90, 90), np.uint8)).levels
    assert levels["scale"].max() > 4 and set(levels["step"]) == {2}


def test_both_settings_are_stored_and_opencv_refuses_them(tmp_path):
    assert loads(dumps(MODEL)) == MODEL
    with pytest.raises(stumpc.Error, match="neither a sparse scan nor weighted votes"):
        stumpc.write(
            replace(MODEL, input=replace(MODEL.input, opencv_scan=True)), tmp_path / "a.xml"
        )
