"""The loop of a channel detector: mine negatives, boost every view, try it on held-out images.

A short gate, shared by all views, rejects most windows. A soft cascade is boosted afresh behind it
in each round, longer and on all the negatives so far. The other strategies add a layer instead.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from stumpc.data.samples import Sample
from stumpc.model import CellWindow, Model, ScanPolicy, Sum
from stumpc.trainers import checkpoint
from stumpc.trainers.channels.advice import summary
from stumpc.trainers.channels.layout import Layout
from stumpc.trainers.channels.learning import Learner
from stumpc.trainers.channels.materials import Materials
from stumpc.trainers.channels.mistakes import Mistakes
from stumpc.trainers.channels.pruning import raised, safe_rises
from stumpc.trainers.channels.validation import VOTES, Trial, suppression_for
from stumpc.trainers.checkpoint import Layer
from stumpc.trainers.job import Job, count_learners
from stumpc.trainers.weak.kernels import Array

_LENGTHS = 1 / 8, 3 / 8, 1  # of a soft cascade in each round, as shares of `max_learners`
_BOX_TREES = 128
_SCALE_FACTOR = 1.12
_POOLED = 0.1  # of its neighbours' votes, for a box
_LEAST_GAIN = 0.003  # in average precision
_PATIENCE = 5  # layers without a gain, for the strategies that add layers
_FEWEST_NEGATIVES = 20
_COLOUR_PAYS = 0.95  # the most that it may leave of a grey model's errors


@dataclass
class Rounds:
    """`model` and the `stocks` of each view's negatives are all its state between rounds."""

    job: Job
    materials: Materials
    model: Model
    stocks: list[Array]
    layers: list[Layer] = field(default_factory=list)
    _trial: Trial | None = None  # of `model`, unless that was restored

    @classmethod
    def start(
        cls, job: Job, objects: Sequence[Sample], backgrounds: Sequence[Sample],
        layout: Layout | None = None,
    ) -> Self:  # fmt: skip
        materials = Materials.of(
            job, objects, backgrounds, layout or Layout.of(objects, job.window)
        )
        # A layered cascade scores a window only by its last layer, so its neighbours count too.
        pooled = _POOLED if job.settings.strategy == "soft" else 1.0
        layout, suppression = materials.layout, suppression_for([*materials.scenes], pooled)
        policy = ScanPolicy(_SCALE_FACTOR, VOTES, suppression=suppression)
        model = Model(layout.window, Sum(()), name=job.name, policy=policy, views=layout.views)
        none = np.empty((0, *layout.window.shape), np.uint8)
        return cls(job, materials, model, [none] * len(layout.views))

    def add_layer(self) -> str:
        if reason := self._finished():
            return reason
        start, number = time.monotonic(), len(self.layers) + 1
        learner, scenes = Learner(self.job, self.materials, number), self.materials.scenes
        model = self.model if self.layers else learner.with_gate(self.model)
        mined = learner.mine(model, scenes.training)
        if max(map(len, mined.cells)) < _FEWEST_NEGATIVES:
            if self.layers and not self._is_soft:
                return "it makes almost no false boxes in the training images"
            mined = mined if self.layers else learner.mine(self.model, scenes.training)
        stocks = learner.restocked(model, self.stocks, mined.cells)
        model = learner.boosted(model, stocks, self._length(number))
        if not self.layers:
            model = learner.with_refiners(
                self._grey_if_as_good(learner, model, stocks), _BOX_TREES // 2
            )
        trial = self._tried(model)
        if self.layers and self._is_soft:
            trial, stocks = self._where_it_gains(trial, stocks)
        trial = trial.calibrated()
        if self.layers and learner.was_hurried and trial.average_precision < self._history[-1]:
            return self.job.OUT_OF_TIME
        self.model, self._trial = trial.model, trial
        self.stocks = [stock[:, : self.model.input.shape[0]] for stock in stocks]
        seconds = time.monotonic() - start
        self.layers.append(Layer(
            number, count_learners(self.model), sum(len(c.close) for c in self.materials.copies),
            sum(map(len, stocks)), *learner.rates(self.model, self.stocks),
            mined.hits / max(mined.windows, 1), seconds, *trial.precision_and_recall,
            trial.average_precision, self._time_left(seconds),
        ))  # fmt: skip
        return ""

    def so_far(self, reason: str) -> Model:
        notes = self.job.notes(len(self.layers), reason)
        return self.materials.finished(replace(self.model, notes=notes), self.job.settings)

    def finish(self, reason: str) -> Model:
        trial, rises = self._trial or self._tried(self.model), dict[str, float]()
        if self._has_time and self._is_soft and self.materials.scenes.held_out:
            rises, trial = safe_rises(trial, self.job.workers)
        trial = trial.with_best_suppression().calibrated()
        unraised, self.model, mistakes = self.model, trial.model, Mistakes.of(trial)
        notes = summary(trial, mistakes, self.materials)
        if self.job.sheet and mistakes.save(self.job.sheet):
            notes["mistakes"] = self.job.sheet.name
        if self._has_time:
            self._learn_from_all(unraised, rises)
        model = self.so_far(reason)
        return replace(model, notes=model.notes | notes)

    def save(self, path: Path) -> None:
        stock, queue = np.concatenate(self.stocks), list(map(len, self.stocks))
        checkpoint.save(path, self._recipe, checkpoint.State(self.model, self.layers, stock, queue))

    def restore(self, path: Path) -> None:
        with checkpoint.restoring(path, self._recipe) as (model, layers, stock, counts, _):
            window = model.input
            same = isinstance(window, CellWindow) and (
                replace(window, colour=self.materials.layout.window.colour),
                [(view.label, view.box) for view in model.views],
            ) == (self.model.input, [(view.label, view.box) for view in self.model.views])
            same &= all(view.rule for view in model.views)
            checkpoint.require_fit(same and bool(layers), "its model does")
            fits = stock.dtype == np.uint8 and stock.shape == (sum(counts), *window.shape)
            fits &= len(counts) == len(model.views) and stock.max(initial=0) < 128
            checkpoint.require_fit(fits and min(counts) >= 0, "its negatives do")
            self.model, self.layers = model, layers
            self.stocks = np.split(stock, np.cumsum(counts)[:-1])

    @property
    def _recipe(self) -> dict[str, Any]:
        data = {"images": self.materials.scenes.digest, "window": str(self.job.window)}
        return data | self.job.recipe

    @property
    def _is_soft(self) -> bool:
        return self.job.settings.strategy == "soft"

    @property
    def _has_time(self) -> bool:
        return self.job.seconds_left() > 1.5 * self.layers[-1].seconds

    @property
    def _history(self) -> list[float]:
        return [layer.average_precision or 0.0 for layer in self.layers]

    def _length(self, number: int) -> int:
        return math.ceil(self.job.settings.max_learners * _LENGTHS[min(number, len(_LENGTHS)) - 1])

    def _finished(self) -> str:
        history, goal = self._history, self.job.settings.min_false_rate
        if self._is_soft and len(history) >= len(_LENGTHS):
            return "it has had all its rounds"
        if goal and self.layers and self.layers[-1].false_rate <= goal:
            return f"the false rate is down to {goal:g} a window"
        if (
            len(history) > _PATIENCE
            and max(history[-_PATIENCE:]) < max(history[:-_PATIENCE]) + _LEAST_GAIN
        ):
            return "it no longer gains on the held-out images"
        return self.job.reason_to_stop(self.layers)

    def _grey_if_as_good(self, learner: Learner, model: Model, stocks: list[Array]) -> Model:
        """Colour stays only if it does better, since grey is quicker and takes any image."""
        grey, held_out = (
            self.materials.layout.in_colour(False).window,
            self.materials.scenes.held_out,
        )
        if model.input == grey or self.job.settings.colour or not (held_out and self._is_soft):
            return model
        gated = learner.with_gate(replace(self.model, input=grey))
        rival = learner.boosted(gated, stocks, self._length(1))
        negatives = learner.mine(replace(model, views=self.model.views), held_out, 0.5).cells
        with_it, without = learner.held_out_errors([model, rival], negatives)
        return model if with_it < _COLOUR_PAYS * without else rival

    def _where_it_gains(self, trial: Trial, stocks: list[Array]) -> tuple[Trial, list[Array]]:
        """A crowded class that this round made worse keeps its shorter, quicker sum."""
        before = (self._trial or self._tried(self.model)).curves
        idle = [
            name for name in trial.crowded
            if trial.curves[name].average_precision < before[name].average_precision - _LEAST_GAIN
        ]  # fmt: skip
        if not idle:
            return trial, stocks
        views = list(trial.model.views)
        for index, old in enumerate(self.model.views):
            if old.label in idle:
                views[index], stocks[index] = old, self.stocks[index]
        return self._tried(replace(trial.model, views=tuple(views))), stocks

    def _learn_from_all(self, miner: Model, rises: dict[str, float]) -> None:
        """A last round, with the held-out images too. The thresholds stay as they were found."""
        scenes, model = self.materials.scenes, self.model
        self.materials = self.materials.with_held_out()
        learner = Learner(self.job, self.materials, len(self.layers) + 1)
        if self._is_soft and scenes.held_out:
            share = len(scenes.held_out) / len(scenes.training)
            mined = learner.mine(miner, scenes.held_out, share)
            stocks = learner.restocked(model, self.stocks, mined.cells)
            model = raised(learner.boosted(model, stocks, None), rises)
        if not learner.was_hurried:
            self.model = learner.with_refiners(model, _BOX_TREES)

    def _tried(self, model: Model) -> Trial:
        self.job.report("trying it on the held-out images", len(self.layers), len(_LENGTHS) + 1)
        return Trial.of(model, self.materials.scenes.for_judging, self.job.workers)

    def _time_left(self, seconds: float) -> float:
        """An estimate: a round takes a little longer than the one before."""
        rounds = len(_LENGTHS) - len(self.layers) if self._is_soft else _PATIENCE
        return max(min(1.2 * rounds * seconds, self.job.seconds_left()), 0)
