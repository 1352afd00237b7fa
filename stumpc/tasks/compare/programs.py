"""A model built in one shape: what it answers, and the memory that it takes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stumpc.compiler.changes import IntegerDetector
from stumpc.compiler.costs import quickest
from stumpc.compiler.footprint import footprint
from stumpc.compiler.lowering.target import TARGETS
from stumpc.compiler.pipeline import compile
from stumpc.errors import Error
from stumpc.model import Model, ScanPolicy
from stumpc.optimiser.traffic import Array
from stumpc.runtime.detector import Detector

FRAME = 320, 240  # that the RAM of a small shape is for


@dataclass(frozen=True)
class Code:
    """A built model. `compiler` is the one that its sizes are from, if not this machine's own."""

    runner: Detector | IntegerDetector
    binary_bytes: int
    ram_bytes: int
    compiler: str = ""


def code_of(model: Model, shape: str, original: Model) -> Model:
    """What is built for the model. Models that differ only in a call's settings share it."""
    settings = {name: getattr(original.policy, name) for name in ("scale_factor", "min_neighbors")}
    policy = replace(model.policy, **settings)
    return replace(quickest(model, TARGETS[shape]), policy=policy, notes=original.notes)


def build(model: Model, shape: str) -> Code:
    runner = IntegerDetector(model) if shape == "integer" else compile(model, shape=shape)
    if isinstance(runner, Detector) and not TARGETS[shape].small:
        return Code(runner, runner.library_bytes, runner.workspace_bytes)
    try:
        needs = footprint(model, FRAME, shape=shape)
    except Error:  # not every compiler can size firmware, but each can build a library
        if not isinstance(runner, Detector):
            raise
        return Code(runner, runner.library_bytes, runner.workspace_bytes)
    return Code(runner, needs.flash, needs.workspace + needs.stack, needs.compiler)


@dataclass(frozen=True, eq=False)
class Program:
    """Code, with the settings that it scans by. It runs on one thread."""

    runner: Any
    policy: ScanPolicy

    @property
    def is_integer(self) -> bool:
        return isinstance(self.runner, IntegerDetector)

    def answers(self, samples: Array) -> Array:
        if self.is_integer:
            return np.asarray(self.runner.labels(samples))
        return np.asarray(self.runner.predict(samples, threads=1))

    def objects(self, photo: Array) -> tuple[Array, Array]:
        """Their boxes and classes. Each is a group of windows, whatever the policy asks."""
        least = max(self.policy.min_neighbors, 1)
        if self.is_integer:
            boxes, labels = self.runner.objects(photo, least, self.policy.scale_factor)
            return boxes, labels
        found = self.runner.detect(photo, self.policy.scale_factor, least, threads=1)
        return found.boxes, found.labels
