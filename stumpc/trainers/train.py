"""Trains a detector from a user's data: checks it, runs the loop, and saves after every layer."""

import logging
import math
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from stumpc.data.arrays import EachImage
from stumpc.data.fingerprints import training_note
from stumpc.data.mistakes import SHEET
from stumpc.data.samples import Sample
from stumpc.data.sources import Source, read_backgrounds, read_positives
from stumpc.errors import Error
from stumpc.formats.files import PathLike, as_path, naming
from stumpc.formats.models import write
from stumpc.formats.outputs import claim, kinds
from stumpc.model import Model, Sum, Window
from stumpc.model.validate import validate
from stumpc.progress import Report, silent
from stumpc.runtime.threads import thread_count
from stumpc.runtime.workers import open_workers
from stumpc.trainers.cascade.inputs import are_flat
from stumpc.trainers.cascade.training import Trainer
from stumpc.trainers.checkpoint import Layer, header_of
from stumpc.trainers.detector.training import DetectorTraining
from stumpc.trainers.job import Job
from stumpc.trainers.parameters import Between, warn_of_idle
from stumpc.trainers.settings import Settings

_log = logging.getLogger("stumpc")
_SMALLEST_CROP = 28  # pixels, as the root of the area; a smaller one has too few cells


def train_cascade(
    positives: Source,
    backgrounds: Source | None = None,
    window: tuple[int, int] | None = None,
    *,
    min_size: float | tuple[int, int] | None = None,
    boxes: EachImage | None = None,
    labels: EachImage | None = None,
    label: str | None = None,
    images: PathLike | None = None,
    split: str | None = None,
    output: PathLike | None = None,
    restart: bool = False,
    time_budget: float | None = None,
    threads: int | None = None,
    scheduler: object = None,
    report: Report = silent,
    on_layer: Callable[[Layer], None] = lambda layer: None,
    **options: Any,
) -> Model:
    """Train a detector of every class in the data: two stages of boosted trees on channels.

    Its notes give the "mAP50" and what else it "reached" on held-out images, what it "looks for",
    why it "stopped", and any "advice". An .xml `output`, and crops that are small or come with a
    `window`, give a Haar cascade instead, and the "stumpc" logger says so.

    Parameters
    ----------
    positives : a data set (its folder, or annotations in any known format), images with `boxes`, or
        crops (an array, a folder, .npz or .vec). Images also give negatives, beside their boxes.
    backgrounds : images without the object: arrays, a folder, .npz or bg.txt. Crops need some.
    window : (width, height) of the smallest object, which also sets the shape that is scanned for.
    min_size : the smallest object to find, as a side or (width, height), in pixels. Only its area
        counts. By default the boxes and the held-out images decide. Not for Haar and LBP.
    boxes, labels : with a list of images as `positives`, each one's rows of x, y, width and height,
        and the class of each row.
    label : one class to learn, or the name of unlabelled objects. By default it learns every class.
    images : the folder of the annotated images, if it is not beside the annotations.
    split : the part of a data set to learn from: by default its training split, if it has splits.
    output : a model file to write at the end. Until then the layers so far are in a partial model
        beside it, with a checkpoint. A run that was cut short resumes, unless `restart` is set.
    time_budget : seconds by the clock. The work is scaled down to fit them.
    threads : by default every usable core. Without a time budget, it never changes the result.
    scheduler : a Dask scheduler's address or a client, to mine on its workers. Nor does this.
    on_layer : is given each finished `Layer`, whose `average_precision` is its held-out mAP50.
    options : the fields of `Settings`, such as `mirror`, `turn`, `colour`, `features` and `seed`.
        One that the features or the strategy do not use gets a warning.
    """
    deadline, threads = deadline_after(time_budget), thread_count(threads)
    size = None if window is None else _checked_size(window)
    least = None if min_size is None else checked_min_size(min_size)
    checkpoint = Path(f"{output}.checkpoint") if output else None
    if output:
        if _is_xml(output):
            options.setdefault("strategy", "viola-jones")
        fits_opencv = options.get("strategy") == "viola-jones" and not _needs_channels(options)
        check_output(output, fits_opencv, [positives, backgrounds])
    unfinished = checkpoint if checkpoint and checkpoint.exists() and not restart else None
    features = _features_asked_for(options, output, unfinished)
    several = features in (None, "channels")
    objects = read_positives(positives, size, label, images, split, several, boxes, labels)
    scenes = [] if backgrounds is None else read_backgrounds(backgrounds)
    remembered = training_note(objects, scenes)
    features = features or _features_for(objects, size, _needs_channels(options))
    on_channels = features == "channels"
    settings = Settings.of(**options | {"features": features})
    if not on_channels and least:
        warn_of_idle(["min_size"], ["min_size"], f"with {features} features; give a window")
    if not on_channels and several and label is not None:
        warn_of_idle(["label"], ["label"], f"on crops with {features} features")
    settings = for_objects(settings, options, objects)
    sheet = mistakes_sheet(output) if output and on_channels else None
    claim((sheet, SHEET), inputs=[positives, backgrounds])
    with open_workers(scheduler, threads) as workers:
        job = Job(settings, workers, report, _name(output), size, sheet, deadline, least)
        training: DetectorTraining | Trainer
        training = (DetectorTraining if on_channels else Trainer).start(job, objects, scenes)
        if isinstance(training, DetectorTraining) and not training.data.holds_out:
            _log.warning("no images could be held out, so its figures are of those it learns from")
        if unfinished:
            training.restore(unfinished)
        for layer in training.layers:
            on_layer(layer)
        while not (reason := training.add_layer()):
            if output and checkpoint:
                model = training.so_far("the run was cut short")
                write(replace(model, notes=model.notes | remembered), partial_model(output))
                training.save(checkpoint)
            on_layer(training.layers[-1])
        if not training.layers:
            raise Error(f"no layer was trained: {reason}")
        model = training.finish(reason)
    model = replace(model, notes=model.notes | remembered)
    if output and checkpoint:
        write(model, output)
        partial_model(output).unlink(missing_ok=True)
        checkpoint.unlink(missing_ok=True)
    return model


