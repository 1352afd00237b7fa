"""A folder of VGA JPEGs beside the usual cv2 loop, on the same cores, in one interleaved run.

python -m benchmarks.scan.batch [--images N] [--rounds N] [--threads N]
python -m benchmarks.scan.batch --memory 1000 10000

The second form runs `stumpc detect` as a whole process, and reads its peak memory from Linux.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

import stumpc
from benchmarks.datasets import data_folder
from benchmarks.scan.cascades import timed
from stumpc.runtime.threads import thread_count
from stumpc.tasks.batch.records import JSON_LINES

CASCADE = cv2.data.haarcascades + "haarcascade_frontalface_default.xml"
WITH_PEAK = """
import atexit, pathlib, stumpc.cli.main
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(status.read_text().split("VmHWM:")[1].split()[0]))
stumpc.cli.main.main()
"""


def fill(folder: Path, count: int) -> list[Path]:
    """The shared photos, cut to VGA, and then links to them in turn."""
    photos = sorted((data_folder() / "photos").glob("*.jpg"))
    paths = [folder / f"{number:07}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        if number < len(photos):
            ImageOps.fit(Image.open(photos[number]), (640, 480)).save(path, quality=90)
        else:
            path.hardlink_to(paths[number % len(photos)])
    return paths


def cv2_boxes(classifier: cv2.CascadeClassifier, path: Path) -> list[list[int]]:
    grey = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2GRAY)
    return np.reshape(classifier.detectMultiScale(grey), (-1, 4)).tolist()


def speed(folder: Path, count: int, rounds: int, threads: int) -> None:
    """Every side has its model loaded before the clock starts."""
    paths, output = fill(folder, count), folder / "boxes.jsonl"
    detector, classifier = stumpc.compile(CASCADE), cv2.CascadeClassifier(CASCADE)
    own, spare = threading.local(), [cv2.CascadeClassifier(CASCADE) for _ in range(threads)]
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(own, "one", spare.pop()))

    def loop() -> list:
        cv2.setNumThreads(threads)
        return [cv2_boxes(classifier, path) for path in paths]

    def pooled() -> list:
        cv2.setNumThreads(1)
        return list(pool.map(lambda path: cv2_boxes(own.one, path), paths))

    def batch() -> list:
        with output.open("wb") as file:
            for result in stumpc.detect_many(detector, folder, threads=threads):
                file.write(JSON_LINES.encode(result, detector.extras))
        return [json.loads(line)["boxes"] for line in output.read_text().splitlines()]

    sides = {"stumpc": batch, "cv2 loop": loop, "cv2, an image for each thread": pooled}
    times, expected = {name: [] for name in sides}, list(map(sorted, batch()))
    for _ in range(rounds):
        for name, side in sides.items():
            seconds, boxes = timed(side)
            if list(map(sorted, boxes)) != expected:
                raise SystemExit(f"{name}: the boxes differ")
            times[name].append(seconds)
    print(f"{count} images, {threads} threads, {sum(map(len, expected))} equal boxes")
    ours = statistics.median(times["stumpc"])
    for name, seconds in zip(times, map(statistics.median, times.values()), strict=True):
        print(f"{name:30} {count / seconds:6.1f} images/s {seconds / ours:5.1f}x stumpc's time")


def memory(folder: Path, count: int, threads: int) -> None:
    fill(folder, count)
    stumpc.compile(CASCADE)
    options = ["--threads", str(threads), "-o", folder / "boxes.jsonl"]
    command = [sys.executable, "-c", WITH_PEAK, "detect", CASCADE, folder, *options]
    seconds, run = timed(subprocess.run, command, capture_output=True, check=True)
    peak = int(run.stdout) / 1024
    print(f"{count:9,} images {seconds:6.1f} s {count / seconds:6.1f} images/s {peak:6.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=72)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=thread_count())
    parser.add_argument("--memory", type=int, nargs="+", metavar="IMAGES")
    options = parser.parse_args()
    for count in options.memory or [options.images]:
        with tempfile.TemporaryDirectory() as folder:
            if options.memory:
                memory(Path(folder), count, options.threads)
            else:
                speed(Path(folder), count, options.rounds, options.threads)


if __name__ == "__main__":
    main()
