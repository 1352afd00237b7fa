"""The cascade loop: mine negatives, add a layer, and again, until a reason to stop."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.model import All, Model
from stumpc.model.rules import graphs
from stumpc.progress import Report
from stumpc.runtime.detector import Detector
from stumpc.trainers.checkpoint import Layer, Run
from stumpc.trainers.inputs import FEWEST_POSITIVES
from stumpc.trainers.settings import Settings
from stumpc.trainers.stages import LayerContext, Survivors
from stumpc.trainers.strategies import GROWERS
from stumpc.trainers.weak.kernels import Array

_FEWEST_NEGATIVES = 20


@dataclass
class Trainer:
    """Its methods give the reason to stop, or nothing."""

    run: Run
    positives: Array
    settings: Settings
    threads: int
    report: Report
    scheduler: object = None

    def finished(self) -> str:
        run, settings = self.run, self.settings
        if len(run.layers) >= settings.stages:
            return "it has as many layers as asked for"
        if run.layers and run.miner.rate <= settings.min_false_rate:
            return f"the false rate is down to {settings.min_false_rate:g} a window"
        return ""

    def add_layer(self) -> str:
        run, settings, miner = self.run, self.settings, self.run.miner
        start, number, done = time.perf_counter(), len(run.layers) + 1, self._share_done()
        detector, rng = interpret(run.model), np.random.default_rng([settings.seed, number])

        yes = self._draw_positives(detector, rng)
        if len(yes.patches) < FEWEST_POSITIVES:
            return f"too few positives are left ({len(yes.patches)})"

        def tell(found: int) -> None:
            self.report(f"layer {number}: {found:,} negatives mined", done, 1)

        miner.refill(detector, settings.negatives, rng, self.threads, tell, self.scheduler)
        if len(miner.stock) < max(_FEWEST_NEGATIVES, settings.negatives // 20 * (number > 1)):
            return f"the backgrounds ran out: only {len(miner.stock)} of their windows still pass"
        self.report(f"layer {number}: boosting", done, 1)
        no = Survivors(miner.stock, detector.decision_function(miner.stock))
        context = LayerContext(detector.window, settings, rng, self.threads, miner.rate)
        longer = replace(
            run.model, rule=GROWERS[settings.strategy](context, run.model.rule, yes, no)
        )
        newest = interpret(_newest_part(longer))
        passing = newest.decision_function(no.patches) >= 0
        if passing.all():
            return f"layer {number} could not tell any of its negatives from the positives"
        hit_rate = np.mean(newest.decision_function(yes.patches) >= 0)
        miner.keep(passing)
        run.layers.append(Layer(
            number, count_learners(longer) - count_learners(run.model), len(yes.patches),
            len(passing), float(hit_rate), float(passing.mean()),
            miner.rate, time.perf_counter() - start,
        ))  # fmt: skip
        run.model = longer
        return ""

    def _draw_positives(self, detector: Detector, rng: np.random.Generator) -> Survivors:
        """Where there are more than a layer takes, each gets others, so that none is overfitted."""
        patches, most = self.positives, self.settings.layer_positives
        if len(patches) > most:
            patches = patches[rng.choice(len(patches), most, replace=False)]
        scores = detector.decision_function(patches)
        return Survivors(patches[scores >= 0], scores[scores >= 0])

    def _share_done(self) -> float:
        """Of the time. Later layers take longer, so it is the cube of the way gone."""
        rate, goal = self.run.miner.rate, self.settings.min_false_rate
        by_rate = math.log(max(rate, 1e-9)) / math.log(min(max(goal, 1e-9), 0.5))
        return min(max(len(self.run.layers) / self.settings.stages, by_rate), 1) ** 3


def count_learners(model: Model) -> int:
    return sum(1 for _ in graphs(model.rule))


def _newest_part(model: Model) -> Model:
    """All that samples which passed the earlier layers still have to pass."""
    return replace(model, rule=model.rule.rules[-1]) if isinstance(model.rule, All) else model
