"""Turned windows, and the looks that follow a scan, against a plain evaluation."""

from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.formats.native import dumps, loads
from stumpc.model import Model, Transform, View, reference
from stumpc.model.octaves import ONE, Octaves
from stumpc.model.samples import prepare
from tests.cell_models import CLOSER, inspecting_detector, picture


def inspecting_model():
    return inspecting_detector(np.random.default_rng(5))


def leaf_totals(terms, cells):
    samples, only = prepare(CLOSER, cells), np.arange(1)
    leaves = [term.leaves[reference.descend(term, samples, only)[0][0]] for term in terms]
    return np.sum(leaves, 0).tolist()


def with_twins(look):
    if not look.mirrored:
        return look.verifier
    rule, box = look.verifier, (0, 0, 1, 1)
    twins = View("", box, rule).transformed(Transform(mirrored=True), CLOSER).rule.terms
    terms = sum(zip(rule.terms, twins, strict=True), ())
    return replace(rule, terms=terms, floors=sum(((-np.inf, f) for f in rule.floors), ()))


def looked_at(inspection, octaves, pose, votes):
    """The last pose, the score, and the shape's points in the image; or None if rejected."""
    x, y, u, v = (round(ONE * value) for value in pose)
    for look in inspection.looks:
        centre, step = complex(x, y) / ONE, complex(u, v) / ONE
        cells = octaves.cells_around(np.array([[x, y, u, v]]) / ONE)
        if look.verifier:
            outcome = reference.evaluate(Model(CLOSER, with_twins(look)), cells)
            if not outcome.accepted[0]:
                return None
            votes = np.floor(256 * votes * look.carry) / 256 + outcome.score[0]
        dx, dy, a, b = leaf_totals(look.alignment, cells)
        x, y = x + (u * dx - v * dy >> 6), y + (v * dx + u * dy >> 6)
        u, v = u * (1024 + a) - v * b >> 10, v * (1024 + a) + u * b >> 10
    shape = inspection.shape + np.array(leaf_totals(inspection.outline, cells)) / 64
    points = centre + step * (shape.view(complex) - complex(CLOSER.width, CLOSER.height) / 2)
    return np.array([x, y, u, v]) / ONE, votes, points[2:].view(float).reshape(-1, 2)


@pytest.mark.parametrize("build", [interpret, lambda model: stumpc.compile(model, shape="small")])
def test_looks_follow_the_reference(build):
    model, image = inspecting_model(), picture()
    scan = build(model).scan(image)
    groups = scan.proposals()
    poses, votes = scan.poses(groups), groups["score"]
    angles = np.radians([model.plain_views[view].angle for view in groups["view"]])
    steps = np.sqrt(groups["width"] * groups["height"]) / 22 * np.exp(-1j * angles)
    np.testing.assert_allclose(poses[:, 2] + 1j * poses[:, 3], steps, atol=1e-3)
    octaves, detector = Octaves(image, CLOSER), build(model)
    results = (
        looked_at(model.inspection, octaves, *each) for each in zip(poses, votes, strict=True)
    )
    last_poses, scores, points = zip(*filter(None, results), strict=True)
    assert 3 < len(scores) < len(groups)
    got_poses, got_scores = scan.inspect(poses, votes)
    np.testing.assert_array_equal(got_poses[~np.isnan(got_scores)], last_poses)
    np.testing.assert_array_equal(got_scores[~np.isnan(got_scores)], scores)
    found = detector.detect(image, min_neighbors=1)
    assert len(found) > 2
    for score, angle, landmarks in zip(found.scores, found.angles, found.landmarks, strict=True):
        index = scores.index((score - 3) / 2)
        np.testing.assert_allclose(landmarks, points[index], atol=1 / 32)
        _, _, u, v = last_poses[index]
        assert angle == pytest.approx(np.degrees(np.arctan2(-v, u)), abs=0.02)


def test_turned_cells_anywhere():
    rng, image = np.random.default_rng(0), picture()
    poses = np.hstack([rng.uniform(-30, 150, (60, 2)), rng.normal(0, 1.5, (60, 2))])
    poses[:2] = (-4e6, 4e6, 16000, -16000), (50, 50, 0, 0)
    cells = interpret(inspecting_model()).scan(image).cells_around(poses)
    np.testing.assert_array_equal(cells, Octaves(image, CLOSER).cells_around(poses))


def test_file_round_trip():
    model = inspecting_model()
    assert loads(dumps(model)) == model
