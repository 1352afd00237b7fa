"""The first stage: one coarse soft cascade that proposes the objects of every class.

It grows in rounds, each against the windows that it still accepts. Where objects lean, the later
rounds train a view for each angle, behind the first round's trees.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.errors import Error
from stumpc.model import (
    All,
    BoxRegression,
    CellWindow,
    Graph,
    Model,
    Rule,
    ScanPolicy,
    Sum,
    Suppression,
    Trees,
    View,
)
from stumpc.model.refiners import BOX_UNIT, DEEPEST
from stumpc.runtime.detector import Detector
from stumpc.runtime.scan import boxes_of
from stumpc.trainers.augment.scenes import Scene, draw_by_weight
from stumpc.trainers.boosting.cell_search import CellSearch, CellTable, Tests, as_nodes
from stumpc.trainers.boosting.gradient import Growth, Loss, totals
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.cascade.stages import LayerContext, Survivors
from stumpc.trainers.cascade.strategies import GROWERS, without_trailing_stages
from stumpc.trainers.clearance import clear_of
from stumpc.trainers.detector.learner import Learner
from stumpc.trainers.detector.mining import Columns, Rng, scan_of
from stumpc.trainers.detector.sizes import SCALE_FACTOR

GROUPING = Suppression(overlap=0.5, cover=1.0, merge=0.6)
VOTES_A_POINT = 4.0  # so that a whole number of votes is a fine enough threshold
_OBJECT_CELLS, _CONTEXT_CELLS = 5, 2
_SMALLEST_IN_LARGE_CELLS = 17.0  # smaller objects get cells of 2 pixels
_LONGEST = 4.0  # the window's object's long side over its short one
_TILT_STEP = 30.0  # degrees between views
_UNDERSIZED = 0.55  # of the finest level's size, down to which objects are its positives
_NEAR = 0.25  # a window that overlaps an object by more than this is not a negative
_LEAF_UNIT = 1 / 64
_FLOOR_EVERY = 4  # trees
_MOST_LOST = 0.25  # of the positive windows, in a round; an object has several
_CARRY = 0.7  # of the score so far, which flatters the samples that it has let through
_FEWEST_NEGATIVES = 20
_MOST_LAYERS = 6  # of the papers' strategies
_VIEWS, _EACH = 600, 64


class Round(NamedTuple):
    trees: int
    depth: int
    rate: float
    effort: float  # the first trees see most windows, so they are chosen with more care
    passing: float  # the share of the negatives before it that it lets through


ROUNDS = (
    Round(trees=24, depth=3, rate=0.35, effort=4, passing=0.04),
    Round(trees=72, depth=4, rate=0.25, effort=1, passing=0.2),
    Round(trees=160, depth=4, rate=0.2, effort=1, passing=0.25),
)


def untrained(
    aspect: float, sizes: tuple[float, float], colour: bool, tilt: float, cell: int | None = None
) -> Model:
    """For objects of this shape and these sizes, which lean by up to `tilt` degrees."""
    cell = cell or (4 if sizes[0] >= _SMALLEST_IN_LARGE_CELLS else 2)
    size, across = _OBJECT_CELLS * cell, np.clip(aspect, 1 / _LONGEST, _LONGEST) ** 0.5
    sides = np.rint(32 * size * np.array([across, 1 / across])) / 32
    cells = np.rint(sides / cell).astype(int) + 2 * _CONTEXT_CELLS
    # Only a square window can turn its taps to find objects a quarter turn further round.
    width, height = (cell * (np.full(2, cells.max()) if tilt else cells)).tolist()
    left, top = ((width, height) - sides) / 2
    box = float(left), float(top), float(sides[0]), float(sides[1])
    view = View("", box, None, 0.98 * sizes[0] / size, sizes[1] / size, VOTES_A_POINT)
    angles = _TILT_STEP * np.arange(-(each_way := math.ceil(tilt / _TILT_STEP - 0.5)), each_way + 1)
    reach = max(round(tilt), ScanPolicy.max_angle)
    return Model(
        CellWindow(width, height, cell, colour, takes_grey=colour),
        Sum(()),
        policy=ScanPolicy(SCALE_FACTOR, overhang=0.35, max_angle=reach, grouping=GROUPING),
        views=tuple(replace(view, angle=angle) for angle in angles[abs(angles) <= 180].tolist()),
    )


def trained(model: Model, learner: Learner, rounds: tuple[Round, ...] = ROUNDS) -> Model:
    """The papers' strategies take the place of the rounds after the first."""
    settings, first, later = learner.job.settings, rounds[0], rounds[1:]
    cells, is_positive, *_ = _mined(model, learner, _windows)
    if not is_positive.any():
        raise Error(
            "every object is far smaller than the size to look for; "
            "lower min_size or, for objects under 5 pixels, enlarge the images"
        )
    if is_positive.all():
        raise Error("there are no negatives: no image has room for a window beside its objects")
    model = replace(model, rule=_longer(model, Sum(()), first, cells, is_positive, learner))
    if settings.strategy not in ("soft", "poses"):
        model = _with_layers(model, learner)
    elif len(model.views) == 1:
        for plan in later:
            cells, is_positive, *_ = _mined(model, learner, _windows)
            model = replace(
                model, rule=_longer(model, model.rule, plan, cells, is_positive, learner)
            )
    else:
        for plan in later:
            model = _with_longer_views(model, plan, learner)
    return _with_box_regression(model, learner)


