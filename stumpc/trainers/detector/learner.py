"""What both stages learn from, and how much work they may do."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stumpc.model import Trees
from stumpc.trainers.boosting.cell_search import CellTable
from stumpc.trainers.boosting.gradient import Growth, Loss, boost
from stumpc.trainers.detector.mining import Columns, Cut, Miner
from stumpc.trainers.job import Job
from stumpc.trainers.settings import CHANNEL_DEFAULTS

_FEWEST_TREES, _FEWEST_VIEWS, _FEWEST_EACH = 16, 48, 24


def share_of_samples(job: Job) -> float:
    """Of those that the default settings ask for."""
    usual = CHANNEL_DEFAULTS["augment_to"] + CHANNEL_DEFAULTS["negatives"]
    return float((job.settings.augment_to + job.settings.negatives) / usual)


@dataclass(frozen=True)
class Learner:
    """`haste` scales the work down for a time budget. What is left at `end` is cut short."""

    job: Job
    miner: Miner
    rng: np.random.Generator
    tell: Callable[[str], None]
    haste: float = 1.0
    end: float = math.inf

    def mine(self, cut: Callable[[int], Cut], views: int, each: int) -> Columns:
        """From so many views at the default settings. `cut` is told how many each is to give."""
        share = self.haste * share_of_samples(self.job)
        samples = share * views * each
        views = max(round(share * views), _FEWEST_VIEWS)
        each = max(round(samples / views), _FEWEST_EACH)
        middle = (time.monotonic() + self.end) / 2

        def go_on(done: float) -> bool:
            self.tell(f"cutting samples, {done:.0%}")
            return done * views < _FEWEST_VIEWS or time.monotonic() < middle

        return self.miner.mine(cut(each), views, each, self.rng, go_on)

    def scaled(self, trees: int, rate: float) -> tuple[int, float]:
        """So many trees at this rate are for the default settings. Fewer learn faster."""
        settings, usual = self.job.settings, CHANNEL_DEFAULTS
        share = math.sqrt(self.haste) * settings.max_learners / usual["max_learners"]
        count = max(round(trees * share), _FEWEST_TREES)
        rate *= settings.learning_rate / usual["learning_rate"] * max(trees / count, 1) ** 0.5
        return count, rate

    def boost(self, table: CellTable, loss: Loss, growth: Growth) -> Trees:
        self.tell("boosting")
        threads, start = self.job.workers.threads, time.monotonic()
        end = max(self.end, start + 0.3)
        return boost(table, loss, growth, self.rng, threads, lambda: time.monotonic() > end)
