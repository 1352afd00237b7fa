"""The layers of a detector of many poses: first the tree of views, and then each look."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from stumpc.data.samples import Sample, chosen_class, classes_of
from stumpc.model import CellWindow, Model
from stumpc.model.validate import validate
from stumpc.trainers import checkpoint
from stumpc.trainers.channels.scenes import Scenes
from stumpc.trainers.checkpoint import Layer
from stumpc.trainers.job import Job, count_learners
from stumpc.trainers.poses.branches import Branches
from stumpc.trainers.poses.calibration import Trial
from stumpc.trainers.poses.looks import PLANS, NextLook, with_inspection
from stumpc.trainers.poses.samples import Samples

_LAYERS = 1 + len(PLANS)


@dataclass
class Poses:
    """Samples are drawn anew for each layer, so `model` is all its state."""

    job: Job
    branches: Branches
    digest: str
    model: Model | None = None
    layers: list[Layer] = field(default_factory=list)

    @classmethod
    def start(cls, job: Job, objects: Sequence[Sample], backgrounds: Sequence[Sample]) -> Self:
        label = chosen_class(classes_of(objects), None)
        scenes = Scenes.read(objects, backgrounds, 1, job)
        colour = scenes.colour if job.settings.colour is None else job.settings.colour
        training, held_out = Samples.parted(scenes.training, job)
        return cls(job, Branches(training, held_out, label or job.name, colour), scenes.digest)

    def add_layer(self) -> str:
        if len(self.layers) == _LAYERS:
            return "it has its views and all its looks"
        if reason := self.job.reason_to_stop(self.layers):
            return reason
        start, number = time.monotonic(), len(self.layers) + 1
        training, held_out = self.branches.training, self.branches.held_out
        if self.model is None:
            self.job.report("growing the tree of views", 0, _LAYERS)
            model, counts = with_inspection(self.branches.grown()), [0, 0]
        else:
            self.job.report(f"learning look {number - 1}", number - 1, _LAYERS)
            model, *counts = NextLook(self.model, training, held_out).learnt()
        trial = Trial.of(model, held_out)
        self.model, figures = trial.calibrated(), trial.figures()
        seconds, false = time.monotonic() - start, len(trial.false) / trial.frames
        self.layers.append(Layer(
            number, count_learners(model), counts[0], counts[1], figures[1], 0.0,
            false / (640 * 480), seconds, *figures, seconds * (_LAYERS - number),
        ))  # fmt: skip
        return ""

    def so_far(self, reason: str) -> Model:
        assert self.model
        last = self.layers[-1]
        where = "held-out" if self.branches.held_out.is_held_out else "training"
        reached = f"recall {last.recall:.0%} on tilted and spoilt copies of {where} objects"
        notes = self.job.notes(len(self.layers), reason) | {"reached": reached}
        # Only now, since stretching would undo the dimming of the training photos.
        assert isinstance(self.model.input, CellWindow)
        window = replace(self.model.input, stretches_tones=True)
        return validate(replace(self.model, input=window, name=self.job.name, notes=notes))

    def finish(self, reason: str) -> Model:
        return self.so_far(reason)

    def save(self, path: Path) -> None:
        assert self.model
        checkpoint.save(
            path, self._recipe, checkpoint.State(self.model, self.layers, np.empty(0), [])
        )

    def restore(self, path: Path) -> None:
        with checkpoint.restoring(path, self._recipe) as (model, layers, *_):
            looks = len(model.inspection.looks) if model.inspection else -2
            checkpoint.require_fit(looks + 1 == len(layers) <= _LAYERS, "its model does")
            self.model, self.layers = model, layers

    @property
    def _recipe(self) -> dict[str, Any]:
        return self.job.recipe | {"window": str(self.job.window), "images": self.digest}
