"""Train beside opencv_traincascade, on the same samples, features and targets, on one thread.

    python -m benchmarks.training.peer {haar,lbp} [REPEATS]
    python -m benchmarks.training.peer mining [STAGE]

opencv_traincascade must be on the PATH; OpenCV 3.4 is the last that has it. Times are CPU seconds.
"""

import os
import re
import resource
import struct
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import stumpc
from benchmarks import datasets
from benchmarks.datasets import Pixels
from stumpc.compiler.pipeline import interpret
from stumpc.data.sources import read_backgrounds
from stumpc.model import All, Model, Sum, reference
from stumpc.trainers.boosting.weak.catalogue import window_for
from stumpc.trainers.boosting.weak.pools import PatchPool
from stumpc.trainers.boosting.weak.search import Search
from stumpc.trainers.cascade.mining import Miner
from stumpc.trainers.cascade.stages import LayerContext, boost_to_targets
from stumpc.trainers.settings import Family, Settings

COUNT = 2000
TARGETS = Settings(min_hit_rate=0.995, max_false_alarm=0.5, compact=False)


def start_peer(
    folder: Path, faces: Pixels, backgrounds: list[Path], family: Family, stages: int
) -> subprocess.Popen[str]:
    samples = b"".join(b"\0" + face.astype("<i2").tobytes() for face in faces)
    (folder / "faces.vec").write_bytes(struct.pack("<iihh", len(faces), 24 * 24, 0, 0) + samples)
    (folder / "bg.txt").write_text("\n".join(map(str, backgrounds)) + "\n")
    options = (
        f"-data . -vec faces.vec -bg bg.txt -numPos {COUNT} -numNeg {COUNT} -numStages {stages} "
        f"-featureType {family.upper()} -numThreads 1 "
        "-precalcValBufSize 2600 -precalcIdxBufSize 1400"
    )
    command = ["stdbuf", "-oL", "opencv_traincascade", *options.split()]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)


def peer_stage(faces: Pixels, others: Pixels, family: Family) -> tuple[Model, float, float]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.pgm") for index in range(len(others))]
        for patch, path in zip(others, paths, strict=True):
            Image.fromarray(patch).save(path)
        with start_peer(Path(folder), faces, paths, family, 1) as peer:
            peer.stdout.read()
            usage = os.wait4(peer.pid, 0)[2]
        seconds = usage.ru_utime + usage.ru_stime
        return stumpc.read(Path(folder, "cascade.xml")), seconds, usage.ru_maxrss / 2**20


def own_stage(faces: Pixels, others: Pixels, family: Family) -> tuple[Model, float, float]:
    start, window = time.process_time(), window_for(family, 24, 24)
    rng = np.random.default_rng(0)

    def search(patches, positive):
        return Search(PatchPool(window, patches, family), positive, rng)

    context = LayerContext(window, TARGETS, rng, search)
    booster = context.booster(faces, others)
    threshold = boost_to_targets(booster, TARGETS)
    seconds = time.process_time() - start
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return Model(window, Sum(tuple(booster.terms), threshold)), seconds, memory


def stage_samples() -> list[Pixels]:
    """Faces and non-faces, to train and to test, that pass two stages of OpenCV's face cascade."""
    stock = stumpc.read(Path(cv2.data.haarcascades, "haarcascade_frontalface_default.xml"))
    start = replace(stock, rule=All(stock.rule.rules[:2]))
    sets = (
        datasets.faces("train").patches,
        datasets.background_patches(100_000),
        datasets.faces("test").patches,
        datasets.background_patches(60_000, held_out=True),
    )
    return [patches[reference.evaluate(start, patches).accepted] for patches in sets]


def compare_stages(family: Family, repeats: int) -> None:
    faces, others, test_faces, test_others = stage_samples()
    own_stage(faces[:COUNT], others[:COUNT], family)  # loads numba's cache
    rows = {"opencv_traincascade": [], "stumpc": []}
    for repeat in range(repeats):
        rng = np.random.default_rng(repeat)
        chosen = [rng.permutation(patches)[:COUNT] for patches in (faces, others)]
        for name, train in zip(rows, (peer_stage, own_stage), strict=True):
            model, seconds, memory = train(*chosen, family)
            yes, no = (reference.evaluate(model, x).score for x in (test_faces, test_others))
            bars = np.quantile(yes, np.linspace(0, 0.5, 501))
            least = min(np.mean(yes < bar) + np.mean(no >= bar) for bar in bars) / 2
            learners = len(getattr(model.rule, "rules", [model.rule])[0].terms)
            rows[name].append(
                (seconds, memory, learners, np.mean(yes < 0), np.mean(no >= 0), least)
            )
            show(f"{name} {repeat}", rows[name][-1])
    for name, results in rows.items():
        show(f"{name}, mean", np.mean(results, 0))
    peer, own = (np.mean(results, 0)[0] for results in rows.values())
    print(f"{peer / own:.0f}x faster")


def show(name: str, row: tuple[float, ...]) -> None:
    text = (
        "{:8.3f} s {:5.2f} GB {:5.1f} learners; held out: {:.2%} missed, {:.2%} false, {:.2%} least"
    )
    print(f"{name:26}", text.format(*row), flush=True)


def compare_mining(stages: int = 14) -> None:
    """Time the peer's mining for its last LBP stage, then mine as many with the same cascade."""
    paths = datasets.background_paths()
    with tempfile.TemporaryDirectory() as folder:
        with start_peer(
            Path(folder), datasets.faces().patches[:3000], paths, "lbp", stages
        ) as peer:
            for line in peer.stdout:
                if "POS count" in line:
                    start = cpu_seconds(peer.pid)
                elif match := re.search(r"acceptanceRatio +\d+ : (\S+)", line):
                    peer_seconds, peer_windows = (
                        cpu_seconds(peer.pid) - start,
                        COUNT / float(match[1]),
                    )
        model = stumpc.read(Path(folder, "cascade.xml"))
    window = replace(model.input, opencv_scan=False)  # so that no window is skipped
    detector = interpret(replace(model, input=window, rule=All(model.rule.rules[:-1])))
    miner = Miner.start(read_backgrounds(paths), window, 1, seed=0)
    start = time.process_time()
    windows = miner.refill(detector, COUNT, np.random.default_rng(0), 1, lambda found: None)
    seconds = time.process_time() - start
    for name, spent, seen in (
        ("opencv_traincascade", peer_seconds, peer_windows),
        ("stumpc", seconds, windows),
    ):
        print(
            f"{name:20} {spent:6.2f} s for {seen:12,.0f} windows: {spent / seen * 1e9:6.1f} ns each"
        )
    print(f"{peer_seconds / peer_windows / (seconds / windows):.0f}x faster a window")


def cpu_seconds(process: int) -> float:
    return int(Path(f"/proc/{process}/schedstat").read_text().split()[0]) / 1e9


if __name__ == "__main__":
    if sys.argv[1] == "mining":
        compare_mining(*map(int, sys.argv[2:]))
    else:
        compare_stages(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 3)
