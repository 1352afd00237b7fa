"""Compile boosted classifiers and cascades into standalone C detectors.

    train / read / convert -> Model -> shorten -> Model -> export (C) -> build -> Detector

Each name is imported on first use, so detection does not pay for the trainers.
"""

from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from stumpc.errors import Error

if TYPE_CHECKING:  # for editors and type checkers, which cannot follow `_HOMES`
    from stumpc.compiler.pipeline import compile as compile
    from stumpc.compiler.pipeline import export as export
    from stumpc.compiler.pipeline import export_library as export_library
    from stumpc.formats.boosters.convert import convert as convert
    from stumpc.formats.models import read as read
    from stumpc.formats.models import write as write
    from stumpc.model import Model as Model
    from stumpc.optimiser.graphs import to_networkx as to_networkx
    from stumpc.optimiser.shorten import shorten as shorten
    from stumpc.runtime.detector import Detections as Detections
    from stumpc.runtime.detector import Detector as Detector
    from stumpc.runtime.detector import load as load
    from stumpc.runtime.threads import set_threads as set_threads
    from stumpc.tasks.batch import detect_many as detect_many
    from stumpc.tasks.compare import compare as compare
    from stumpc.tasks.dropin import CASCADE_DO_CANNY_PRUNING as CASCADE_DO_CANNY_PRUNING
    from stumpc.tasks.dropin import CASCADE_DO_ROUGH_SEARCH as CASCADE_DO_ROUGH_SEARCH
    from stumpc.tasks.dropin import CASCADE_FIND_BIGGEST_OBJECT as CASCADE_FIND_BIGGEST_OBJECT
    from stumpc.tasks.dropin import CASCADE_SCALE_IMAGE as CASCADE_SCALE_IMAGE
    from stumpc.tasks.dropin import CascadeClassifier as CascadeClassifier
    from stumpc.tasks.dropin import groupRectangles as groupRectangles
    from stumpc.tasks.evaluate import evaluate as evaluate
    from stumpc.tasks.track import MultiTracker as MultiTracker
    from stumpc.tasks.track import Tracker as Tracker
    from stumpc.trainers.dct import train_segmenter as train_segmenter
    from stumpc.trainers.incremental import extend_cascade as extend_cascade
    from stumpc.trainers.train import train_cascade as train_cascade

__version__ = "0.3.0"

# SciPy and scikit-learn need these, which cannot be imported once the main thread has returned.
with suppress(RuntimeError):
    import_module("concurrent.futures.thread")
    import_module("concurrent.futures.process")

_HOMES = {
    "Model": "model",
    "read": "formats.models",
    "write": "formats.models",
    "convert": "formats.boosters.convert",
    "Detections": "runtime.detector",
    "Detector": "runtime.detector",
    "load": "runtime.detector",
    "set_threads": "runtime.threads",
    "compile": "compiler.pipeline",
    "export": "compiler.pipeline",
    "export_library": "compiler.pipeline",
    "train_cascade": "trainers.train",
    "extend_cascade": "trainers.incremental",
    "train_segmenter": "trainers.dct",
    "shorten": "optimiser.shorten",
    "to_networkx": "optimiser.graphs",
    "compare": "tasks.compare",
    "detect_many": "tasks.batch",
    "evaluate": "tasks.evaluate",
    "Tracker": "tasks.track",
    "MultiTracker": "tasks.track",
    "CascadeClassifier": "tasks.dropin",
    "groupRectangles": "tasks.dropin",
    "CASCADE_DO_CANNY_PRUNING": "tasks.dropin",
    "CASCADE_SCALE_IMAGE": "tasks.dropin",
    "CASCADE_FIND_BIGGEST_OBJECT": "tasks.dropin",
    "CASCADE_DO_ROUGH_SEARCH": "tasks.dropin",
}

__all__ = ["Error", *_HOMES]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'stumpc' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"stumpc.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
