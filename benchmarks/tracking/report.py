"""The tracker's accuracy, speed and memory. A frame reported as lost counts as a miss.

python -m benchmarks.tracking.report first-frame | david | speed | unseen | paper [PNG] | memory
"""

import sys
import time
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.datasets import data_folder
from benchmarks.tracking import sequences
from benchmarks.tracking.sequences import PUBLIC, Sequence
from stumpc.cli.display import print_table
from stumpc.formats.training.overlap import overlaps
from stumpc.tasks.track import Tracker
from stumpc.tasks.track.geometry import Pose

SEEDS = range(5)
UNSEEN = range(200, 212)  # the settings were chosen on synthetic sequences below 124


class Track(NamedTuple):
    found: np.ndarray
    boxes: np.ndarray

    def hits(self, truth: dict) -> np.ndarray:
        frames = list(truth)
        shares = overlaps(self.boxes[frames], np.array(list(truth.values()))).diagonal()
        return self.found[frames] & (shares > 0.5)

    def errors(self, truth: dict) -> np.ndarray:
        """The distance between centres, in pixels."""
        offsets = self.boxes[list(truth)] - list(truth.values())
        return np.hypot(*(offsets[:, :2] + offsets[:, 2:] / 2).T)


def follow(tracker, sequence: Sequence, *examples) -> Track:
    box = tuple(map(round, sequence.boxes[0]))
    tracker.init(sequence.frames[0], box, *examples)
    steps = [(True, box), *map(tracker.update, sequence.frames[1:])]
    return Track(*map(np.array, zip(*steps, strict=True)))


def opencv_mil():
    import cv2

    cv2.setNumThreads(1)
    return cv2.TrackerMIL_create()


def first_frame() -> None:
    clips, rows = [sequences.public(name) for name in PUBLIC], []
    for name, options in {"default": {}, "fixed scale": {"follow_scale": False}}.items():
        hits = [
            np.array(
                [
                    follow(Tracker(random_state=s, **options), clip).hits(clip.boxes)[1:]
                    for s in SEEDS
                ]
            )
            for clip in clips
        ]
        shares = [own.mean() for own in hits]
        rows.append(
            (name, *(f"{x:.1%}" for x in (*shares, np.mean(shares), np.hstack(hits).mean())))
        )
    print_table(("above IoU 0.5", *PUBLIC, "mean", "all frames"), rows)


def david() -> None:
    """David's labels keep their first size. Resize them as the face that YuNet finds changes."""
    import cv2

    clip, sides = sequences.public("david"), {}
    faces = cv2.FaceDetectorYN.create(str(data_folder() / "yunet_n.onnx"), "", (640, 480), 0.5)
    for t in clip.boxes:
        lit = cv2.resize(cv2.equalizeHist(clip.frames[t]), (640, 480))
        if (found := faces.detect(np.dstack([lit] * 3))[1]) is not None:
            sides[t] = np.sqrt(found[0, 2] * found[0, 3])
    zooms = np.interp(list(clip.boxes), list(sides), list(sides.values()))
    zooms /= zooms[0]
    resized = {
        t: Pose.of(box).changed(np.log(zoom)).box
        for (t, box), zoom in zip(clip.boxes.items(), zooms, strict=True)
    }
    print(f"YuNet finds the face in {len(sides)} of {len(zooms)} labelled frames")
    print(f"its side is {zooms.min():.2f} to {zooms.max():.2f} of the first")
    fits = overlaps(*(np.array(list(own.values())) for own in (resized, clip.boxes))).diagonal()
    print(f"the resized labels score {np.mean(fits[1:] > 0.5):.1%} against the labels")
    hits = [follow(Tracker(random_state=seed), clip).hits(resized)[1:] for seed in SEEDS]
    print(f"the tracker scores {np.mean(hits):.1%} against the resized labels")


def speed(frames: int = 120) -> None:
    """The two trackers take turns, a sequence each."""
    rows = []
    for name in PUBLIC:
        clip, rates = sequences.public(name), []
        warm = Tracker()
        follow(warm, clip._replace(frames=[*clip.frames[:3], np.zeros_like(clip.frames[0])]))
        for tracker in (Tracker(), opencv_mil()):
            start = time.perf_counter()
            follow(tracker, clip._replace(frames=clip.frames[:frames]))
            rates.append(frames / (time.perf_counter() - start))
        rows.append((name, *(f"{rate:.0f}" for rate in rates), f"{rates[0] / rates[1]:.1f}x"))
    print_table(("frames a second", "stumpc", "OpenCV MIL", "ratio"), rows)


def unseen() -> None:
    """Synthetic sequences; then half of them again, with a target that vanishes for a while."""
    hits, lost, back = {"stumpc": [], "OpenCV MIL": []}, [], []
    for seed in UNSEEN:
        clip = sequences.synthetic(seed, 150)
        for name, tracker in zip(hits, (Tracker(), opencv_mil()), strict=True):
            hits[name].append(follow(tracker, clip).hits(clip.boxes)[1:])
    for seed in UNSEEN[::2]:
        clip = sequences.synthetic(seed, 150, vanishes=True)
        track = follow(Tracker(), clip)
        lost.append(~track.found[clip.absent])
        back.append(track.hits({t: box for t, box in clip.boxes.items() if t >= clip.absent.stop}))
    print_table(
        ("", "above IoU 0.5"), [(name, f"{np.mean(own):.1%}") for name, own in hits.items()]
    )
    print(f"lost in {np.mean(lost):.1%} of the frames without the target")
    print(f"on target in {np.mean(back):.1%} of the frames after it comes back elsewhere")


def paper(plot: str = "tracking-errors.png") -> None:
    """Learn from 30 labelled frames, and score on the rest. The plot is the paper's figure 16."""
    from matplotlib.figure import Figure

    figure, rows = Figure(figsize=(13, 3.5), layout="constrained"), {}
    for name, axes in zip(PUBLIC, figure.subplots(1, 3), strict=True):
        clip = sequences.public(name)
        given = np.random.default_rng(0).choice(list(clip.boxes)[1:], 29, replace=False)
        examples = [(clip.frames[t], clip.boxes[t]) for t in given]
        truth = {t: box for t, box in clip.boxes.items() if t and t not in given}
        for method in ("adaboost", "mcboost", "mcbq"):
            track = follow(Tracker(method), clip, examples)
            errors, share = track.errors(truth), track.hits(truth).mean()
            rows.setdefault(method, [method]).append(f"{share:.1%}, {errors.mean():.1f} px")
            axes.plot(list(truth), errors, label=method)
        axes.set(title=name, xlabel="frame", ylabel="centre error (pixels)")
        axes.legend()
    figure.savefig(plot)
    print_table(("above IoU 0.5, centre error", *PUBLIC), rows.values())


def memory() -> None:
    """Play a sequence back and forth, with the target lost and found on each pass. Linux only."""
    clip, tracker = sequences.synthetic(UNSEEN[0], vanishes=True), Tracker()
    tracker.init(clip.frames[0], clip.boxes[0])
    for number, frame in enumerate(islice(cycle(clip.frames + clip.frames[::-1]), 10_000), 1):
        tracker.update(frame)
        if number in (1000, 5000, 10_000):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            print(f"{number:6,} frames: {pages * 4096 / 1e6:.1f} MB resident")


if __name__ == "__main__":
    every = first_frame, david, speed, unseen, paper, memory
    jobs = {job.__name__.replace("_", "-"): job for job in every}
    if not sys.argv[1:] or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    jobs[sys.argv[1]](*sys.argv[2:])
