"""Train on each set of objects at the defaults, beside dlib, and test on its test images.

python -m benchmarks.training.objects FOLDER [SET...] [--seeds 1] [--limit 400] [--steps ...]

The steps are `dlib` and `train`, which leave their models in the folder, `score`, `scan`, and
`scaling`. Each training is a process of its own on one thread, and stumpc's start is timed too.
"""

import argparse
import json
import multiprocessing
import re
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import stumpc
from benchmarks.training import timer
from benchmarks.training.object_sets import SETS
from stumpc.compiler.pipeline import interpret
from stumpc.data.matching import judge
from stumpc.data.metrics import Evaluation
from stumpc.data.samples import classes_of
from stumpc.formats.images import pixels

STEPS = "dlib", "train", "score", "scan", "scaling"
_TIMED_IMAGES, _ROUNDS = 8, 3


def train_own(name: str, output: Path, seed: int, share: int = 1) -> None:
    training, _, backgrounds = SETS[name]()
    stumpc.train_cascade(training[::share], backgrounds, output=output, seed=seed, threads=1)


def train_peer(name: str, output: Path, images: int | None = None) -> float:
    from benchmarks.training import dlib_peer

    training, _, backgrounds = SETS[name]()
    return dlib_peer.train(training[:images], (backgrounds or [])[:images], output)


def measured(limit: int, train: Callable, name: str, output: Path, *more: object) -> None:
    output.unlink(missing_ok=True)
    resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
    seconds = train(name, output, *more) or time.process_time()
    megabytes = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) >> 10
    output.with_suffix(".cost").write_text(json.dumps([seconds, megabytes]))


def in_a_process(*arguments: object) -> bool:
    process = multiprocessing.get_context("spawn").Process(target=measured, args=arguments)
    process.start()
    process.join()
    if process.exitcode > 0:
        raise SystemExit("training failed")
    return not process.exitcode


def cost(model: Path) -> list[float]:
    return json.loads(model.with_suffix(".cost").read_text())


def peer_of(folder: Path, name: str):
    """If dlib was stopped, a detector of its own from a few images stands in, for timing only."""
    from benchmarks.training.dlib_peer import Peer

    paths = [folder / f"{name}-{kind}.svm" for kind in ("dlib", "few")]
    return next((Peer(path, SETS[name]().training) for path in paths if path.exists()), None)


def own_figures(path: Path, test: list) -> list[float]:
    detector = interpret(stumpc.read(path))
    loose, tight = (stumpc.evaluate(detector, test, iou=iou, threads=1) for iou in (0.5, 0.75))
    f1 = 2 * loose.true_positives / (loose.true_positives + loose.false_positives + loose.objects)
    at_default = f1[loose.thresholds > detector.policy.min_neighbors][-1]
    each = [own.average_precision for own in loose.classes.values()]
    precisions = loose.average_precision, tight.average_precision
    return [*precisions, at_default, f1.max(), *cost(path), *each]


def score(folder: Path, name: str, seeds: int) -> None:
    test = SETS[name]().test
    runs = [own_figures(folder / f"{name}-{seed}.json", test) for seed in range(seeds)]
    loose, tight, f1, best, seconds, megabytes, *each = np.mean(runs, 0)
    print(
        f"{name}: AP {loose:.3f} ({' '.join(f'{run[0]:.3f}' for run in runs)}), at 0.75 "
        f"{tight:.3f}; F1 {f1:.3f}, best {best:.3f}; {seconds:.1f} s, {megabytes:.0f} MB",
        *(f"{label} {value:.3f}" for label, value in zip(classes_of(test), each, strict=False)),
    )
    if (path := folder / f"{name}-dlib.svm").exists():
        from benchmarks.training.dlib_peer import zoomed

        peer, objects = peer_of(folder, name), sum(len(picture.boxes) for picture in test)
        found = [(*peer.ranked(zoomed(picture, peer.zoom)), picture) for picture in test]
        loose, tight = (
            Evaluation.of([judge(*each, iou) for each in found], objects, 1).average_precision
            for iou in (0.5, 0.75)
        )
        print(
            "  dlib: AP {:.3f}, at 0.75 {:.3f}; {:.1f} s, {} MB".format(loose, tight, *cost(path))
        )


def exported(model: Path) -> Path:
    if not (program := model.with_suffix("") / "timer").exists():
        stumpc.export(model, program.parent, name="d")
        timer.build(program)
    return program


def scan(folder: Path, name: str) -> None:
    """Milliseconds of CPU time: the mean of each image's least. dlib's resizing is not timed."""
    from benchmarks.training.dlib_peer import zoomed

    def seconds(call: Callable, *arguments: object, **options: object) -> float:
        start = time.thread_time()
        call(*arguments, **options)
        return time.thread_time() - start

    model, peer, test = folder / f"{name}-0.json", peer_of(folder, name), SETS[name]().test
    detector, times = stumpc.compile(model), []
    with subprocess.Popen(exported(model), **timer.PIPES) as program:
        for picture in test[:: len(test) // _TIMED_IMAGES]:
            image, theirs = pixels(picture.source), peer and zoomed(picture, peer.zoom)
            rounds = []
            for _ in range(_ROUNDS):
                in_c, count = timer.ask(program, image)
                python = seconds(detector.detect, image, threads=1)
                rounds.append((python, in_c, seconds(peer.scan, theirs) if peer else np.nan))
            if count != len(detector.detect(image)):
                raise SystemExit(f"{name}: C and Python find different boxes")
            times.append(np.min(rounds, 0))
    smallest = min(v.min_scale * np.sqrt(np.prod(v.box[2:])) for v in stumpc.read(model).views)
    python, in_c, dlib = 1000 * np.mean(times, 0)
    print(
        f"{name}: Python {python:.2f} ms, C {in_c:.2f} ms, dlib {dlib:.1f} ms: "
        f"{dlib / python:.1f}x and {dlib / in_c:.1f}x; "
        f"sizes from {smallest:.0f}, and for dlib from {peer.smallest if peer else np.nan:.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--limit", type=int, default=400, help="CPU seconds for a training")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    options = parser.parse_args()
    folder, limit, steps = options.folder.absolute(), options.limit, options.steps
    folder.mkdir(parents=True, exist_ok=True)
    for name in options.sets:
        is_for_dlib = "dlib" in steps and not name.startswith("all")  # it learns only one class
        if is_for_dlib and not in_a_process(limit, train_peer, name, folder / f"{name}-dlib.svm"):
            print(f"{name}: dlib was stopped at {limit} s")
            in_a_process(limit, train_peer, name, folder / f"{name}-few.svm", 2)
        for seed in range(options.seeds) if "train" in steps else ():
            in_a_process(limit, train_own, name, folder / f"{name}-{seed}.json", seed)
            (folder / f"{name}-{seed}" / "timer").unlink(missing_ok=True)
        if "score" in steps:
            score(folder, name, options.seeds)
        if "scan" in steps:
            scan(folder, name)
        if "scaling" in steps and name == "inria":
            in_a_process(limit, train_own, name, tenth := folder / "inria-tenth.json", 0, 10)
            print(f"{name}: a tenth of the images takes {cost(tenth)[0]:.1f} s")


if __name__ == "__main__":
    main()
