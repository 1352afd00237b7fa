"""Trains one model, scores it on its set's valid split, and keeps both."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import stumpc
from benchmarks.training.field import worker
from benchmarks.training.field.sets import FieldSet
from stumpc.compiler.pipeline import interpret
from stumpc.data.matching import EXCUSED, Predictions, Truth, match
from stumpc.data.samples import Sample
from stumpc.formats.images import rgb

_EDGES = 0.1, 0.3, 0.5, 0.7, 0.9, 1.0  # of the bins of chances
_WARM_UP = {"max_learners": 32, "augment_to": 600, "negatives": 400, "stages": 1}


@dataclass(frozen=True)
class Run:
    results: Path
    data: FieldSet
    kind: str
    seed: int
    options: dict[str, Any]
    checkout: Path = Path(stumpc.__file__).parents[1]

    @property
    def name(self) -> str:
        return f"{self.data.name}-{self.kind}-{self.seed}"

    @property
    def folder(self) -> Path:
        return self.results / self.name

    @property
    def model(self) -> Path:
        return self.folder / "model.json"

    @property
    def figures(self) -> dict[str, Any] | None:
        """None until it has been trained with these options."""
        path = self.folder / "figures.json"
        figures = json.loads(path.read_text()) if path.exists() else None
        return figures if figures and figures["options"] == self.options else None

    def forget(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, *arguments: object, **streams: Any) -> subprocess.Popen:
        """A job of the worker's, on this run's checkout."""
        command = [sys.executable, "-P", worker.__file__, *map(str, arguments)]
        return subprocess.Popen(
            command, env=os.environ | {"PYTHONPATH": str(self.checkout)}, **streams
        )

    def train(self) -> None:
        """A failure is shown, and leaves the other runs to go on."""
        if not (figures := self.cost_of_training()):
            print(f"{self.name}: training failed", file=sys.stderr)
            return
        figures |= self._scores() | {"options": self.options}
        (self.folder / "figures.json").write_text(json.dumps(figures))
        print(f"{self.name}: mAP50 {figures['map50']:.3f}, {figures['cpu']:.0f} s", file=sys.stderr)

    def cost_of_training(self) -> dict[str, float] | None:
        options, start = json.dumps(self.options | {"seed": self.seed}), time.monotonic()
        job = "train", self.data.entry, self.model, self.kind, options
        process = self.start(*job, stdout=subprocess.PIPE)
        printed = process.communicate()[0]
        return (
            None if process.returncode else json.loads(printed) | {"wall": time.monotonic() - start}
        )

    def _scores(self) -> dict[str, Any]:
        model, valid = stumpc.read(self.model), self.data.valid()
        valid = worker.as_one_class(valid) if self.kind == "one-class" else valid
        if all(name.isdecimal() for name in model.classes):  # an older checkout found no names
            valid = [_numbered(sample) for sample in valid]
        detector = interpret(model)
        result = stumpc.evaluate(detector, valid, threads=1)
        return {
            "map50": result.map50,
            "map50_95": result.map50_95,
            "printed": model.notes.get("mAP50", np.nan),
            "bins": _chance_bins(detector, valid) if model.policy.calibration else [],
        }


def warm_up(run: Run) -> None:
    """A tiny training fills the caches of compiled code, which a user pays for only once."""
    tiny = replace(run, kind="warm-up", options=_WARM_UP, checkout=Run.checkout)
    tiny.cost_of_training()
    tiny.forget()


def _numbered(sample: Sample) -> Sample:
    numbers = [sample.names.index(label) for label in sample.labels]
    return replace(sample, labels=np.array(numbers, str), names=())


def _chance_bins(detector: stumpc.Detector, samples: list[Sample]) -> list[list[float]]:
    """For each bin: its detections, the sum of their chances, and how many are right."""
    bins = np.zeros((len(_EDGES) - 1, 3))
    for sample in samples:
        found = detector.detect(rgb(sample.source), confidence=_EDGES[0], threads=1)
        predictions = Predictions(found.boxes, found.class_ids, found.scores)
        (matches,) = match(predictions, Truth.of(sample, detector.names))
        rows = np.column_stack([np.ones(len(found)), found.chances, matches >= 0])
        numbers = np.digitize(found.chances, _EDGES[1:-1])
        np.add.at(bins, numbers[matches != EXCUSED], rows[matches != EXCUSED])
    return bins.tolist()
