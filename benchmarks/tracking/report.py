"""The tracker's accuracy, speed and memory. A frame reported as lost counts as a miss.

python -m benchmarks.tracking.report JOB

The jobs are first-frame, csrt, speed, several, lost, paper [PNG] and memory.

`csrt` and `speed` need opencv-contrib-python-headless in place of opencv-python-headless.
"""

import sys
import time
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.tracking import sequences
from benchmarks.tracking.sequences import GREY, HELD_OUT, TUNED, Sequence
from stumpc.cli.display import print_table
from stumpc.data.overlap import overlaps
from stumpc.tasks.track import MultiTracker, Tracker

SEEDS = range(5)
UNSEEN = range(200, 212)  # synthetic sequences that chose no setting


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
    return _cv2().TrackerMIL_create()


def _cv2():
    import cv2

    cv2.setNumThreads(1)
    return cv2


def first_frame() -> None:
    _accuracy({f"seed {seed}": Tracker(random_state=seed) for seed in SEEDS}, GREY)


def csrt() -> None:
    _accuracy({"CSRT": _Csrt()}, ())


class _Csrt:
    """On frames in cv2's order."""

    def init(self, frame, box):
        self._tracker = _cv2().TrackerCSRT_create()
        self._tracker.init(_cv2().cvtColor(frame, _cv2().COLOR_RGB2BGR), box)

    def update(self, frame):
        return self._tracker.update(_cv2().cvtColor(frame, _cv2().COLOR_RGB2BGR))


def _accuracy(trackers: dict, others: tuple[str, ...]) -> None:
    shares = {}
    for name in (*TUNED, *HELD_OUT, *others):
        clip = sequences.public(name)
        shares[name] = [
            follow(each, clip).hits(clip.boxes)[1:].mean() for each in trackers.values()
        ]
    for title, names in {"tuned": TUNED, "held out": HELD_OUT, "all": TUNED + HELD_OUT}.items():
        shares[f"mean, {title}"] = np.mean([shares[name] for name in names], 0)
    rows = [(name, *(f"{x:.1%}" for x in (*own, np.mean(own)))) for name, own in shares.items()]
    print_table(("above IoU 0.5", *trackers, "mean"), rows)


def _seconds(tracker, frames: list) -> float:
    start = time.perf_counter()
    for frame in frames:
        tracker.update(frame)
    return (time.perf_counter() - start) / len(frames)


def speed(frames: int = 40) -> None:
    """The two trackers take turns, a sequence each. The first frames learn most, so they count."""
    rows, times = [], []
    for name in (*TUNED, *HELD_OUT):
        clip, own = sequences.public(name), []
        for tracker in (Tracker(), _cv2().TrackerCSRT_create()):
            tracker.init(clip.frames[0], tuple(map(round, clip.boxes[0])))
            own.append(1000 * _seconds(tracker, clip.frames[1 : frames + 1]))
        times.append(own)
    for name, (ours, theirs) in zip(
        (*TUNED, *HELD_OUT, "mean"), [*times, np.mean(times, 0)], strict=True
    ):
        rows.append((name, f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.1f}x"))
    print_table(("ms a frame", "stumpc", "CSRT", "ratio"), rows)


def several(frames: int = 60) -> None:
    """One box, once and ten times over, so that every target is equally hard."""
    clip, rows = sequences.public("dancer"), []
    for zoom in (1, 3):
        images = [each.repeat(zoom, 0).repeat(zoom, 1) for each in clip.frames[:frames]]
        times = []
        for count in (1, 10):
            trackers = MultiTracker()
            for _ in range(count):
                trackers.add(images[0], np.multiply(clip.boxes[0], zoom))
            times.append(1000 * _seconds(trackers, images[1:]))
        size = "{1}x{0}".format(*images[0].shape)
        rows.append((size, *(f"{each:.2f}" for each in times), f"{times[1] / times[0]:.1f}x"))
    print_table(("ms a frame", "one", "ten", "ratio"), rows)


def lost() -> None:
    """A target vanishes for 40 frames. In the synthetic sequences, it comes back elsewhere."""
    kinds = {
        "synthetic": (sequences.synthetic(seed, 150, vanishes=True) for seed in UNSEEN),
        "painted over": (
            sequences.painted_over(sequences.public(name), range(30, 70)) for name in HELD_OUT
        ),
    }
    rows = []
    for kind, clips in kinds.items():
        shares = []
        for clip in clips:
            track = follow(Tracker(), clip._replace(frames=clip.frames[:150]))
            later = {t: box for t, box in clip.boxes.items() if clip.absent.stop <= t < 150}
            shares.append((np.mean(~track.found[clip.absent]), track.hits(later).mean()))
        rows.append((kind, *(f"{share:.1%}" for share in np.mean(shares, 0))))
    print_table(("", "reported lost while away", "above IoU 0.5 afterwards"), rows)


def paper(plot: str = "tracking-errors.png") -> None:
    """Learn from 30 labelled frames, and score on the rest. The plot is the paper's figure 16."""
    from matplotlib.figure import Figure

    figure, rows = Figure(figsize=(13, 3.5), layout="constrained"), {}
    for name, axes in zip(GREY, figure.subplots(1, 3), strict=True):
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
    print_table(("above IoU 0.5, centre error", *GREY), rows.values())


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
    every = first_frame, csrt, speed, several, lost, paper, memory
    jobs = {job.__name__.replace("_", "-"): job for job in every}
    if not sys.argv[1:] or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    jobs[sys.argv[1]](*sys.argv[2:])
