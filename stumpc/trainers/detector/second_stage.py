"""The second stage. Each step learns from what it will meet: the proposals of a lenient first
stage, where the steps before it have moved them.

Its classifier has a logistic output for each class. The target rises with a crop's overlap with its
object, so that a tight box outscores a loose one.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.data.overlap import intersections
from stumpc.errors import Error
from stumpc.model import CellWindow, Model, SecondStage, Step
from stumpc.model.octaves import ONE
from stumpc.model.refiners import BOX_UNIT
from stumpc.model.second_stage import SCALE_UNIT
from stumpc.runtime.cell_scan import CellScan
from stumpc.runtime.detector import Detector
from stumpc.trainers.augment.scenes import Scene, draw_by_weight
from stumpc.trainers.boosting.cell_search import CellTable
from stumpc.trainers.boosting.gradient import Growth, Loss
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.detector.first_stage import VOTES_A_POINT, lenient
from stumpc.trainers.detector.learner import Learner
from stumpc.trainers.detector.mining import Columns, Rng, scan_of, views_of
from stumpc.trainers.detector.poses import Stretched, Turned

_CELL = 4
_LONGEST = 3.0  # a crop's object's long side over its short one
# The first stage has seen these images, so only with lower floors does it err as on new ones.
_SLACKS = 3.0, 2.0, 1.0, 0.0
_MOST_HITS = 1500  # in a view; where there would be more, the slack is less
_SCORE_UNIT = 1 / 256
_RATE, _QUICKER = 0.09, 1.7
# A rare class has little curvature, so Newton's steps overshoot unless its leaves are limited.
_REACH = 40.0  # in log-odds, of all the trees together
_SMALLEST_LIMIT = 24
_MANY_CLASSES = 8  # with more, the trees are a level shallower, which halves their size
_MOVING_STEPS = 3  # the later ones move a box too little to be worth running while mining
_SHAPE_TREES = 400
_EACH = 72  # samples from a view
_CORRECTABLE = 0.3  # the least overlap from which a box learns to move
_HUBER = 0.06  # of a box's size
_NEAR_MISS = 0.2  # the deviation of the crops that lie beside their objects, in their size
_IN_IGNORED = 0.3  # the most of a negative that may lie in an ignored box
_PURPOSES = np.array([1, 1, 0.5, 0.5])  # an edge moves by half of what a side grows


class Plan(NamedTuple):
    """The numbers of views and trees are those of the default settings."""

    size: float  # of the object in the crop, in pixels
    context: float  # pixels on each side of it
    views: int
    classifier_trees: int
    regression_trees: int
    jitter: float  # the deviation of the crops that are put on objects, in their size
    overlaps: tuple[float, float]  # between which the target rises from 0 to 1
    carry: float = 1.0
    effort: float = 1.0
    correctable: float = _CORRECTABLE


# The early steps bring the boxes near. The late ones see them in unlike ways, and their scores add
# up, which generalises better than one long sum does.
EARLY_PLANS = (
    Plan(24, 8, 1000, 400, 400, jitter=0.11, overlaps=(0.2, 0.7), carry=0.7 / VOTES_A_POINT),
    Plan(32, 6, 1200, 500, 400, jitter=0.07, overlaps=(0.3, 0.75)),
)
LATE_PLANS = (
    Plan(30, 7, 1900, 1200, 256, jitter=0.055, overlaps=(0.35, 0.8), effort=1.5),
    Plan(38, 3, 1900, 1200, 192, jitter=0.05, overlaps=(0.35, 0.8), effort=1.5),
)
PLANS = (*EARLY_PLANS, *LATE_PLANS)
# These learn from the held-out images too. The very last sets the box, from crops that are close.
LAST_PLANS = (
    Plan(48, 4, 1900, 1200, 192, jitter=0.05, overlaps=(0.35, 0.8), effort=1.5),
    Plan(40, 8, 1900, 1200, 900, jitter=0.05, overlaps=(0.35, 0.8), effort=1.5, correctable=0.5),
)


def with_step(
    model: Model, plan: Plan, aspect: float, classes: tuple[str, ...], turned: bool
) -> Model:
    """The model with one more step, which has no trees yet."""
    scanned = model.input
    assert isinstance(scanned, CellWindow)
    across = np.clip(aspect, 1 / _LONGEST, _LONGEST) ** 0.5
    sides = np.rint(plan.size * np.array([across, 1 / across]))
    width, height = (_CELL * np.rint((sides + 2 * plan.context) / _CELL).astype(int)).tolist()
    size = (plan.size, plan.size) if turned else (float(sides[0]), float(sides[1]))
    window = replace(scanned, width=width, height=height, cell=_CELL)
    step = Step(window, size, biases=(0.0,) * len(classes), carry=plan.carry)
    before = model.second_stages[0].steps if model.second_stages else ()
    stage = SecondStage(
        (*before, step), (width / 2, height / 2, *sides.tolist()), classes, not turned
    )
    views = tuple(replace(view, second_stage=0) for view in model.views)
    return replace(model, views=views, second_stages=(stage,))


def with_last_step(model: Model, **changes: object) -> Model:
    (stage,) = model.second_stages
    steps = *stage.steps[:-1], replace(stage.steps[-1], **changes)  # type: ignore[arg-type]
    return replace(model, second_stages=(replace(stage, steps=steps),))


def repeated(model: Model, count: int) -> Model:
    """With so many of its last steps once more."""
    (stage,) = model.second_stages
    return replace(model, second_stages=(replace(stage, steps=stage.steps + stage.steps[-count:]),))


def trained(model: Model, plan: Plan, learner: Learner, with_shape: bool) -> tuple[Model, int, int]:
    """The model with trees in its last step, and the numbers of positives and negatives."""
    (stage,) = model.second_stages
    step = stage.steps[-1]
    cells, overlaps, class_ids, moves, shapes = _mined(model, plan, learner)
    if not (is_near := overlaps > plan.correctable).any():
        raise Error("no crop shows an object of a size that the scan looks for; lower min_size")

    targets = np.zeros((len(cells), len(stage.classes)), np.float32)
    targets[np.arange(len(cells)), class_ids] = np.interp(overlaps, plan.overlaps, (0, 1))
    shares = targets.mean(0).clip(1e-4, 1 - 1e-4)
    priors = np.rint(np.log(shares / (1 - shares)) / _SCORE_UNIT) * _SCORE_UNIT
    growth = _classifier_growth(learner, plan, len(stage.classes))
    classifier = learner.boost(CellTable(cells), Loss(targets, priors), growth)

    table, pixel = CellTable(cells[is_near]), 1 / (BOX_UNIT * np.array(step.size))
    del cells
    units = _PURPOSES * np.append(pixel, [1 / SCALE_UNIT] * 2)
    loss, biases = Loss(_PURPOSES * moves[is_near], threshold=_HUBER), tuple(priors.tolist())
    # After the very last step, the shape's trees alone place an upright box.
    is_idle = with_shape and stage.stretched and plan == LAST_PLANS[-1]
    growth = _growth(learner, plan.regression_trees, units)
    regression = None if is_idle else learner.boost(table, loss, growth)
    model = with_last_step(model, classifier=classifier, biases=biases, regression=regression)
    if with_shape:
        model = _with_shape(model, table, shapes[is_near], overlaps[is_near], learner)
    positives = int(np.sum(overlaps >= 0.5))
    return model, positives, len(overlaps) - positives


def _with_shape(
    model: Model, table: CellTable, shapes: Array, overlaps: Array, learner: Learner
) -> Model:
    """The box and the landmarks, from the crops that are on their objects."""
    (stage,) = model.second_stages
    step, known = stage.steps[-1], overlaps >= np.quantile(overlaps, 0.25)
    middles = np.tile([step.window.width / 2, step.window.height / 2], (shapes.shape[1], 1))
    middles[1] = 0  # the box's sides
    pixels = (shapes[known] * step.size + middles).reshape(known.sum(), -1)
    usual = np.ma.masked_invalid(pixels).mean(0).filled(middles.ravel())  # NaN is unmarked
    mean = np.rint(BOX_UNIT * usual) / BOX_UNIT
    size = np.sqrt(np.prod(step.size))
    loss = Loss((pixels - mean) / size, threshold=_HUBER)
    table, unit = CellTable(table.cells[known]), 1 / (BOX_UNIT * size)
    trees = learner.boost(table, loss, _growth(learner, _SHAPE_TREES, unit))
    stage = replace(stage, shape=tuple(mean.tolist()), shape_regression=trees)
    return replace(model, second_stages=(stage,))


def _growth(learner: Learner, trees: int, unit: Array | float) -> Growth:
    settings = learner.job.settings
    count, rate = learner.scaled(trees, _RATE)
    return Growth(count, settings.depth, rate, unit, effort=settings.effort)


def _classifier_growth(learner: Learner, plan: Plan, classes: int) -> Growth:
    """Among many classes each tree serves only a few, so together they can take longer steps."""
    growth = _growth(learner, plan.classifier_trees, _SCORE_UNIT)
    growth = replace(
        growth,
        effort=plan.effort * growth.effort,
        largest_leaf=int(np.clip(_REACH / _SCORE_UNIT / growth.trees, _SMALLEST_LIMIT, 127)),
    )
    if classes <= _MANY_CLASSES:
        return growth
    return replace(growth, depth=max(growth.depth - 1, 1), rate=_QUICKER * growth.rate)


@dataclass(frozen=True)
class _Cutter:
    """Its samples are cells and, of the nearest object, the overlap, class, move and shape."""

    detector: Detector
    crops: Stretched
    first_size: tuple[float, float]
    last_size: tuple[float, float]
    class_weights: Array
    jitter: float
    on_objects: float  # the share of the samples that are put on or beside objects
    overturned: bool
    each: int

    def __call__(self, view: Scene, rng: Rng) -> Columns:
        scan, targets = scan_of(self.detector, view), self.crops.of(view.objects)
        count = round(self.each * self.on_objects / 2) if len(targets) else 0
        beside, on = targets[self._some(view, count, rng)], targets[self._some(view, count, rng)]
        beside = self.crops.jittered(beside, rng.normal(0, _NEAR_MISS, beside.shape))
        if self.overturned and isinstance(self.crops, Turned):
            beside[::3] = self.crops.overturned(beside[::3], rng)
        errors = rng.normal(0, self.jitter, on.shape) * rng.uniform(0.3, 1.7, (len(on), 1))
        moved = self._moved(scan, beside, self.each - 2 * count, rng)
        poses = np.concatenate([moved, self.crops.jittered(on, errors)])

        overlaps = self.crops.overlaps(poses, targets)
        best = overlaps.max(1, initial=0)
        kept = (best >= 0.5) | self._is_clear(view, poses, best)
        poses, best = poses[kept], best[kept]
        found = np.zeros(len(poses), scan.finding_type)
        found["pose"] = ONE * poses / (1, 1, *self.last_size)
        cells = scan.crops(found)
        if not len(targets):
            shapes = np.zeros((len(poses), 2 + view.objects.landmarks.shape[1], 2))
            return cells, best, np.zeros(len(poses), int), np.zeros((len(poses), 4)), shapes
        nearest = overlaps[kept].argmax(1)
        objects = view.objects[nearest]
        points = np.concatenate([objects.centres[:, None], objects.landmarks], 1)
        points = self.crops.seen_from(poses, points)
        moves = np.hstack([points[:, 0], self.crops.growth(poses, targets[nearest])])
        shapes = np.insert(points, 1, self.crops.sides(poses, objects), 1)
        return cells, best, objects.class_ids, moves, shapes

    def _some(self, view: Scene, count: int, rng: Rng) -> Array:
        weights = self.class_weights[view.objects.class_ids]
        return draw_by_weight(weights, count, rng) if count else np.empty(0, int)

    def _moved(self, scan: CellScan, others: Array, count: int, rng: Rng) -> Array:
        """Some proposals, the surest most often, and other poses, after the earlier steps."""
        proposals = scan.proposals()
        order = np.argsort(rng.random(len(proposals)) * (np.arange(len(proposals)) + count / 2))
        found = np.zeros(min(count, len(proposals)) + len(others), proposals.dtype)
        found["neighbors"] = 1
        found["pose"][len(others) :] = proposals["pose"][order[:count]]
        found["pose"][: len(others)] = ONE * others / (1, 1, *self.first_size)
        return np.asarray(scan.refined(found)["pose"] / ONE * (1, 1, *self.last_size))

    def _is_clear(self, view: Scene, poses: Array, best: Array) -> Array:
        """Whether it is known that a crop shows no other object."""
        boxes = self.crops.boxes(poses)
        ignored = intersections(boxes, view.ignored).max(1, initial=0) / boxes[:, 2:].prod(1)
        return np.asarray((ignored < _IN_IGNORED) & (view.complete | (best > _CORRECTABLE)))


def _mined(model: Model, plan: Plan, learner: Learner) -> Columns:
    (stage,) = model.second_stages
    *earlier, last = (replace(step, classifier=None) for step in stage.steps)
    steps = *earlier[:_MOVING_STEPS], replace(last, regression=None)
    mover = replace(model, second_stages=(replace(stage, steps=steps, shape_regression=None),))
    settings, first = learner.job.settings, stage.steps[0]
    cutter = partial(
        _Cutter,
        _proposer(mover, learner),
        Stretched() if stage.stretched else Turned(),
        first.size,
        last.size,
        learner.miner.augmenter.class_weights,
        plan.jitter,
        np.clip(settings.augment_to / (settings.augment_to + settings.negatives), 0.1, 0.8),
        settings.overturned or bool(learner.miner.part.objects.landmarks.size),
    )
    return learner.mine(cutter, plan.views, _EACH)


def _proposer(model: Model, learner: Learner) -> Detector:
    miner = learner.miner
    views = [
        view for draw in miner.draws(8, learner.rng) for view in views_of(miner.augmenter, draw)
    ]
    for slack in _SLACKS:
        detector = interpret(lenient(model, slack))
        if np.mean([len(scan_of(detector, view).hits) for view in views]) < _MOST_HITS:
            break
    return detector
