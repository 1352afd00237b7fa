"""Trains a cascade from a user's data: checks it, runs the loop, and saves after every layer."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from stumpc.errors import Error
from stumpc.formats.files import PathLike, as_path, naming
from stumpc.formats.models import write
from stumpc.formats.outputs import claim, kinds
from stumpc.formats.training.sources import Source, read_backgrounds, read_positives
from stumpc.model import Model, ScanPolicy, Sum, Window
from stumpc.model.validate import validate
from stumpc.progress import Report, silent
from stumpc.runtime.threads import thread_count
from stumpc.trainers.checkpoint import Layer, Run
from stumpc.trainers.inputs import Inputs
from stumpc.trainers.loop import Trainer
from stumpc.trainers.mining import Miner
from stumpc.trainers.positives import fitting_window
from stumpc.trainers.settings import Settings
from stumpc.trainers.soft import slackened
from stumpc.trainers.strategies import drop_trailing_stages
from stumpc.trainers.votes import with_threshold
from stumpc.trainers.weak.catalogue import window_for


def train_cascade(
    positives: Source,
    backgrounds: Source | None = None,
    window: tuple[int, int] | None = None,
    *,
    label: str | None = None,
    images: PathLike | None = None,
    split: str | None = None,
    output: PathLike | None = None,
    restart: bool = False,
    threads: int | None = None,
    scheduler: object = None,
    report: Report = silent,
    on_layer: Callable[[Layer], None] = lambda layer: None,
    **options: Any,
) -> Model:
    """Train a detector. The model's note "stopped" says why training ended.

    Parameters
    ----------
    positives : crops (an array, a folder, .npz or .vec) or annotations (a data set's folder, or a
        file in any known format). Annotated images also give negatives, away from their boxes.
    backgrounds : images without the object: arrays, a folder, .npz or bg.txt.
    window : (width, height). By default about 24x24 in area, and shaped like the positives.
    label : the class to learn, if the annotations have several.
    images : the folder of the annotated images, if it is not beside the annotations.
    split : the part of a data set to learn from: by default its training split, if it has splits.
    output : a model file to write at the end. Until then the layers so far are in a partial model
        beside it, with a checkpoint. A run that was cut short resumes, unless `restart` is set.
    threads : by default every usable core. It never changes the result.
    scheduler : a Dask scheduler's address or a client, to mine on its workers. Nor does this.
    options : the fields of `Settings`.
    """
    if output and ".xml" in map(str.lower, as_path(output).suffixes):
        options.setdefault("strategy", "viola-jones")
    settings, threads = Settings.of(**options), thread_count(threads)
    if output:
        check_output(output, settings.strategy == "viola-jones", [positives, backgrounds])
    size = None if window is None else _checked_size(window)
    objects = read_positives(positives, size, label, images, split)
    scenes = [] if backgrounds is None else read_backgrounds(backgrounds)
    source = _window(settings, size or fitting_window(objects))
    inputs = Inputs.of(objects, scenes, source, settings, report)
    recipe = {**asdict(settings), "window": f"{source.width}x{source.height}", **inputs.digests}
    miner = Miner.start(inputs.backgrounds, source, settings.orientations, settings.seed)
    run = Run(
        recipe, Model(source, Sum(()), name=_name(output), policy=_policy(settings)), miner, []
    )
    checkpoint = Path(f"{output}.checkpoint") if output else None
    if checkpoint and checkpoint.exists() and not restart:
        run.restore(checkpoint)
    for layer in run.layers:
        on_layer(layer)
    trainer = Trainer(run, inputs.positives, settings, threads, report, scheduler)
    while not (reason := trainer.finished() or trainer.add_layer()):
        if output and checkpoint:
            write(_result(run, settings, "the run was cut short"), partial_model(output))
            run.save(checkpoint)
        on_layer(run.layers[-1])
    if not run.layers:
        raise Error(f"no layer was trained: {reason}")
    report("setting the threshold", 1, 1)
    model = with_threshold(_result(run, settings, reason), inputs, threads)
    if output and checkpoint:
        write(model, output)
        partial_model(output).unlink(missing_ok=True)
        checkpoint.unlink(missing_ok=True)
    return model


def partial_model(output: PathLike) -> Path:
    """Where the layers so far are kept: cars.partial.json for cars.json."""
    path = Path(output)
    ending = "".join(path.suffixes[-2 if path.suffix.lower() == ".gz" else -1 :])
    return path.with_name(f"{path.name.removesuffix(ending)}.partial{ending}")


def check_output(output: PathLike, fits_opencv: bool, inputs: object) -> None:
    """Fail now if the model could not be written later."""
    path = as_path(output)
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
    claim((path, kinds.MODEL), (partial_model(path), kinds.MODEL), inputs=inputs)


def _name(output: PathLike | None) -> str:
    """What the exported C is called."""
    return Path(output or "cascade").name.partition(".")[0].encode(errors="replace").decode()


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


def _policy(settings: Settings) -> ScanPolicy:
    return ScanPolicy(sparse=bool(settings.sparse), weighted_votes=bool(settings.sparse))


def _result(run: Run, settings: Settings, reason: str) -> Model:
    notes = {"strategy": settings.strategy, "layers": len(run.layers), "stopped": reason}
    model = replace(run.model, notes=dict(notes))
    if isinstance(model.rule, Sum) and model.policy.weighted_votes:
        return replace(model, rule=slackened(model.rule, settings.slack))
    return drop_trailing_stages(model, settings.drop_trailing)
