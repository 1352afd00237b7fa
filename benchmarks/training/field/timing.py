"""Times detection on decoded photos: CPU time on one thread, at each model's default threshold.

The contestants take turns at the whole series of photos, and a photo counts with its least time.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from benchmarks.training import timer
from benchmarks.training.field.runs import Run
from stumpc.formats.images import rgb

Times = dict[str, float]  # milliseconds for a photo, by contestant
_ROUNDS, _NETWORK_PHOTOS = 3, 4  # a network's time does not depend on the photo
_TIMED = "default", "one-class", "older"


def times_of(runs: list[Run], photos: int, yolo: str | None) -> dict[str, Times]:
    times = {}
    for data, own in groupby((run for run in runs if run.kind in _TIMED), lambda run: run.data):
        times[data.name] = _race(list(own), photos, yolo)
        (runs[0].results / f"{data.name}-times.json").write_text(json.dumps(times[data.name]))
        print(f"{data.name}: timed", file=sys.stderr)
    return times


def _race(runs: list[Run], photos: int, yolo: str | None) -> Times:
    valid = runs[0].data.valid()
    chosen = np.linspace(0, len(valid) - 1, min(photos, len(valid))).astype(int)
    images = [rgb(valid[number].source) for number in chosen]
    with ExitStack() as stack:
        contestants = {}
        for run in runs:
            python = stack.enter_context(run.start("serve", run.model, **timer.PIPES))
            in_c = stack.enter_context(subprocess.Popen(_exported(run), **timer.PIPES))
            contestants[f"{run.kind} Python"] = partial(_series, python, images)
            contestants[f"{run.kind} C"] = partial(_series, in_c, images)
        if network := _network(runs[0], yolo):
            contestants["YOLOv8n"] = network
        rounds = [{name: go() for name, go in contestants.items()} for _ in range(_ROUNDS)]
    least = {name: np.min([each[name] for each in rounds], 0) for name in contestants}
    for run in runs:
        if differing := np.sum(least[f"{run.kind} Python"][:, 1] != least[f"{run.kind} C"][:, 1]):
            print(f"{run.name}: C and Python differ on {differing} photos", file=sys.stderr)
    return {name: 1000 * float(rows[:, 0].mean()) for name, rows in least.items()}


def _series(process: subprocess.Popen, images: list[np.ndarray]) -> list[tuple[float, int]]:
    return [timer.ask(process, image) for image in images]


def _exported(run: Run) -> Path:
    if not (program := run.folder / "c" / "timer").exists():
        if run.start("export", run.model, program.parent).wait():
            raise SystemExit(f"{run.name}: the export failed")
        timer.build(program)
    return program


def _network(run: Run, yolo: str | None) -> Callable[[], list[tuple[float]]] | None:
    """YOLOv8n at the owner's input size, without its resizing and NMS."""
    side, classes = run.data.yolo_side, run.data.classes
    if not (path := run.results / f"yolov8n-{side}-{classes}.onnx").exists():
        if not yolo:
            return None
        command = [
            yolo,
            "-P",
            Path(__file__).with_name("networks.py"),
            str(side),
            str(classes),
            path,
        ]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    image = np.random.default_rng(0).random((1, 3, side, side), np.float32)

    def once() -> tuple[float]:
        start = time.thread_time()
        session.run(None, {"images": image})
        return (time.thread_time() - start,)

    return lambda: [once() for _ in range(_NETWORK_PHOTOS)]
