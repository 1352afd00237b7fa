"""The inspection: each look verifies a proposal, and aligns it better for the next."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.errors import Error
from stumpc.model import CellWindow, Inspection, Look, Model, Rule, Sum, Transform
from stumpc.model.inspection import TURN_UNIT
from stumpc.model.refiners import BOX_UNIT
from stumpc.runtime.cell_scan import CellScan
from stumpc.trainers.channels.forest import regression
from stumpc.trainers.channels.trees import CellTable, CellTrees, Region
from stumpc.trainers.poses import sums
from stumpc.trainers.poses.branches import TILT_STEP
from stumpc.trainers.poses.samples import Photo, Rng, Samples, as_poses, cell_scan
from stumpc.trainers.poses.sheets import Sheet
from stumpc.trainers.weak.kernels import Array

_FLOOR_EVERY = 25
_FIRST_ERROR = 0.1  # of a proposal's centre, as a share of its size
_TURN_ERROR = 1.8  # of its angle and the log of its size, for each of those
_WRONG_VIEW = 0.07, 0.86, 0.07  # how often the view before, its own or the next proposes an object
_SLACK = 1.8  # how far the last floors sink while samples are gathered
_MOST_TO_ALIGN = 90_000
_CAUTION = 2.0


class Plan(NamedTuple):
    size: float  # of the object, in the window's pixels
    reach: float  # how far off a copy may be and still be a positive, as a share of its size
    trees: float  # as a share of `max_learners`
    loss: float  # the share of the varied copies that it may reject
    photos: float  # as a share of the search for negatives
    carry: float


PLANS = (
    Plan(42, 0.38, 0.2, 0.04, 0.2, 3.5),
    Plan(50, 0.24, 0.8, 0.07, 0.7, 0.1),
    Plan(54, 0.2, 1.0, 0.02, 1.0, 0.8),
    Plan(54, 0.2, 1.0, 0.02, 1.0, 1.0),
)


class Copies(NamedTuple):
    """Cells, and their objects' centres, steps, box sides and landmarks in the window's pixels."""

    cells: Array
    centres: Array
    steps: Array
    sides: Array
    landmarks: Array


def with_inspection(model: Model) -> Model:
    """It has no looks yet. Proposals may lie inside each other, since either may be the object."""
    scanned = model.input
    assert isinstance(scanned, CellWindow)
    sides = np.array(model.views[0].box[2:]) / math.sqrt(math.prod(model.views[0].box[2:]))
    side = scanned.cell * math.ceil(sides.max() * PLANS[-1].size / scanned.cell - 0.25)
    shape = side / 2, side / 2, *(PLANS[0].size * sides).round().tolist()
    grouping = replace(model.policy.suppression, overlap=0.45, cover=1.0)
    window = replace(scanned, width=side, height=side)
    inspection = Inspection(window, PLANS[0].size, shape, grouping=grouping)
    return replace(model, inspection=inspection)


@dataclass(frozen=True)
class NextLook:
    model: Model
    training: Samples
    held_out: Samples

    def learnt(self) -> tuple[Model, int, int]:
        """The model with it, and the numbers of positives and negatives that it learnt from."""
        settings, plan = self.training.settings, self._plan
        own = self._copies(self.training, settings.augment_to)
        judges = self._copies(self.held_out, settings.augment_to // 15 + 1)
        if not len(own.cells):
            raise Error("the objects are too unlike to align; are their boxes right?")
        cells = np.concatenate([own.cells, *self._mined(), *self._overturned()])
        own = own._replace(cells=cells[: len(own.cells)])
        verifier = self._verifier(
            cells, len(own.cells), (judges if len(judges.cells) else own).cells
        )
        look = Look(verifier, plan.carry, mirrored=settings.mirror)
        marked = np.flatnonzero(np.isfinite(own.landmarks).all(1))[:_MOST_TO_ALIGN]
        if not len(marked):
            raise Error("no object has all the landmarks; mark them all on some, or on none")
        inspection = self._with_regression(look, Copies(*(part[marked] for part in own)))
        counts = len(own.cells), len(cells) - len(own.cells)
        return replace(self.model, inspection=inspection), *counts

    @cached_property
    def _so_far(self) -> Inspection:
        assert self.model.inspection
        return self.model.inspection

    @property
    def _number(self) -> int:
        return len(self._so_far.looks)

    @property
    def _plan(self) -> Plan:
        return PLANS[self._number]

    @cached_property
    def _rng(self) -> Rng:
        return np.random.default_rng([self.training.settings.seed, 4, self._number])

    @cached_property
    def _region(self) -> Region:
        """The cells of the object, and a few pixels more."""
        window, sides = self._so_far.window, np.array(self.model.views[0].box[2:])
        spare = window.width - sides * self._plan.size / math.sqrt(sides.prod()) - 8
        left, top = np.rint(spare / 2 / window.cell).clip(0).astype(int).tolist()
        return window.shape[0], slice(top, window.rows - top), slice(left, window.columns - left)

    def _verifier(self, cells: Array, positives: int, judges: Array) -> Sum | None:
        if positives == len(cells):
            return None
        settings, plan = self.training.settings, self._plan
        lesson = sums.Lesson(self._so_far.window, self._region, cells, positives)
        rate = min(settings.learning_rate / math.sqrt(plan.trees), 0.5)
        growth = sums.Growth(settings.depth, rate, settings.effort, 5000, _CAUTION)
        terms = lesson.trees(math.ceil(plan.trees * settings.max_learners), growth, self._rng)
        ways = [judges, Transform(mirrored=True).cells(judges)][: 1 + settings.mirror]
        losses = np.linspace(0, 1, math.ceil(len(terms) / _FLOOR_EVERY) + 1)[1:] ** 0.5
        return lesson.with_floors(Sum(()), terms, ways, 0.0, plan.loss * losses)

    def _with_regression(self, look: Look, own: Copies) -> Inspection:
        """The last look gives the box and the landmarks, and each other the next one's pose."""
        so_far, settings = self._so_far, self.training.settings
        trees = CellTrees(CellTable(own.cells), self._region, self._rng, settings.effort, 4000)
        middle = complex(so_far.window.width, so_far.window.height) / 2
        length = math.ceil(settings.max_learners / 4)
        rate = min(max(8 / length, 0.1), 0.5)
        fit = partial(regression, trees, length=length, depth=4, rate=rate, cap=3.0)
        points = np.column_stack([own.centres + middle, own.sides, own.landmarks + middle])
        mean = np.rint(BOX_UNIT * points.view(float).mean(0))
        so_far = replace(so_far, shape=tuple((mean / BOX_UNIT).tolist()))
        if self._number + 1 == len(PLANS):
            outline = fit(BOX_UNIT * points.view(float) - mean)
            return replace(so_far, looks=(*so_far.looks, look), outline=outline)
        turns = own.steps / PLANS[self._number + 1].size - 1
        moves = as_poses(BOX_UNIT * own.centres, TURN_UNIT * turns)
        look = replace(look, alignment=fit(moves))
        return replace(so_far, looks=(*so_far.looks, look))

    def _copies(self, samples: Samples, count: int) -> Copies:
        """Three of each object, from as far off as a proposal may be, through the looks so far."""
        plan, detector = self._plan, interpret(_lenient(self.model, _SLACK))

        def cut(sheet: Sheet, rng: Rng) -> Copies:
            scan, own = cell_scan(detector, sheet.pixels), np.arange(len(sheet.steps)).repeat(3)
            spreads = _FIRST_ERROR * rng.uniform(0.4, 1.6, len(own))
            mistaken = rng.choice([-1, 0, 1], len(own), p=_WRONG_VIEW) * math.radians(TILT_STEP)
            steps = sheet.steps[own] * np.exp(1j * mistaken)
            poses = _jittered(sheet.centres[own], steps, spreads, rng)
            centres, steps, passed = self._inspected(scan, *poses, rng)
            shifts = (sheet.centres[own] - centres) / sheet.steps[own]
            turns = np.log(sheet.steps[own] / steps) / _TURN_ERROR
            near = passed & (np.hypot(abs(shifts), abs(turns)) < plan.reach)
            own, centres, steps = own[near], centres[near], steps[near] / plan.size
            middles, sizes = (sheet.centres[own] - centres) / steps, sheet.steps[own] / steps
            marks = middles[:, None] + sizes[:, None] * sheet.landmarks[own]
            cells = scan.cells_around(as_poses(centres, steps))
            return Copies(cells, middles, sizes, sheet.sides[own] * abs(sizes), marks)

        parts = samples.of_sheets(cut, count // 3 + 1, self._sizes, (5, self._number))
        return Copies(*map(np.concatenate, zip(*parts, strict=True)))

    def _overturned(self) -> list[Array]:
        """An object on its side or upside down has every right colour and texture, and is wrong."""
        settings, detector = self.training.settings, interpret(_lenient(self.model, 3 * _SLACK))

        def cut(sheet: Sheet, rng: Rng) -> Array:
            scan, own = cell_scan(detector, sheet.pixels), np.arange(len(sheet.steps)).repeat(4)
            turned = sheet.steps[own] * np.exp(1j * np.radians(rng.uniform(80, 280, len(own))))
            poses = _jittered(sheet.centres[own], 0.85 * turned, 1.4 * _FIRST_ERROR, rng)
            centres, steps, passed = self._inspected(scan, *poses, rng)
            wrong = passed & (abs(np.angle(steps / sheet.steps[own], True)) > 70)
            return scan.cells_around(as_poses(centres[wrong], steps[wrong] / self._plan.size))

        count = settings.negatives // 24 * settings.overturned
        return list(self.training.of_sheets(cut, count, self._sizes, (6, self._number)))

    def _mined(self) -> list[Array]:
        """The model has seen these photos, so only with lower floors does it err as on new ones."""
        detector, wanted = interpret(_lenient(self.model, _SLACK)), self.training.settings.negatives

        def mine(photo: Photo, rng: Rng) -> Array:
            scan = cell_scan(detector, photo.pixels)
            centres, steps = scan.poses(scan.proposals()).view(complex).T
            steps = steps * PLANS[0].size
            clear = np.flatnonzero(photo.is_clear(_squares(centres, steps)))
            clear = clear[: math.ceil(3 * wanted * photo.share)]
            centres, steps, kept = self._inspected(scan, centres[clear], steps[clear], rng)
            kept &= photo.is_clear(_squares(centres, steps))
            return scan.cells_around(as_poses(centres[kept], steps[kept] / self._plan.size))

        return list(self.training.of_photos(mine, self._plan.photos, (7, self._number)))

    def _inspected(
        self, scan: CellScan, centres: Array, steps: Array, rng: Rng
    ) -> tuple[Array, Array, Array]:
        """Where the looks so far take these poses, give or take a little, and which they pass."""
        poses, scores = scan.inspect(as_poses(centres, steps / PLANS[0].size))
        centres, steps = poses.view(complex).T
        moved = _jittered(centres, steps * self._plan.size, self._plan.reach / 15, rng)
        return *moved, np.isfinite(scores)

    @property
    def _sizes(self) -> tuple[float, float]:
        return 0.9 * min(self.training.smallest, PLANS[0].size), 1.35 * PLANS[-1].size


def _jittered(centres: Array, steps: Array, spread: Array | float, rng: Rng) -> tuple[Array, Array]:
    """With normal errors in place, size and angle."""
    shifts, turns = spread * (rng.standard_normal((2, len(steps), 2)) @ (1, 1j))
    return centres + steps * shifts, steps * np.exp(_TURN_ERROR * turns)


def _squares(centres: Array, steps: Array) -> Array:
    sides = abs(steps) * (1 + 1j)
    return as_poses(centres - sides / 2, sides)


def _lenient(model: Model, slack: float) -> Model:
    """With every floor lower, by more for later ones."""

    def lowered(rule: Rule | None, most: float) -> Sum | None:
        assert rule is None or isinstance(rule, Sum)
        if not (rule and rule.floors):
            return rule
        drops = np.rint(64 * most * np.linspace(0, 1, len(rule.floors) + 1)[1:] ** 0.5) / 64
        floors = tuple((rule.floors - drops).tolist())
        return replace(rule, floors=floors, threshold=floors[-1])

    assert model.inspection
    views = tuple(replace(view, rule=lowered(view.rule, slack)) for view in model.views)
    looks = tuple(
        replace(look, verifier=lowered(look.verifier, slack * (1 + look.mirrored)))
        for look in model.inspection.looks
    )
    inspection = replace(model.inspection, looks=looks)
    return replace(model, views=views, inspection=inspection)