def lenient(model: Model, slack: float) -> Model:
    """With every floor lower, by up to `slack`. A cascade of layers loses a layer for 2 of it."""

    def lowered(rule: Rule) -> Rule:
        if isinstance(rule, All) and slack >= 2:
            return All(rule.rules[:-1] or rule.rules)
        if not (isinstance(rule, Sum) and rule.floors):
            return rule
        drops = slack * np.linspace(0, 1, len(rule.floors)) ** 0.7
        floors = tuple((rule.floors - _LEAF_UNIT * np.rint(drops / _LEAF_UNIT)).tolist())
        return replace(rule, floors=floors, threshold=floors[-1])

    if not any(view.rule for view in model.views):
        return replace(model, rule=lowered(model.rule))
    return replace(
        model, views=tuple(replace(v, rule=v.rule and lowered(v.rule)) for v in model.views)
    )


def _longer(
    model: Model, rule: Rule | None, plan: Round, cells: Array, is_positive: Array, learner: Learner
) -> Sum:
    """The soft cascade after one more round."""
    so_far = rule if isinstance(rule, Sum) else Sum(())
    if min(is_positive.sum(), (~is_positive).sum()) < (_FEWEST_NEGATIVES if so_far.terms else 1):
        return so_far
    scores, table = _scores(model, Sum(so_far.terms), cells), CellTable(cells)
    middle = (scores[is_positive].mean() + scores[~is_positive].mean()) / 2
    prior = math.log(is_positive.sum() / (~is_positive).sum())
    loss = Loss(is_positive[:, None], (prior + _CARRY * (scores - middle))[:, None])
    count, rate = learner.scaled(plan.trees, plan.rate)
    effort = plan.effort * learner.job.settings.effort
    growth = Growth(count, plan.depth, rate, _LEAF_UNIT, False, effort, regularisation=20)
    trees = learner.boost(table, loss, growth)

    floors = list(so_far.floors)
    for first in range(0, len(trees), _FLOOR_EVERY):
        some = trees[first : first + _FLOOR_EVERY]
        scores = scores + _LEAF_UNIT * totals(table, some)[:, 0]
        done = ((first + len(some)) / len(trees)) ** 0.7
        rejecting = np.quantile(scores[~is_positive], 1 - plan.passing**done, method="lower")
        keeping = np.quantile(scores[is_positive], _MOST_LOST * done, method="lower")
        floor = max(float(min(rejecting, keeping)), -1000)
        floors += [*[-math.inf] * (len(some) - 1), floor]
        scores[scores < floor] = -np.inf
    terms = _graphs(trees, model, lambda leaf: leaf[0] * _LEAF_UNIT)
    return Sum((*so_far.terms, *terms), floors[-1], floors=tuple(floors))


def _with_longer_views(model: Model, plan: Round, learner: Learner) -> Model:
    cells, is_positive, numbers, _ = _mined(model, learner, _windows, len(model.views))
    views = []
    for number, view in enumerate(model.views):
        own = numbers == number
        rule = _longer(model, view.rule, plan, cells[own], is_positive[own], learner)
        views.append(replace(view, rule=rule))
    return replace(model, views=tuple(views))


def _with_layers(model: Model, learner: Learner) -> Model:
    settings, window, (view,) = learner.job.settings, _window(model), model.views
    layers = replace(settings, depth=min(settings.depth, 3), learning_rate=0.5)
    layers = replace(layers, max_learners=learner.scaled(ROUNDS[1].trees, 1)[0])
    passing = ROUNDS[0].passing
    goal = settings.min_false_rate or math.prod(plan.passing for plan in ROUNDS)

    def search(cells: Array, is_positive: Array) -> CellSearch:
        return CellSearch(CellTable(cells), is_positive, settings.effort, learner.rng)

    for _ in range(_MOST_LAYERS):
        cells, is_positive, *_ = _mined(model, learner, _windows)
        so_far = view.rule or Sum(())
        yes, no = cells[is_positive & (_scores(model, so_far, cells) >= 0)], cells[~is_positive]
        if passing <= goal or min(len(yes), len(no)) < _FEWEST_NEGATIVES:
            break
        context = LayerContext(window, layers, learner.rng, search)
        survivors = (Survivors(each, np.zeros(len(each))) for each in (yes, no))
        view = replace(view, rule=GROWERS[settings.strategy](context, so_far, *survivors))
        model = replace(model, views=(view,))
        passing *= float(np.mean(_scores(model, view.rule or so_far, no) >= 0))
    rule = view.rule and without_trailing_stages(view.rule, settings.drop_trailing)
    return replace(model, views=(replace(view, rule=rule),))


