"""The layers of a run. The first makes the choices, the first stage and one step of the second.
Each other layer adds a step. At the end two more steps are learnt, from all the images."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from stumpc.data.samples import Sample
from stumpc.errors import require
from stumpc.model import CellWindow, Model
from stumpc.model.validate import validate
from stumpc.trainers import checkpoint
from stumpc.trainers.augment.scenes import Augmenter
from stumpc.trainers.checkpoint import Layer
from stumpc.trainers.detector import first_stage, pilot, second_stage
from stumpc.trainers.detector.calibration import calibrated
from stumpc.trainers.detector.learner import Learner, share_of_samples
from stumpc.trainers.detector.mining import Miner
from stumpc.trainers.detector.pilot import Choices
from stumpc.trainers.detector.report import Report
from stumpc.trainers.detector.second_stage import LAST_PLANS, PLANS, Plan
from stumpc.trainers.detector.sizes import largest_size, rescaled
from stumpc.trainers.detector.training_set import Part, TrainingSet
from stumpc.trainers.detector.tuning import runnable, tuned, tuned_as
from stumpc.trainers.detector.validation import Validation
from stumpc.trainers.job import Job, count_learners

_SHARES = (0.27, 0.07, 0.14, 0.15, 0.37)  # of the time, for each layer and for finishing
_USUAL_SECONDS = 90.0  # that one thread takes at the default settings
_USED = 0.9  # of the time that is left; the rest is a margin
_MOST_HASTE = 0.02  # the least share of the usual work
_OBJECTS_ACROSS = 18  # a view is as wide as so many of the smallest objects,
_SIDES = 192, 384  # within these limits
_GREY_SHARE = 0.08
_RECOGNISED = 0.25  # of the AP that an old model claimed, on the images that it is said to know
_HELD_OUT_TIMES = 2  # how much more often the held-out images are shown at the end


@dataclass
class DetectorTraining:
    """Samples are cut anew for each layer, so `model` and `choices` are all its state."""

    job: Job
    data: TrainingSet
    haste: float
    choices: Choices
    model: Model | None = None
    layers: list[Layer] = field(default_factory=list)
    _detector: Model | None = None  # `model`, ready to run and calibrated

    @classmethod
    def start(cls, job: Job, objects: Sequence[Sample], backgrounds: Sequence[Sample]) -> Self:
        data = TrainingSet.read(job, objects, backgrounds)
        threads = min(job.workers.threads, 2) ** 0.6  # more do not speed every part up
        haste = float(np.clip(0.6 * job.seconds_left() * threads / _USUAL_SECONDS, _MOST_HASTE, 1))
        return cls(job, data, haste, Choices(np.zeros(len(data.classes), bool), False))

    def add_layer(self) -> str:
        if len(self.layers) == len(PLANS):
            return "it has had all its rounds"
        if reason := self.job.reason_to_stop(self.layers, least_share=1 / 3):
            return reason
        start, number = time.monotonic(), len(self.layers)
        model = self.model or self._first_stage()
        learner = self._learner(self.data.training, number + 1)
        self.model, *counts = self._with_step(model, PLANS[number], learner)

        detector = runnable(self.model)
        self._detector, trial = calibrated(detector, self._validation.trial(detector))
        figures = trial.on_plain_images().figures
        precision, recall = figures.at(self._detector.policy.min_neighbors)
        seconds = time.monotonic() - start
        needed = seconds * sum(_SHARES[number + 1 :]) / _SHARES[number]
        left = min(self._paced(needed), self.job.seconds_left())
        rates = figures.at(0)[1], 1 - precision, 0.0
        facts = seconds, precision, recall, figures.map50, max(left, 0)
        row: list[Any] = [number + 1, count_learners(detector), *counts, *rates, *facts]
        self.layers.append(Layer(*row))
        return ""

    def _paced(self, needed: float) -> float:
        """Fits work of so many seconds to the time that is left, and says what it then needs."""
        change = np.clip(_USED * self.job.seconds_left() / max(needed, 1e-3), 0.5, 2)
        before, self.haste = self.haste, float(np.clip(change * self.haste, _MOST_HASTE, 1))
        return needed * self.haste / before

    def so_far(self, reason: str) -> Model:
        assert self._detector
        return self._shipped(self._detector, self.job.notes(len(self.layers), reason))

    def finish(self, reason: str) -> Model:
        assert self.model
        job, data, validation = self.job, self.data, self._validation
        job.report("choosing its thresholds", 1 - _SHARES[-1], 1)
        has_time = job.seconds_left() > 1.5 * self.layers[-1].seconds
        goes_on = len(self.layers) == len(PLANS) and has_time
        # The late steps stand in for those that are to follow them, so that the thresholds fit.
        model = second_stage.repeated(self.model, len(LAST_PLANS)) if goes_on else self.model
        end = time.monotonic() + job.seconds_left() / 3
        detector = runnable(model)
        detector = tuned(detector, validation, bool(job.smallest), lambda: time.monotonic() > end)
        detector, trial = calibrated(detector, validation.trial(detector))
        seen = self._validation_on(data.training).trial(detector).on_plain_images()
        notes = Report(detector, data, self.choices, trial.on_plain_images(), seen).notes(job.sheet)
        if goes_on:
            detector = tuned_as(detector, runnable(self._with_last_steps()))
        return self._shipped(detector, job.notes(len(self.layers), reason) | notes)

    def save(self, path: Path) -> None:
        assert self.model
        mirrored, quarter_turns, coarser_levels = self.choices
        choices = [*mirrored.astype(int).tolist(), int(quarter_turns), coarser_levels]
        state = checkpoint.State(self.model, self.layers, np.empty(0), choices)
        checkpoint.save(path, self._recipe, state)

    def restore(self, path: Path) -> None:
        if checkpoint.header_of(path)["version"] < checkpoint.TWO_STAGES:
            self._start_from(path)
            return
        with checkpoint.restoring(path, self._recipe) as (model, layers, _, choices, _):
            steps = sum(len(stage.steps) for stage in model.second_stages)
            fits = (
                model.classes == list(self.data.classes) and len(choices) == len(model.classes) + 2
            )
            fits &= 0 < len(layers) <= len(PLANS) and steps == len(layers)
            checkpoint.require_fit(
                fits and len(model.second_stages) == 1 and 0 <= choices[-1] < 64, "its model does"
            )
            self.choices = Choices(np.array(choices[:-2], bool), bool(choices[-2]), choices[-1])
            self.model, self.layers = model, layers

    def _start_from(self, path: Path) -> None:
        """The model of an earlier release's run becomes the first stage."""
        settings = self.job.settings
        recipe = {"strategy": settings.strategy, "seed": settings.seed}
        with checkpoint.restoring(path, recipe) as (model, layers, *_):
            checkpoint.require_fit(
                isinstance(model.input, CellWindow) and model.views, "its model does"
            )
            assert isinstance(model.input, CellWindow)
            model = replace(model, input=replace(model.input, takes_grey=model.input.colour))
            require(
                self._has_learnt(model, layers),
                "cannot resume: the unfinished run had other images",
            )
        views = []
        for view in model.views:
            scale = max(0.8 * self.data.smallest / math.sqrt(math.prod(view.box[2:])), 0.25)
            own = replace(view, min_scale=scale, max_scale=math.inf, second_stage=None)
            views.append(replace(own, label="", weight=first_stage.VOTES_A_POINT))
        policy = replace(model.policy, grouping=first_stage.GROUPING, proposal_votes=0)
        self.choices = self._pilot()
        self.model = Model(model.input, model.rule, policy=policy, views=tuple(views))

    def _has_learnt(self, model: Model, layers: Sequence[Layer]) -> bool:
        """That release's digest was of images as it reduced them, so its model has to tell."""
        trial = self._validation_on(self.data.training).trial(rescaled(model, 1 / self.data.shrink))
        claimed = min((layer.average_precision or 0 for layer in layers), default=0)
        finds_them = trial.on_plain_images().figures.map50 >= _RECOGNISED * claimed
        return finds_them and set(model.classes) == set(self.data.classes)

    def _first_stage(self) -> Model:
        self.choices = self._pilot()
        return first_stage.trained(self._untrained(), self._learner(self.data.training, 0))

    def _untrained(self, cell: int | None = None) -> Model:
        job, training, smallest = self.job, self.data.training, self._smallest(self.choices)
        sizes = np.sqrt(training.objects.sides.prod(1))
        largest = math.inf if training.crops else max(largest_size(sizes), 2 * smallest)
        aspect = job.window[0] / job.window[1] if job.window else self.data.aspect
        tilt = job.settings.rotation if self._turns else 0
        return first_stage.untrained(aspect, (smallest, largest), self.data.colour, tilt, cell)

    def _smallest(self, choices: Choices) -> float:
        return float(self.data.smallest * 2 ** (choices.coarser_levels / 2))

    def _pilot(self) -> Choices:
        learner = self._learner(self.data.training, 100)
        return pilot.chosen(self._untrained(), self.data.aspect, learner, self._validation)

    def _with_step(self, model: Model, plan: Plan, learner: Learner) -> tuple[Model, int, int]:
        data = self.data
        model = second_stage.with_step(model, plan, data.aspect, data.classes, self._turns)
        return second_stage.trained(model, plan, learner, bool(self._turns or data.landmarks))

    def _with_last_steps(self) -> Model:
        assert self.model
        model, part = self.model, self._last_part()
        for done, plan in enumerate(LAST_PLANS):
            learner = self._learner(part, len(PLANS) + 1 + done)
            end = time.monotonic() + 0.9 * self.job.seconds_left() / (len(LAST_PLANS) - done)
            model = self._with_step(model, plan, replace(learner, end=end))[0]
        return model

    def _last_part(self) -> Part:
        return sum([self.data.held_out] * _HELD_OUT_TIMES, self.data.training)

    def _shipped(self, detector: Model, notes: dict[str, Any]) -> Model:
        """For images of their own size."""
        detector = rescaled(detector, self.data.shrink)
        return validate(replace(detector, name=self.job.name, notes=notes))

    @property
    def _turns(self) -> bool:
        return self.job.settings.strategy == "poses"

    def _learner(self, part: Part, number: int) -> Learner:
        job, layer = self.job, len(self.layers)

        def tell(doing: str) -> None:
            job.report(f"layer {layer + 1}: {doing}", sum(_SHARES[:layer]), 1)

        share = _SHARES[layer] / sum(_SHARES[layer:])
        end = time.monotonic() + min(1.5 * share, 0.9) * job.seconds_left()
        rng = np.random.default_rng([job.settings.seed, number])
        return Learner(job, self._miner(part, self.choices), rng, tell, self.haste, end)

    def _miner(self, part: Part, choices: Choices) -> Miner:
        settings, data = self.job.settings, self.data
        augmenter = Augmenter(
            side=int(np.clip(_OBJECTS_ACROSS * self._smallest(choices), *_SIDES)),
            class_weights=data.class_weights,
            mirrored=choices.mirrored,
            twins=self._twins,
            quarter_turns=choices.quarter_turns,
            rotation=settings.rotation,
            always_turns=self._turns,
            zoom=settings.zoom,
            stretch=settings.stretch,
            lighting=settings.lighting,
            grey=_GREY_SHARE if data.colour else 0,
            occlusion=settings.occlusion,
        )
        return Miner(part, augmenter, self._smallest(choices), self.job.workers)

    @cached_property
    def _twins(self) -> np.ndarray[Any, Any]:
        """For each landmark, the one that takes its place in a mirror, by where they lie."""
        objects = self.data.training.objects
        places = (objects.landmarks - objects.centres[:, None]) / objects.sides[:, None]
        known = np.isfinite(places)
        mean = np.where(known, places, 0).sum(0) / known.sum(0).clip(1) @ (1, 1j)
        return np.asarray(linear_sum_assignment(abs(mean[:, None] + mean.conj()))[1])

    @cached_property
    def _validation(self) -> Validation:
        """On the held-out images or, if there are none, on some of the others."""
        training, held_out = self.data.training, self.data.held_out
        if held_out.crops and not held_out.backgrounds:
            held_out += Part(training.backgrounds, [])
        return self._validation_on(held_out if held_out.photos else training)

    def _validation_on(self, part: Part) -> Validation:
        miner = self._miner(part, Choices(np.zeros(len(self.data.classes), bool), False))
        mild = replace(miner.augmenter, lighting=miner.augmenter.lighting / 2, grey=0, occlusion=0)
        rng = np.random.default_rng([self.job.settings.seed, 200])
        share = share_of_samples(self.job)
        return Validation.of(replace(miner, augmenter=mild), self.data.classes, rng, share)

    @property
    def _recipe(self) -> dict[str, Any]:
        sizes = {"window": str(self.job.window), "min_size": self.job.min_size}
        return {"images": self.data.digest} | sizes | self.job.recipe
