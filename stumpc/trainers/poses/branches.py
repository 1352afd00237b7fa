"""The tree of views: a gate that every pose must pass, then a branch for each tilt and side.

It only proposes places for the inspection, so it is coarse. Each sum grows in steps, against the
negatives that it still accepts.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.model import CellWindow, Model, Rule, ScanPolicy, Sum, Suppression, Transform, View
from stumpc.runtime.scan import boxes_of
from stumpc.trainers.poses import sums
from stumpc.trainers.poses.samples import Photo, Rng, Samples, as_poses, cell_scan
from stumpc.trainers.poses.sheets import Sheet
from stumpc.trainers.weak.kernels import Array

_CELL, _SIZE = 4, 26.0  # pixels of the window: a cell, and the object's size
_SCALE_FACTOR = 1.2
TILT_STEP = 30.0  # degrees between views
_TURNED = 0.5  # the share of objects that the views of either side take
_GATE_STEPS = 8, 16, 40  # trees
_FLOOR_EVERY = 4
# Of single windows of the varied copies. An object has several windows, so far fewer are lost.
_GATE_LOSS, _VIEW_LOSS = 0.12, 0.13
_SUPPRESSION = Suppression(overlap=0.35, cover=0.6, merge=0.45, pooled=0.25)


class Copies(NamedTuple):
    """`sides` is -1 or 1 for an object that is turned to one side, and otherwise 0."""

    cells: Array
    tilts: Array
    sides: Array

    def where(self, chosen: Array) -> Self:
        return type(self)(*(part[chosen] for part in self))


class _Share(NamedTuple):
    """One view's positives, and the chance that all other views miss each."""

    cells: Array
    missed: Array | float = 1.0


