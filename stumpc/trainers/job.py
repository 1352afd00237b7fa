"""What every kind of training is given."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

from stumpc.model import Model
from stumpc.model.inputs import Label
from stumpc.model.rules import graphs
from stumpc.progress import Report
from stumpc.runtime.workers import Workers
from stumpc.trainers.checkpoint import Layer
from stumpc.trainers.settings import CHANNELS_ONLY, HAAR_ONLY, Settings


@dataclass(frozen=True)
class Job:
    OUT_OF_TIME: ClassVar = "its time was up"

    settings: Settings
    workers: Workers
    report: Report
    name: str = "cascade"
    window: tuple[int, int] | None = None
    sheet: Path | None = None  # where to save the worst mistakes
    deadline: float = math.inf  # on the monotonic clock
    min_size: float | None = None

    @property
    def smallest(self) -> float | None:
        """The size of the smallest object to find, if the user gave one."""
        return self.min_size or (self.window and math.sqrt(math.prod(self.window)))

    @property
    def threads(self) -> Workers:
        """For work that stays on this machine."""
        return Workers(self.workers.threads)

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def reason_to_stop(self, layers: Sequence[Layer], least_share: float = 1.0) -> str:
        """Another layer needs at least this share of the last one's time."""
        if len(layers) >= self.settings.stages:
            return "it has as many layers as asked for"
        is_late = layers and self.seconds_left() < least_share * layers[-1].seconds
        return self.OUT_OF_TIME if is_late else ""

    @property
    def recipe(self) -> dict[str, Any]:
        """A run resumes only with the same."""
        unused = HAAR_ONLY if self.settings.features == "channels" else CHANNELS_ONLY
        return {name: value for name, value in asdict(self.settings).items() if name not in unused}

    def notes(self, layers: int, reason: str) -> dict[str, Label]:
        return {"strategy": self.settings.strategy, "layers": layers, "stopped": reason}


def count_learners(model: Model) -> int:
    first = len(graphs(model.rule)) + sum(len(view.graphs) for view in model.views)
    later = (trees for stage in model.second_stages for trees in stage.trees)
    return first + sum(map(len, later))
