"""Compile boosted classifiers and cascades into standalone C detectors.

    train / read / convert -> Model -> shorten -> Model -> export (C) -> build -> Detector

Each name is imported on first use, so detection does not pay for the trainers.
"""

from importlib import import_module

from stumpc.errors import Error

_HOMES = {
    "Model": "model",
    "read": "formats.models",
    "write": "formats.models",
    "convert": "formats.convert",
    "Detections": "runtime.detector",
    "Detector": "runtime.detector",
    "load": "runtime.detector",
    "set_threads": "runtime.threads",
    "compile": "compiler.pipeline",
    "export": "compiler.pipeline",
    "export_library": "compiler.pipeline",
    "train_cascade": "trainers.cascade",
    "extend_cascade": "trainers.incremental",
    "train_segmenter": "trainers.dct",
    "shorten": "optimiser.shorten",
    "to_networkx": "optimiser.graphs",
    "compare": "tasks.compare",
    "detect_many": "tasks.batch",
    "evaluate": "tasks.evaluate",
    "Tracker": "tasks.track",
    "CascadeClassifier": "tasks.dropin",
    "groupRectangles": "tasks.dropin",
}

__all__ = ["Error", *_HOMES]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'stumpc' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"stumpc.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
