"""What makes a soft cascade quick, and its threshold."""

import numpy as np

from stumpc.compiler.lowering.vector.checks import steps
from stumpc.compiler.pipeline import interpret
from stumpc.data.overlap import overlaps
from stumpc.data.samples import Sample
from stumpc.model import reference
from stumpc.runtime import scan
from stumpc.trainers.augment.views import look
from stumpc.trainers.cascade.votes import votes_needed
from tests.trainers.scenes import marks, textures

FAINT = marks(2000, strength=0.2)


def test_haste_trades_positives_for_a_shorter_path(train):
    paths, hits = [], []
    for haste in (0, 1, 30):
        model = train(FAINT, haste=haste, slack=0, stages=3)
        paths.append(reference.evaluate(model, textures(2000, seed=9)).path.mean())
        hits.append(reference.evaluate(model, FAINT).accepted.mean())
    assert paths[0] > paths[1] > paths[2] and hits[0] > hits[1] > hits[2]
    assert hits[0] > 0.995


def test_slack_sinks_the_last_floors_and_leaves_the_first(train):
    tight, slack = (train(slack=slack).rule for slack in (0, 2))
    sunk = np.subtract(tight.floors, slack.floors)
    assert tight.terms == slack.terms and sunk[0] == 0 and (np.diff(sunk) > -1e-5).all()
    assert abs(tight.threshold - slack.threshold - 2) < 1e-5


def test_sparse_may_be_a_numpy_flag(train):
    assert train(stages=1, sparse=np.True_).policy.sparse is True


def test_the_filter_adds_its_votes_without_rounding(train):
    rule = train().rule
    penalties = [max(term.leaves) for (check,) in steps(rule) for term in check.terms]
    gaps = [np.ptp(term.leaves) for term in rule.terms]
    assert len({penalty / gap for penalty, gap in zip(penalties, gaps, strict=True)}) == 1


def test_the_votes_needed_are_the_fewest_that_leave_so_few_false_boxes(train):
    detector, image = interpret(train(stages=6)), textures(1, 480, 640, seed=4)[0]
    votes = votes_needed(detector, [look(Sample(image), 0)], 5)
    assert (
        len(detector.detect(image, None, votes)) <= 5 < len(detector.detect(image, None, votes - 1))
    )


def test_a_default_detector_finds_its_object_and_little_else(train):
    model = train(marks(400), augment_to=4000, stages=12, negatives=1000)
    image, corners = textures(1, 80, 260, seed=4)[0], [(5 + 31 * i, 20 + i) for i in range(8)]
    for (x, y), ring in zip(corners, marks(8, seed=9), strict=True):
        image[y : y + 24, x : x + 24] = ring.repeat(2, 0).repeat(2, 1)
    assert model.policy.sparse and model.policy.weighted_votes
    found = interpret(model).detect(image).boxes
    right = overlaps(found, np.array([(*corner, 24, 24) for corner in corners])) > 0.6
    assert right.any(0).sum() >= 7 and right.any(1).all()


def test_a_model_too_weak_to_scan_its_backgrounds_gets_the_most_votes(train, monkeypatch):
    usual = train(stages=1)

    def crowded(*arguments):
        monkeypatch.setattr(scan, "MAX_HITS", 10)
        return votes_needed(*arguments)

    monkeypatch.setattr("stumpc.trainers.cascade.votes.votes_needed", crowded)
    assert train(stages=1) == usual


def test_a_low_learning_rate_keeps_its_small_votes(train):
    rule = train(learning_rate=0.01, haste=0, stages=2).rule
    assert all(0 < abs(leaf) <= 0.01 for term in rule.terms for leaf in term.leaves)
