"""The loop of a Haar or LBP cascade: mine negatives, add a layer, and again."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.data.samples import Sample
from stumpc.errors import Error
from stumpc.model import All, Model, ScanPolicy, Sum, Window
from stumpc.model.validate import validate
from stumpc.runtime.detector import Detector
from stumpc.trainers import checkpoint
from stumpc.trainers.boosting.weak.catalogue import window_for
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.boosting.weak.pools import PatchPool
from stumpc.trainers.boosting.weak.search import Search
from stumpc.trainers.cascade.inputs import FEWEST_POSITIVES, Inputs, are_flat
from stumpc.trainers.cascade.mining import Miner
from stumpc.trainers.cascade.positives import fitting_window, pasted
from stumpc.trainers.cascade.soft import slackened
from stumpc.trainers.cascade.stages import LayerContext, Survivors
from stumpc.trainers.cascade.strategies import GROWERS, without_trailing_stages
from stumpc.trainers.cascade.votes import with_threshold
from stumpc.trainers.checkpoint import Layer
from stumpc.trainers.job import Job, count_learners

_FEWEST_NEGATIVES = 20
_RECOGNISED = 0.75  # of the positives that an old model should accept, if they are its own


@dataclass
class Trainer:
    """`model` and `miner` are all its state between layers."""

    job: Job
    inputs: Inputs
    model: Model
    miner: Miner
    layers: list[Layer] = field(default_factory=list)
    is_pasted: bool = False

    @classmethod
    def start(cls, job: Job, objects: Sequence[Sample], backgrounds: Sequence[Sample]) -> Self:
        settings = job.settings
        if is_pasted := are_flat(objects):
            objects = pasted(objects, backgrounds, settings.seed)
        window = window_for(settings.family, *job.window or fitting_window(objects))
        window = replace(window, opencv_scan=settings.strategy == "viola-jones")
        policy = ScanPolicy(sparse=bool(settings.sparse), weighted_votes=bool(settings.sparse))
        model = validate(Model(window, Sum(()), name=job.name, policy=policy))
        inputs = Inputs.of(objects, backgrounds, window, job)
        miner = Miner.start(inputs.backgrounds, window, settings.orientations, settings.seed)
        return cls(job, inputs, model, miner, is_pasted=is_pasted)

    def add_layer(self) -> str:
        if reason := self._finished():
            return reason
        job, settings, miner = self.job, self.job.settings, self.miner
        start, number, done = time.perf_counter(), len(self.layers) + 1, self._share_done()
        detector, rng = interpret(self.model), np.random.default_rng([settings.seed, number])

        yes = self._draw_positives(detector, rng)
        if len(yes.patches) < FEWEST_POSITIVES:
            return f"too few positives are left ({len(yes.patches)})"

        def tell(found: int) -> None:
            job.report(f"layer {number}: {found:,} negatives mined", done, 1)

        miner.refill(
            detector, settings.negatives, rng, job.workers.threads, tell, job.workers.client
        )
        if len(miner.stock) < max(_FEWEST_NEGATIVES, settings.negatives // 20 * (number > 1)):
            return f"the backgrounds ran out: only {len(miner.stock)} of their windows still pass"
        job.report(f"layer {number}: boosting", done, 1)
        no = Survivors(miner.stock, detector.decision_function(miner.stock))
        context = LayerContext(self._window, settings, rng, partial(self._search, rng), miner.rate)
        rule = GROWERS[settings.strategy](context, self.model.rule, yes, no)
        longer = replace(self.model, rule=rule)
        newest = interpret(_newest_part(longer))
        passing = newest.decision_function(no.patches) >= 0
        if passing.all():
            return f"layer {number} could not tell any of its negatives from the positives"
        hit_rate = np.mean(newest.decision_function(yes.patches) >= 0)
        miner.keep(passing)
        self.layers.append(Layer(
            number, count_learners(longer) - count_learners(self.model), len(yes.patches),
            len(passing), float(hit_rate), float(passing.mean()),
            miner.rate, time.perf_counter() - start,
        ))  # fmt: skip
        self.model = longer
        return ""

    def so_far(self, reason: str) -> Model:
        rule, settings = self.model.rule, self.job.settings
        if isinstance(rule, Sum) and self.model.policy.weighted_votes:
            rule = slackened(rule, settings.slack)
        rule = without_trailing_stages(rule, settings.drop_trailing)
        return replace(self.model, rule=rule, notes=self.job.notes(len(self.layers), reason))

    def finish(self, reason: str) -> Model:
        self.job.report("setting the threshold", 1, 1)
        return with_threshold(self.so_far(reason), self.inputs, self.job.workers.threads)

    def save(self, path: Path) -> None:
        miner = self.miner
        state = checkpoint.State(self.model, self.layers, miner.stock, miner.queue, miner.rate)
        checkpoint.save(path, self._recipe, state)

    def restore(self, path: Path) -> None:
        recipe = self._recipe
        if is_old := checkpoint.header_of(path)["version"] < checkpoint.TWO_STAGES:
            # Its digests took in augmented images, which come out differently now.
            del recipe["positive images"]
            if self.is_pasted:
                del recipe["background images"]
        with checkpoint.restoring(path, recipe) as (model, layers, stock, queue, rate):
            fits = stock.dtype == np.uint8 and stock.shape[1:] == self._window.shape
            fits &= set(queue) <= set(self.miner.queue) and 0 <= rate <= 1
            checkpoint.require_fit(fits, "its negatives do")
            fits = (model.input, model.policy) == (self._window, self.model.policy)
            checkpoint.require_fit(fits, "its model does")
            if is_old and not self._has_learnt(model, layers):
                raise Error("cannot resume: the unfinished run had other positive images")
            self.model, self.layers = model, layers
            self.miner = Miner(self.miner.backgrounds, queue, stock, float(rate))

    def _has_learnt(self, model: Model, layers: Sequence[Layer]) -> bool:
        originals = self.inputs.positives[: self.inputs.originals]
        accepted = np.mean(interpret(model).decision_function(originals) >= 0)
        return bool(accepted >= _RECOGNISED * math.prod(layer.hit_rate for layer in layers))

    @property
    def _window(self) -> Window:
        assert isinstance(self.model.input, Window)
        return self.model.input

    @property
    def _recipe(self) -> dict[str, object]:
        window = f"{self._window.width}x{self._window.height}"
        return {**self.job.recipe, "window": window, **self.inputs.digests}

    def _finished(self) -> str:
        goal = self.job.settings.min_false_rate
        if self.layers and self.miner.rate <= goal:
            return f"the false rate is down to {goal:g} a window"
        return self.job.reason_to_stop(self.layers)

    def _search(self, rng: np.random.Generator, patches: Array, positive: Array) -> Search:
        settings = self.job.settings
        pool = PatchPool(self._window, patches, settings.family, settings.compact)
        return Search(pool, positive, rng, settings.effort, threads=self.job.workers.threads)

    def _draw_positives(self, detector: Detector, rng: np.random.Generator) -> Survivors:
        """Where there are more than a layer takes, each gets others, so that none is overfitted."""
        patches, most = self.inputs.positives, self.job.settings.layer_positives
        if len(patches) > most:
            patches = patches[rng.choice(len(patches), most, replace=False)]
        scores = detector.decision_function(patches)
        return Survivors(patches[scores >= 0], scores[scores >= 0])

    def _share_done(self) -> float:
        """Of the time. Later layers take longer, so it is the cube of the way gone."""
        rate, goal = self.miner.rate, self.job.settings.min_false_rate
        by_rate = math.log(max(rate, 1e-9)) / math.log(min(max(goal, 1e-9), 0.5))
        return min(max(len(self.layers) / self.job.settings.stages, by_rate), 1) ** 3


def _newest_part(model: Model) -> Model:
    """All that samples which passed the earlier layers still have to pass."""
    return replace(model, rule=model.rule.rules[-1]) if isinstance(model.rule, All) else model