@dataclass(frozen=True)
class Branches:
    training: Samples
    held_out: Samples
    label: str
    colour: bool

    def grown(self) -> Model:
        settings = self.training.settings
        rng = np.random.default_rng([settings.seed, 1])
        own = self._copies(self.training, settings.augment_to * 2 // 3)
        judges = self._copies(self.held_out, settings.augment_to // 15 + 1)
        model, loss = self._bare, _VIEW_LOSS
        if settings.sharing == "separate":
            loss += _GATE_LOSS
        else:
            model = self._with_gate(own, judges, rng)
            own, judges = (
                each.where(self._scores(model.rule, each.cells) > -np.inf) for each in (own, judges)
            )
        model, steps = replace(model, views=self._views), _doubling(settings.max_learners // 3, 16)
        for number, trees in enumerate(steps):
            by_score = settings.sharing == "mcboost" and number > 0
            parts = zip(
                model.views, self._shares(model, own, by_score, shared=True),
                self._mined(model, len(_GATE_STEPS) + number),
                self._shares(model, judges, by_score, shared=False), strict=True,
            )  # fmt: skip
            share = loss / len(steps)
            views = (
                replace(view, rule=self._longer(view.rule, yes, no, judged, trees, share, rng))
                for view, yes, no, judged in parts
            )
            model = replace(model, views=tuple(views))
        return model

    def _with_gate(self, own: Copies, judges: Copies, rng: Rng) -> Model:
        model, loss = self._bare, _GATE_LOSS / len(_GATE_STEPS)
        for number, trees in enumerate(_GATE_STEPS):
            cells = _Share(own.cells), self._mined(model, number)[0], _Share(judges.cells)
            model = replace(model, rule=self._longer(model.rule, *cells, trees, loss, rng))
        return model

    @cached_property
    def _window(self) -> CellWindow:
        """It is square, so that a quarter turn only permutes its cells."""
        side = _CELL * math.ceil(_SIZE * self.training.subjects.longer_side / _CELL)
        return CellWindow(side, side, _CELL, self.colour, takes_grey=self.colour)

    @cached_property
    def _bare(self) -> Model:
        across = float(np.median(self.training.subjects.sides.real))
        width, height = (round(32 * _SIZE * side) / 32 for side in (across, 1 / across))
        box = (self._window.width - width) / 2, (self._window.height - height) / 2, width, height
        # A level also finds objects a little smaller than its window.
        view = View(self.label, box, min_scale=self.training.smallest / _SIZE / 1.07)
        angle = max(round(self.training.settings.rotation), ScanPolicy.max_angle)
        policy = ScanPolicy(
            _SCALE_FACTOR, 1, overhang=0.3, suppression=_SUPPRESSION, max_angle=angle
        )
        return Model(self._window, Sum(()), policy=policy, views=(view,))

    @cached_property
    def _kinds(self) -> list[tuple[float, int | None]]:
        """Each view's tilt, and its side or None for any. Its mirror image finds the opposite."""
        settings = self.training.settings
        if settings.sharing == "flat":
            return [(0.0, None)]
        sides = (0, 1) if settings.mirror and self.training.subjects.sideways.any() else (None,)
        tilts = np.arange(TILT_STEP, settings.rotation + TILT_STEP / 2, TILT_STEP).tolist()
        tilts += [] if settings.mirror else [-tilt for tilt in tilts]
        return [*((0.0, side) for side in sides), *((tilt, None) for tilt in tilts)]

    @cached_property
    def _views(self) -> tuple[View, ...]:
        ways = (Transform(), Transform(mirrored=True))[: 1 + self.training.settings.mirror]
        return tuple(
            replace(self._bare.views[0], angle=tilt, transforms=ways if tilt or side else ways[:1])
            for tilt, side in self._kinds
        )

    def _copies(self, samples: Samples, count: int) -> Copies:
        """Two of each object, as far off as the scan's nearest window may be."""
        detector, subjects = interpret(self._bare), self.training.subjects
        extent = complex(self._window.width, self._window.height)
        far = np.quantile(abs(subjects.turns(subjects.landmarks)), 1 - _TURNED)

        def cut(sheet: Sheet, rng: Rng) -> Copies:
            own = np.arange(len(sheet.steps)).repeat(2)
            zooms, across, down = rng.uniform(-0.58, 0.58, (3, len(own)))
            scales = abs(sheet.steps[own]) / _SIZE * _SCALE_FACTOR**zooms
            corners = sheet.centres[own] + scales * (_CELL * (across + 1j * down) - extent / 2)
            cells = cell_scan(detector, sheet.pixels).cells_at(as_poses(corners, scales * extent))
            turns = subjects.turns(sheet.landmarks[own])
            return Copies(cells, sheet.tilts[own], np.sign(turns) * (abs(turns) > far))

        parts = samples.of_sheets(cut, count, (0.85 * _SIZE, 1.7 * _SIZE), (1,))
        return Copies(*map(np.concatenate, zip(*parts, strict=True)))

    def _shares(
        self, model: Model, copies: Copies, by_score: bool, shared: bool
    ) -> Iterator[_Share]:
        """By pose, or as in MCBoost: to the best view, or if `shared` to all that accept it."""
        if not by_score:
            for tilt, side in self._kinds:
                near = (abs(copies.tilts - tilt) <= 0.6 * TILT_STEP) | (len(self._kinds) == 1)
                yield _Share(copies.cells[near & ((copies.sides == side) | (side is None))])
            return
        scores = np.array([self._scores(view.rule, copies.cells) for view in model.plain_views])
        misses = ((1 - np.tanh(scores)) / 2).clip(1e-6)
        for index in np.cumsum([0, *(len(view.transforms) for view in model.views[:-1])]):
            mine = (scores[index] > -np.inf) & (shared | (scores.argmax(0) == index))
            yield _Share(copies.cells[mine], np.delete(misses, index, 0).prod(0)[mine])

    def _mined(self, model: Model, step: int) -> list[Array]:
        """For each view, random windows that it accepts. A mirrored view's are mirrored back."""
        detector, settings = interpret(model), self.training.settings
        share = 0.02 * (1 + step) ** 1.2
        is_bare = model.rule == Sum(()) and not model.views[0].rule

        def mine(photo: Photo, rng: Rng) -> list[Array]:
            scan, numbers = cell_scan(detector, photo.pixels), iter(range(len(model.plain_views)))
            quota = math.ceil(photo.share * settings.negatives / 4)
            accepted = scan.sample(2 * quota * len(model.views), rng) if is_bare else scan.hits

            def cells(most: int) -> Array:
                hits = accepted[accepted["view"] == next(numbers)]
                hits = hits[rng.permutation(len(hits))[:most]]
                return scan.patches(hits[photo.is_clear(boxes_of(hits))])

            return [
                np.concatenate([way.cells(cells(quota // len(ways) + 1)) for way in ways])
                for ways in (view.transforms for view in model.views)
            ]

        parts = self.training.of_photos(mine, share, (2, step))
        return list(map(np.concatenate, zip(*parts, strict=True)))

    def _longer(
        self, rule: Rule | None, own: _Share, negatives: Array, judges: _Share, trees: int,
        loss: float, rng: Rng,
    ) -> Sum:  # fmt: skip
        start, effort = rule if isinstance(rule, Sum) else Sum(()), self.training.settings.effort
        given = own.cells, negatives, judges.cells if len(judges.cells) else own.cells
        scores = [self._scores(start, cells) for cells in given]
        yes, no, judged = (cells[s > -np.inf] for cells, s in zip(given, scores, strict=True))
        if not (len(yes) and len(no) and len(judged)):
            return start
        *known, so_far = (each[each > -np.inf] for each in scores)
        region = self._window.shape[0], slice(0, self._window.rows), slice(0, self._window.columns)
        lesson = sums.Lesson(
            self._window, region, np.concatenate([yes, no]), len(yes), np.concatenate(known),
            own.missed,
        )  # fmt: skip
        # The first trees see most windows, so they are small and chosen with care.
        early, late = sums.Growth(3, 0.45, 8 * effort, 8000), sums.Growth(4, 0.22, effort, 5000)
        terms = lesson.trees(trees, early if trees <= max(_GATE_STEPS) else late, rng)
        losses = np.linspace(0, loss, math.ceil(trees / _FLOOR_EVERY) + 1)[1:]
        return lesson.with_floors(start, terms, [judged], so_far, losses)

    def _scores(self, rule: Rule | None, cells: Array) -> Array:
        """The sum's totals, and minus infinity where it rejects."""
        if not (isinstance(rule, Sum) and rule.terms and len(cells)):
            return np.zeros(len(cells))
        margins = interpret(Model(self._window, rule)).decision_function(cells, threads=1)
        return np.where(margins >= 0, margins + rule.threshold, -np.inf)


def _doubling(total: int, first: int) -> list[int]:
    """Each step is twice as long as the one before, and the last takes what is left."""
    steps = []
    while total >= 3 * first:
        steps.append(first)
        total, first = total - first, 2 * first
    return [*steps, max(total, _FLOOR_EVERY)]
