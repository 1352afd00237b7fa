"""The cascade loop: mine negatives, add a layer, save, and again, until a reason to stop."""

import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.errors import Error
from stumpc.formats.files import PathLike, naming
from stumpc.formats.models import write
from stumpc.formats.training.sources import Source, read_backgrounds, read_positives
from stumpc.model import All, Model, Sum, Window
from stumpc.model.rules import graphs
from stumpc.model.validate import validate
from stumpc.progress import Report, silent
from stumpc.runtime.threads import thread_count
from stumpc.trainers.checkpoint import Layer, Run
from stumpc.trainers.inputs import FEWEST_POSITIVES, Inputs
from stumpc.trainers.mining import Miner
from stumpc.trainers.positives import fitting_window
from stumpc.trainers.settings import Settings
from stumpc.trainers.stages import Workshop
from stumpc.trainers.strategies import GROWERS, Survivors, drop_trailing_stages
from stumpc.trainers.weak.catalogue import window_for
from stumpc.trainers.weak.kernels import Array

_FEWEST_NEGATIVES = 20


def train_cascade(
    positives: Source,
    backgrounds: Source | None = None,
    window: tuple[int, int] | None = None,
    *,
    label: str | None = None,
    images: PathLike | None = None,
    output: PathLike | None = None,
    restart: bool = False,
    threads: int | None = None,
    report: Report = silent,
    on_layer: Callable[[Layer], None] = lambda layer: None,
    **options: Any,
) -> Model:
    """Train a detector. The model's note "stopped" says why training ended.

    Parameters
    ----------
    positives : crops (an array, a folder, .npz or .vec) or annotations (a boxes CSV, COCO JSON,
        Pascal VOC XML or info.dat). Annotated images also give negatives, away from their boxes.
    backgrounds : images without the object: arrays, a folder, .npz or bg.txt.
    window : (width, height). By default about 24x24 in area, and shaped like the positives.
    label : the class to learn, if the annotations have several.
    images : the folder of the annotated images, if it is not beside the annotations.
    output : a model file to write after every layer. A run that was cut short resumes from the
        checkpoint beside it, unless `restart` is set.
    threads : by default every usable core. It never changes the result.
    options : the fields of `Settings`.
    """
    if output and ".xml" in map(str.lower, Path(output).suffixes):
        options.setdefault("strategy", "viola-jones")
    settings, threads = Settings.of(**options), thread_count(threads)
    if output:
        check_output(output, settings.strategy == "viola-jones")
    size = None if window is None else _checked_size(window)
    objects = read_positives(positives, size, label, images)
    scenes = [] if backgrounds is None else read_backgrounds(backgrounds)
    source = _window(settings, size or fitting_window(objects))
    inputs = Inputs.of(objects, scenes, source, settings, report)
    recipe = {**asdict(settings), "window": f"{source.width}x{source.height}", **inputs.digests}
    miner = Miner.start(inputs.backgrounds, source, settings.orientations, settings.seed)
    run = Run(recipe, Model(source, Sum(()), name="cascade"), miner, [])
    checkpoint = Path(f"{output}.checkpoint") if output else None
    if checkpoint and checkpoint.exists() and not restart:
        run.restore(checkpoint)
    for layer in run.layers:
        on_layer(layer)
    trainer = _Trainer(run, _survivors(run.model, inputs.positives), settings, threads, report)
    while not (reason := trainer.finished() or trainer.add_layer()):
        if output and checkpoint:
            write(_result(run, settings, "the run was cut short"), output)
            run.save(checkpoint)
        on_layer(run.layers[-1])
    if not run.layers:
        raise Error(f"no layer was trained: {reason}")
    model = _result(run, settings, reason)
    if output and checkpoint:
        write(model, output)
        checkpoint.unlink(missing_ok=True)
    return model


def check_output(output: PathLike, fits_opencv: bool) -> None:
    """Fail now if the model could not be written later."""
    path = Path(output)
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    with naming(path):
        if path.is_dir():
            raise Error("this is a folder; name the model file")
        if kind not in (".json", ".xml"):
            raise Error("the name must end in .json (a stumpc model) or .xml (an OpenCV cascade)")
        if kind == ".xml" and not fits_opencv:
            raise Error("OpenCV's format holds only plain Viola-Jones cascades; name a .json file")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()


def _checked_size(window: Any) -> tuple[int, int]:
    if np.shape(window) != (2,) or not all(isinstance(side, Integral) for side in window):
        raise Error(f"the window must be (width, height) in pixels, not {window!r}")
    return int(window[0]), int(window[1])


def _window(settings: Settings, size: tuple[int, int]) -> Window:
    window = replace(
        window_for(settings.features, *size), opencv_scan=settings.strategy == "viola-jones"
    )
    validate(Model(window, Sum(())))
    return window


@dataclass
class _Trainer:
    """Its methods give the reason to stop, or nothing."""

    run: Run
    positives: Survivors
    settings: Settings
    threads: int
    report: Report

    def finished(self) -> str:
        run, settings = self.run, self.settings
        if len(run.layers) >= settings.stages:
            return "it has as many layers as asked for"
        if run.layers and run.miner.rate <= settings.min_false_rate:
            return f"the false rate is down to {settings.min_false_rate:g} a window"
        if len(self.positives.patches) < FEWEST_POSITIVES:
            return f"too few positives are left ({len(self.positives.patches)})"
        return ""

    def add_layer(self) -> str:
        run, settings, miner = self.run, self.settings, self.run.miner
        start, number, done = time.perf_counter(), len(run.layers) + 1, self._share_done()
        detector, rng = interpret(run.model), np.random.default_rng([settings.seed, number])

        def tell(found: int) -> None:
            self.report(f"layer {number}: {found:,} negatives mined", done, 1)

        miner.refill(detector, settings.negatives, rng, self.threads, tell)
        if len(miner.stock) < max(_FEWEST_NEGATIVES, settings.negatives // 20 * (number > 1)):
            return f"the backgrounds ran out: only {len(miner.stock)} of their windows still pass"
        self.report(f"layer {number}: boosting", done, 1)
        yes, no = self.positives, Survivors(miner.stock, detector.decision_function(miner.stock))
        shop = Workshop(detector.window, settings, rng, self.threads)
        longer = replace(run.model, rule=GROWERS[settings.strategy](shop, run.model.rule, yes, no))
        newest = _newest_part(longer)
        passing = interpret(newest).decision_function(no.patches) >= 0
        if passing.all():
            return f"layer {number} could not tell any of its negatives from the positives"
        self.positives = _survivors(newest, yes.patches)
        miner.keep(passing)
        run.layers.append(Layer(
            number, count_learners(longer) - count_learners(run.model), len(yes.patches),
            len(passing), len(self.positives.patches) / len(yes.patches), float(passing.mean()),
            miner.rate, time.perf_counter() - start,
        ))  # fmt: skip
        run.model = longer
        return ""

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


def _survivors(model: Model, patches: Array) -> Survivors:
    scores = interpret(model).decision_function(patches)
    return Survivors(patches[scores >= 0], scores[scores >= 0])


def _result(run: Run, settings: Settings, reason: str) -> Model:
    notes = {"strategy": settings.strategy, "layers": len(run.layers), "stopped": reason}
    return drop_trailing_stages(replace(run.model, notes=dict(notes)), settings.drop_trailing)
