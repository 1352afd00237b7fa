"""Seeded random models of channel features, whose tests split the windows of a real picture."""

from dataclasses import replace
from functools import cache

import numpy as np

from stumpc.model import (
    BoxRegression,
    CellWindow,
    Graph,
    Less,
    Model,
    Node,
    ScanPolicy,
    SecondStage,
    Step,
    Sum,
    Transform,
    Trees,
    View,
    reference,
)
from stumpc.model.features.cells import Tap, of_taps
from stumpc.model.octaves import Octaves
from stumpc.model.samples import prepare
from stumpc.model.trees import NO_CELL
from stumpc.model.validate import validate
from tests.pictures import portrait

SQUARE = CellWindow(24, 24)
CROP = CellWindow(28, 32)
FINE_GREY = CellWindow(14, 18, cell=2, colour=False)


def picture(height=93, width=121):
    return np.ascontiguousarray(portrait()[60::3, 80::3][:height, :width])


@cache
def probes(window):
    rng = np.random.default_rng(0)
    corners, scales = rng.uniform(-8, 80, (48, 2)), rng.uniform(0.8, 2, (48, 1))
    places = np.hstack([corners, scales * (window.width, window.height)])
    return Octaves(picture(), window).cells_at(places)


def random_tree(rng, window, depth, leaf):
    samples, nodes, leaves = prepare(window, probes(window)), [], []

    def branch(levels):
        if not levels or (nodes and rng.random() < 0.15):
            leaves.append(leaf())
            return ~(len(leaves) - 1)
        channels, rows, columns = window.shape
        taps = rng.integers((channels, columns, rows), size=(rng.integers(1, 3), 3)).tolist()
        feature = of_taps([Tap(*tap) for tap in taps])
        test, index = Less(feature, float(rng.choice(samples.value(feature)))), len(nodes)
        nodes.append(None)
        nodes[index] = Node(test, branch(levels - 1), branch(levels - 1))
        return index

    branch(depth)
    return Graph(tuple(nodes), tuple(leaves))


def random_sum(rng, window, trees=9, kept=0.4, whole=True, deepest=4):
    """A soft cascade that accepts about `kept` of all windows. Leaves that are not `whole` need
    the exact rules."""

    def leaf():
        return int(rng.integers(-127, 128)) / 64 if whole else rng.normal()

    depths = np.sort(rng.integers(1, deepest + 1, trees))
    terms = tuple(random_tree(rng, window, depth, leaf) for depth in depths)

    def bar(count, share):
        totals = reference.evaluate(Model(window, Sum(terms[:count])), probes(window)).score
        return float(np.quantile(totals, 1 - share, method="lower"))

    floors = (bar(n, (1 + kept) / 2) if n % 4 == 0 else -np.inf for n in range(1, trees + 1))
    return Sum(terms, bar(trees, kept), floors=tuple(floors))


def random_regression(rng, window):
    def leaf():
        return tuple(rng.integers(-50, 51, 4).tolist())

    return BoxRegression(tuple(random_tree(rng, window, depth, leaf) for depth in (1, 3, 3, 4)))


def random_trees(rng, window, count, depth, outputs, most=127, oblivious=True):
    tests, cells = depth if oblivious else 2**depth - 1, probes(window).reshape(48, -1)
    taps = rng.integers(cells.shape[1], size=(count, tests, 2), dtype=np.int32)
    taps[..., 1][rng.random((count, tests)) < 0.3] = NO_CELL
    read = np.append(cells, np.zeros((48, 1), int), 1)[
        rng.integers(48, size=(count, tests, 1)), taps
    ]
    leaves = rng.integers(-most, most + 1, (count, 2**depth, outputs), dtype=np.int8)
    return Trees(taps, (read[..., 0] - read[..., 1]).astype(np.int8), leaves)


def random_second_stage(rng, stretched, classes=(), landmarks=2):
    """Its steps differ in their windows and kinds of tree, and each way of rejecting is used."""
    outputs, small = max(len(classes), 1), CellWindow(20, 16)
    biases = tuple((rng.integers(512, size=outputs) / 256).tolist())
    lift = 0.55 * np.log(outputs)  # the best of many totals is higher, by so many deviations
    steps = (
        Step(
            small, (14, 10 if stretched else 14), random_trees(rng, small, 70, 6, outputs), 1,
            biases, 0.5, exits=((3, round(127 * lift) - 60), (66, round(600 * lift) - 700)),
            regression=random_trees(rng, small, 5, 3, 4, 40, oblivious=False),
        ),
        Step(CROP, (22, 22), biases=biases, regression=random_trees(rng, CROP, 4, 6, 4, 40)),
        Step(
            CROP, (24, 24), random_trees(rng, CROP, 9, 4, outputs, oblivious=False), 2, biases,
            1.25, floor=-1.0, mirrored=True, regression=random_trees(rng, CROP, 3, 1, 4, 20),
        ),
    )  # fmt: skip
    box = CROP.width / 2, CROP.height / 2 + 1, 20, 24
    shape = (*box, *(rng.integers(4 * CROP.width, size=2 * landmarks) / 4).tolist())
    trees = random_trees(rng, CROP, 3, 5, len(shape), 50) if landmarks else None
    return SecondStage(steps, shape, classes, stretched, trees, 2.0, 3.0)


def random_detector(rng, window=SQUARE, whole=True):
    """Shared first tests, and two classes: one mirrored, and one with a box regression."""
    width, height = window.width, window.height
    mirrors = Transform(), Transform(mirrored=True)
    rules = [random_sum(rng, window, whole=whole, kept=kept) for kept in (0.5, 0.2, 0.2)]
    views = (
        View("cat", (2, 1, width - 5, height - 3), rules[1], 0.8, transforms=mirrors, angle=20),
        View(
            "dog", (0, 2, width - 1, height - 4), rules[2], 1.2, 3, 2.0,
            (random_regression(rng, window),),
        ),
    )  # fmt: skip
    return validate(Model(window, rules[0], name="random", views=views))


def two_stage_detector(rng, stretched=False, classes=(), landmarks=2, window=SQUARE):
    model = random_detector(rng, window)
    return validate(
        replace(
            model,
            policy=ScanPolicy(calibration=((4, 0.1), (9, 0.5), (30, 0.99)), proposal_votes=1),
            views=tuple(replace(view, second_stage=0) for view in model.views),
            second_stages=(random_second_stage(rng, stretched, classes, landmarks),),
        )
    )
