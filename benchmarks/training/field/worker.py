"""One job in a process of its own, with whichever checkout of stumpc is on PYTHONPATH."""

import json
import os
import re
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import stumpc


def as_one_class(samples: list) -> list:
    return [
        replace(
            sample,
            labels=np.full(len(sample.labels), "object"),
            ignored_labels=np.full(len(sample.ignored_labels), "object"),
            names=(),
        )
        for sample in samples
    ]


def train(entry: str, output: str, kind: str, options: str) -> None:
    """Prints what the whole process has cost, its start included."""
    data = entry
    if kind in ("one-class", "tenth"):
        from stumpc.data.sources import read_positives

        samples = read_positives(entry, several=True)
        data = as_one_class(samples) if kind == "one-class" else samples[::10]
    stumpc.train_cascade(data, output=output, restart=True, **json.loads(options))
    kilobytes = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    print(json.dumps({"cpu": sum(os.times()[:4]), "megabytes": kilobytes / 1024}))


def export(model: str, folder: str) -> None:
    stumpc.export(model, folder, name="d")


def serve(model: str) -> None:
    """Answers frames as timer.c does."""
    detector, frames = stumpc.compile(model), sys.stdin.buffer
    while shape := np.frombuffer(frames.read(12), np.int32).tolist():
        image = np.frombuffer(frames.read(np.prod(shape)), np.uint8).reshape(shape)
        start = time.process_time()
        found = detector.detect(image, threads=1)
        print(time.process_time() - start, len(found.boxes), flush=True)


if __name__ == "__main__":
    if not Path(stumpc.__file__).is_relative_to(os.environ["PYTHONPATH"]):
        sys.exit(f"{os.environ['PYTHONPATH']} is no checkout of stumpc")
    {"train": train, "export": export, "serve": serve}[sys.argv[1]](*sys.argv[2:])
