"""CamVid, building against the rest: accuracy, path length and frames a second.

With --validate, one quarter of the training frames stands in for the test frames.
"""

import argparse
import io
import time
import zipfile
from collections.abc import Callable
from functools import partial
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from threadpoolctl import threadpool_limits

import stumpc
from benchmarks.datasets import Pixels, data_folder
from stumpc.formats.masks import patches_at
from stumpc.model import Model, reference
from stumpc.model.columns import as_columns, tabulate

BUILDING, UNLABELLED = 1, 11
BOUNDS = 0.06, 0.08
RUN = 10  # frames in a row; every fourth run is kept for shortening
PATH_PIXELS = 400  # of each frame, at random
TIMED_FRAMES, ROUNDS = 10, 9


def frames(part: str) -> tuple[list[Pixels], NDArray[np.uint8]]:
    folder = data_folder() / "camvid"
    with np.load(folder / f"{part}_labels.npz") as stored:
        labels, names = stored["labels"], stored["names"]
    with zipfile.ZipFile(folder / f"{part}_images.zip") as archive:
        return [np.asarray(Image.open(io.BytesIO(archive.read(name)))) for name in names], labels


def accuracies(
    model: Model, images: list[Pixels], labels: NDArray[np.uint8]
) -> tuple[float, float]:
    """Over all labelled pixels, and the mean over the two classes."""
    known = labels != UNLABELLED
    building = labels[known] == BUILDING
    right = np.array(list(map(stumpc.compile(model).segment, images)))[known] == building
    return right.mean(), (right[building].mean() + right[~building].mean()) / 2


def mean_path(model: Model, images: list[Pixels]) -> float:
    rng, (table, features) = np.random.default_rng(0), as_columns(model)
    patches = (
        patches_at(image, model.input, rng.integers(image.size // 3, size=PATH_PIXELS))
        for image in images
    )
    rows = np.concatenate([tabulate(features, some) for some in patches])
    return reference.evaluate(table, rows).path.mean()


def seconds(segment: Callable[[Pixels], object], images: list[Pixels]) -> float:
    start = time.thread_time()
    for image in images:
        segment(image)
    return (time.thread_time() - start) / len(images)


def frame_rates(models: dict[str, Model], images: list[Pixels]) -> dict[str, float]:
    """On one thread, in interleaved rounds. The reference is not charged for cutting patches."""
    plain = models["boosted"]
    runs = {
        name: partial(seconds, partial(stumpc.compile(model).segment, threads=1), images)
        for name, model in models.items()
    }
    patches = patches_at(images[0], plain.input)
    runs["reference"] = partial(seconds, partial(reference.evaluate, plain), [patches])
    with threadpool_limits(1):
        rounds = [[run() for run in runs.values()] for _ in range(ROUNDS)]
    return dict(zip(runs, 1 / np.median(rounds, axis=0), strict=True))


def main(validate: int | None) -> None:
    images, labels = frames("train")
    if validate is None:
        unseen, answers = frames("test")
    else:
        held = slice(validate * len(images) // 4, (validate + 1) * len(images) // 4)
        unseen, answers = images[held], labels[held]
        images, labels = images[: held.start] + images[held.stop :], np.delete(labels, held, 0)
    is_spare = np.arange(len(images)) // RUN % 4 == 3  # a bound needs frames not trained on
    spare, images = (list(compress(images, part)) for part in (is_spare, ~is_spare))
    labels, start = labels[~is_spare], time.perf_counter()
    plain = stumpc.train_segmenter(images, labels, label=BUILDING, ignore=UNLABELLED, threads=1)
    print(f"trained on {len(images)} frames in {time.perf_counter() - start:.0f} s", flush=True)
    models = {
        "boosted": plain,
        "exact": stumpc.shorten(plain, spare),
        **{f"bound {b}": stumpc.shorten(plain, spare, max_loss=b, max_extra=b) for b in BOUNDS},
    }
    rates = frame_rates(models, unseen[:: len(unseen) // TIMED_FRAMES])
    print(f"{len(unseen)} frames  global  class average  path  frames/s  x reference")
    for name, model in models.items():
        overall, average = accuracies(model, unseen, answers)
        print(
            f"{name:10}{overall:8.3f}{average:15.3f}{mean_path(model, unseen):6.1f}"
            f"{rates[name]:10.0f}{rates[name] / rates['reference']:13.0f}"
        )
    print(f"the NumPy reference: {rates['reference']:.1f} frames/s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Segment CamVid's buildings.")
    parser.add_argument("--validate", type=int, choices=range(4), help="the quarter to hold out")
    main(**vars(parser.parse_args()))
