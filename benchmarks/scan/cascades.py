"""Scan speed beside OpenCV, end to end on the same pixels, in one interleaved run.

python -m benchmarks.scan [CASCADE...] [--sizes ...] [--photos N] [--shape S] [--isa I]
                          [--beside FOLDER] [--cached]

Prints a Markdown table of how many times faster stumpc is, and checks that the boxes are equal.
`--beside` also times the libraries that another version of stumpc saved there, as CASCADE.so.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import stumpc
from benchmarks.datasets import data_folder

SIZES = ("160x120", "640x480", "1920x1080", "4000x3000")


def cascades(names: list[str]) -> list[Path]:
    """Every cascade that OpenCV ships or loads from the shared folder, or those named."""
    stock = sorted(Path(cv2.data.haarcascades).glob("*.xml"))
    others = sorted((data_folder().parent / "cascades").rglob("*.xml"))
    loadable = [path for path in stock + others if "hog" not in path.stem]
    return [p for name in names for p in loadable if p.stem.endswith(name)] if names else loadable


def photos(size: str, count: int) -> list[np.ndarray]:
    """The photos as they are ("native"), or those nearest in size, cropped and resized to it."""
    paths = sorted((data_folder() / "photos").glob("*.jpg"))
    images = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]
    if size == "native":
        return images[:count]
    width, height = map(int, size.split("x"))
    images.sort(key=lambda image: abs(np.log(image.size / (width * height))))
    return [_fitted(image, width, height) for image in images[:count]]


def _fitted(image: np.ndarray, width: int, height: int) -> np.ndarray:
    zoom = max(width / image.shape[1], height / image.shape[0])
    if zoom > 1.5:  # a mosaic keeps the texture that enlarging would blur
        return np.pad(image, ((0, height), (0, width)), "symmetric")[:height, :width].copy()
    resized = cv2.resize(
        image, None, fx=zoom * 1.002, fy=zoom * 1.002, interpolation=cv2.INTER_AREA
    )
    return resized[:height, :width].copy()


def timed(call, *arguments, **options):
    start = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - start, result


def opencv(path: Path) -> cv2.CascadeClassifier:
    """OpenCV refuses a file that starts with a blank line, as one published cascade does."""
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, path.name)).write_bytes(path.read_bytes().lstrip())
        return cv2.CascadeClassifier(str(copy))


def race(peer, detectors, images, rounds: int) -> np.ndarray:
    """Seconds for all the images, OpenCV's and each detector's: the median of the rounds."""
    times = np.zeros((rounds, len(images), 1 + len(detectors)))
    for detector in detectors:
        detector.detect(images[0], threads=1)
    for turn, index in np.ndindex(rounds, len(images)):
        times[turn, index, 0], expected = timed(peer.detectMultiScale, images[index])
        # Whoever follows OpenCV finds the caches cold, so they take turns at it.
        for column, detector in list(enumerate(detectors, 1))[:: (-1) ** (turn + index)]:
            times[turn, index, column], found = timed(detector.detect, images[index], threads=1)
            if not np.array_equal(np.reshape(expected, (-1, 4)), found.boxes):
                raise SystemExit(f"{detector.name}: the boxes differ from OpenCV's")
    return np.median(times, axis=0).sum(axis=0)


def _milliseconds(seconds: float) -> str:
    return f"{float(f'{1000 * seconds:.3g}'):g} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cascades", nargs="*")
    parser.add_argument("--sizes", nargs="+", default=SIZES, help='WIDTHxHEIGHT or "native"')
    parser.add_argument("--photos", type=int, help="by default, about 1.5 megapixels' worth")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--shape", default="auto")
    parser.add_argument("--isa")
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--cached", action="store_true", help="do not time a first build")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    counts = dict(zip(SIZES, (18, 5, 1, 1), strict=True))
    images = [photos(size, options.photos or counts.get(size, 18)) for size in options.sizes]
    print("| Cascade | Build (s) |", " | ".join(options.sizes), "|")
    print("|---" + "|--:" * (1 + len(images)) + "|")
    for path in cascades(options.cascades):
        with tempfile.TemporaryDirectory() as empty:
            os.environ.update({} if options.cached else {"STUMPC_CACHE": empty})
            build, detector = timed(stumpc.compile, path, shape=options.shape, isa=options.isa)
        others = [stumpc.load(options.beside / f"{path.stem}.so")] if options.beside else []
        peer, cells = opencv(path), []
        for batch in images:
            theirs, ours, *other = race(peer, [detector, *others], batch, options.rounds)
            gains = [_milliseconds(ours / len(batch)), *(f"{it / ours:.2f}x" for it in other)]
            cells.append(f"{theirs / ours:.1f}x ({', '.join(gains)})")
        name = path.stem.removeprefix("haarcascade_")
        print(f"| `{name}` | {build:.1f} |", " | ".join(cells), "|", flush=True)
