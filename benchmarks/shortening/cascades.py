"""Stock face cascades with max_loss=0.02, fitted on half of MIT+CMU and tested on the other half.

python -m benchmarks.shortening.cascades          shortens, tests, and saves the models in build/
python -m benchmarks.shortening.cascades speed    times those beside the exact scan and OpenCV

Add `default` or `alt` to run one cascade only. Add a number for that many Caltech face crops to
join the samples as small images, which makes the trial larger, and partly about them.
"""

import resource
import sys
import time
from itertools import product
from pathlib import Path

import cv2
import numpy as np

import stumpc
from benchmarks import datasets
from stumpc.compiler.pipeline import interpret
from stumpc.formats.training.overlap import overlaps

NAMES = "default", "alt"
CROPS = next((int(word) for word in sys.argv[1:] if word.isdecimal()), 0)


def stock(name: str) -> str:
    return f"{cv2.data.haarcascades}haarcascade_frontalface_{name}.xml"


def saved(name: str, half: int) -> Path:
    return Path("build", f"frontalface_{name}_{CROPS}_{half}.json")


def quality(names: list[str]) -> None:
    crops = np.load(datasets.data_folder() / "faces/caltech_web.npz")["images"]
    crops = np.random.default_rng(0).permutation(crops)[:CROPS]
    photos, boxes = datasets.annotated()
    for name, half in product(names, (0, 1)):
        model, start = stumpc.read(stock(name)), time.perf_counter()
        short = stumpc.shorten(model, [*photos[half::2], *crops], max_loss=0.02)
        seconds = time.perf_counter() - start
        stumpc.write(short, saved(name, half))
        tests = zip(photos[1 - half :: 2], boxes[1 - half :: 2], strict=True)
        pair = interpret(model), interpret(short)
        before, after, windows, true, kept, objects, stayed, new = np.sum(
            [tally(*pair, photo, truth) for photo, truth in tests], axis=0
        )
        print(
            f"{name}, fitted on half {half} in {seconds:.0f} s ({short.notes['loss_trial']}): "
            f"{before / windows:.1f} -> {after / windows:.1f} learners ({before / after:.2f}x), "
            f"{kept} of {true} true detections, {stayed} of {objects} objects, {new} new windows",
            flush=True,
        )
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def tally(
    original: stumpc.Detector, short: stumpc.Detector, photo: datasets.Pixels, truth: np.ndarray
) -> list[int]:
    scans = original.scan(photo), short.scan(photo)
    patches = scans[0].patches(scans[0].sample(scans[0].windows // 200, np.random.default_rng(0)))
    paths = (detector.path_lengths(patches).sum() for detector in (original, short))
    objects, left = (scan.detections(3).boxes for scan in scans)
    true, kept = ((overlaps(truth, found) >= 0.5).any(1) for found in (objects, left))
    stayed = (overlaps(objects, left) >= 0.5).any(1).sum()
    old, new = (set(scan.hits[["level", "row", "column"]].tolist()) for scan in scans)
    return [
        *paths,
        len(patches),
        true.sum(),
        (true & kept).sum(),
        len(objects),
        stayed,
        len(new - old),
    ]


def speed(names: list[str]) -> None:
    """One thread, end to end, the best of three interleaved rounds on every fourth test photo."""
    cv2.setNumThreads(1)
    photos = datasets.annotated()[0]
    for name, half in product(names, (0, 1)):
        peer = cv2.CascadeClassifier(stock(name))
        exact, short = stumpc.compile(stock(name)), stumpc.compile(saved(name, half))
        scans = (
            peer.detectMultiScale,
            lambda photo, detector=exact: detector.detect(photo, threads=1),
            lambda photo, detector=short: detector.detect(photo, threads=1),
        )
        tests = photos[1 - half :: 8]
        times = np.empty((3, len(tests), len(scans)))
        for turn, index, which in np.ndindex(times.shape):
            start = time.perf_counter()
            scans[which](tests[index])
            times[turn, index, which] = time.perf_counter() - start
        opencv, whole, shortened = times.min(0).sum(0)
        print(
            f"{name}, fitted on half {half}: {whole / shortened:.2f}x the exact scan, "
            f"{opencv / shortened:.1f}x OpenCV (exact: {opencv / whole:.1f}x)"
        )


if __name__ == "__main__":
    chosen = [name for name in NAMES if name in sys.argv] or list(NAMES)
    speed(chosen) if "speed" in sys.argv else quality(chosen)