def _with_box_regression(model: Model, learner: Learner) -> Model:
    cells, _, _, moves = _mined(model, learner, _loose_windows)
    if not len(cells):
        return model
    size = _OBJECT_CELLS * _window(model).cell
    count, rate = learner.scaled(96, 0.25)
    growth = Growth(count, DEEPEST, rate, 1 / (BOX_UNIT * size), False, 2, regularisation=20)
    trees = learner.boost(CellTable(cells), Loss(moves / size, threshold=0.1), growth)
    regression = BoxRegression(_graphs(trees, model, tuple))
    return replace(model, views=tuple(replace(v, refiners=(regression,)) for v in model.views))


def _graphs(trees: Trees, model: Model, leaf: Any) -> tuple[Graph[Any], ...]:
    each = zip(trees.taps, trees.thresholds, trees.leaves.tolist(), strict=True)
    return tuple(
        Graph(as_nodes(Tests(taps, thresholds), model.input.shape), tuple(map(leaf, leaves)))
        for taps, thresholds, leaves in each
    )


def _scores(model: Model, rule: Rule, cells: Array) -> Array:
    return interpret(Model(model.input, rule)).decision_function(cells)


def _window(model: Model) -> CellWindow:
    assert isinstance(model.input, CellWindow)
    return model.input


@dataclass(frozen=True)
class _Cutter:
    """Its samples are cells, whether each is a positive, its view, and how its box should move."""

    detector: Detector
    window: CellWindow
    views: tuple[View, ...]
    class_weights: Array
    is_untrained: bool
    each: int

    def positives(self, view: Scene, scan: Any, count: int, spread: float, rng: Rng) -> Columns:
        """Windows as far from their objects as the scan's nearest may be, times `spread`."""
        first, window = self.views[0], np.array([self.window.width, self.window.height])
        sides = np.array(first.box[2:])
        scales = np.sqrt(view.objects.sides.prod(1) / sides.prod())
        weights = self.class_weights[view.objects.class_ids] * (
            scales > _UNDERSIZED * first.min_scale
        )
        chosen = draw_by_weight(weights, count, rng) if weights.any() else np.empty(0, int)
        objects, errors = view.objects[chosen], spread * rng.uniform(-0.55, 0.55, (len(chosen), 4))
        scales = np.maximum(scales[chosen] * SCALE_FACTOR ** errors[:, 2], first.min_scale)[:, None]
        centres = objects.centres + errors[:, :2] * self.window.cell * scales
        cells = scan.cells_at(np.hstack([centres - window / 2 * scales, window * scales]))
        own = objects.sides if len(self.views) > 1 else objects.boxes[:, 2:]
        offsets, growth = (objects.centres - centres) / scales, (own / scales - sides) / 2
        tilts = -np.degrees(objects.angles) + 0.4 * _TILT_STEP * errors[:, 3]
        nearest = abs(tilts[:, None] - [each.angle for each in self.views]).argmin(1)
        return (
            cells,
            np.ones(len(cells), bool),
            nearest,
            np.hstack([offsets - growth, offsets + growth]),
        )

    def negatives(self, view: Scene, scan: Any, count: int, rng: Rng) -> Columns:
        hits = scan.sample(3 * count, rng) if self.is_untrained else scan.hits
        hits = hits[rng.permutation(len(hits))[: 4 * count * view.complete]]
        hits = hits[clear_of(boxes_of(hits), view.objects.boxes, view.ignored, _NEAR)][:count]
        return scan.patches(hits), np.zeros(len(hits), bool), hits["view"], np.zeros((len(hits), 4))


def _windows(cutter: _Cutter, view: Scene, rng: Rng) -> Columns:
    scan, positives = scan_of(cutter.detector, view), 3 * cutter.each // 8
    yes = cutter.positives(view, scan, min(positives, 16 * len(view.objects)), 1, rng)
    no = cutter.negatives(view, scan, cutter.each - positives, rng)
    return tuple(map(np.concatenate, zip(yes, no, strict=True)))


def _loose_windows(cutter: _Cutter, view: Scene, rng: Rng) -> Columns:
    count = min(cutter.each, 24 * len(view.objects))
    return cutter.positives(view, scan_of(cutter.detector, view), count, 1.7, rng)


def _mined(model: Model, learner: Learner, cut: Any, times: int = 1) -> Columns:
    weights, is_untrained = learner.miner.augmenter.class_weights, model.rule == Sum(())
    views = tuple(replace(view, rule=None) for view in model.views)
    cutter = partial(_Cutter, interpret(model), _window(model), views, weights, is_untrained)
    return learner.mine(lambda each: partial(cut, cutter(each)), times * _VIEWS, _EACH)
