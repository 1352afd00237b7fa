"""Stock face cascades at max_loss=0.02: objects kept and speed, on photos that were not seen.

    python -m benchmarks.shortening.cascades [default] [alt] [--opencv]

Each is shortened on one half of MIT+CMU and tested on the other, both ways round; and shortened on
WIDER FACE and tested on COCO's people. Times are end to end, on one thread.
"""

import sys
import time
from functools import partial

import cv2
import numpy as np

import stumpc
from benchmarks import datasets
from benchmarks.shortening.clock import best_seconds
from stumpc.data.overlap import overlaps
from stumpc.formats.images import grey

NAMES = "default", "alt"
TIMED_PHOTOS = 24


def splits() -> dict[str, tuple[list, list]]:
    mit = datasets.annotated()[0]
    wider, people = (
        list(map(grey, sorted((datasets.data_folder() / name / "images").iterdir())))
        for name in ("wider_validation", "people")
    )
    return {
        "MIT+CMU, even / odd": (mit[::2], mit[1::2]),
        "MIT+CMU, odd / even": (mit[1::2], mit[::2]),
        "WIDER / COCO": (wider, people),
    }


def main(names: list[str], with_opencv: bool) -> None:
    cv2.setNumThreads(1)
    print("| Cascade | Samples / test | Seconds | Trial | Objects kept | Exact scan | OpenCV |")
    for split, (seen, unseen) in splits().items():
        for name in names:
            path = f"{cv2.data.haarcascades}haarcascade_frontalface_{name}.xml"
            start = time.process_time()
            short = stumpc.shorten(path, seen, max_loss=0.02)
            seconds = time.process_time() - start
            scans = [partial(stumpc.compile(each).detect, threads=1) for each in (path, short)]
            pairs = ([scan(photo).boxes for scan in scans] for photo in unseen)
            kept = np.concatenate([(overlaps(*pair) >= 0.5).any(1) for pair in pairs])
            peer = cv2.CascadeClassifier(path).detectMultiScale
            times = np.zeros(3)
            for photo in unseen[:: len(unseen) // TIMED_PHOTOS]:
                times[:2] += best_seconds([partial(scan, photo) for scan in scans], 3)
                times[2] += best_seconds([partial(peer, photo)], 1)[0] if with_opencv else np.nan
            exact, _, opencv = times / times[1]
            print(
                f"| {name} | {split} | {seconds:.0f} | {short.notes['loss_trial']} | "
                f"{kept.sum()} of {len(kept)} | {exact:.2f}x | {opencv:.0f}x |",
                flush=True,
            )


if __name__ == "__main__":
    main([name for name in NAMES if name in sys.argv] or list(NAMES), "--opencv" in sys.argv)