def for_objects(settings: Settings, options: dict[str, Any], objects: Sequence[Sample]) -> Settings:
    """A few pictures are of a flat thing, such as a logo, and none is spare to try a mirror on."""
    if not are_flat(objects):
        return settings
    return replace(settings, mirror=bool(options.get("mirror")), turn=bool(settings.turn))


def mistakes_sheet(output: PathLike) -> Path:
    """cars.mistakes.png for cars.json."""
    stem = partial_model(output).name.rpartition(".partial")[0]
    return Path(output).with_name(f"{stem}.mistakes.png")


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
    validate(Model(Window(width := int(window[0]), height := int(window[1])), Sum(())))
    return width, height


def checked_min_size(size: Any) -> float:
    sides = np.atleast_1d(size)
    if sides.shape not in ((1,), (2,)) or not all(
        side in Between(1.0, 1e5) for side in sides.tolist()
    ):
        raise Error(f"min_size must be a number of pixels, or (width, height), not {size!r}")
    return float(sides.prod() ** (1 / len(sides)))


def deadline_after(time_budget: float | None) -> float:
    if time_budget is not None and time_budget not in (allowed := Between(0.0, with_low=False)):
        raise Error(f"time_budget must be {allowed}, in seconds, not {time_budget!r}")
    return time.monotonic() + (time_budget or math.inf)


def _is_xml(output: PathLike) -> bool:
    return ".xml" in map(str.lower, as_path(output).suffixes)


def _needs_channels(options: dict[str, Any]) -> bool:
    features = options.get("features", "auto")
    implied = options.get("colour") or options.get("strategy") == "poses"
    return bool(features == "channels" or (features == "auto" and implied))


def _features_asked_for(
    options: dict[str, Any], output: PathLike | None, unfinished: Path | None
) -> str | None:
    """By name, by the output's name, or by an unfinished run."""
    if (features := options.get("features", "auto")) != "auto":
        return str(features)
    if output and _is_xml(output):
        return _announced("haar", "an .xml file holds an OpenCV cascade")
    if not unfinished:
        return None
    features = str(header_of(unfinished)["features"])
    return features if features == "channels" else _announced(features, "the unfinished run did")


def _features_for(
    objects: Sequence[Sample], window: tuple[int, int] | None, needs_channels: bool
) -> str:
    """Channels, except for crops that are tiny or that come with the window to stretch them to."""
    if any(sample.boxes is not None for sample in objects):
        return "channels"
    areas = (crop.objects()[0, 2:].prod() for crop in objects[:: len(objects) // 20 + 1])
    if not window and np.median([*areas]) >= _SMALLEST_CROP**2:
        return "channels"
    if needs_channels:
        return _announced("channels", "colour and poses need them")
    why = "come with a window" if window else f"are smaller than {_SMALLEST_CROP} pixels"
    return _announced("haar", f"the crops {why}")


def _announced(features: str, reason: str) -> str:
    _log.warning("training on %s features, since %s", features, reason)
    return features
