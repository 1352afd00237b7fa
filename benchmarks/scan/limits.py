"""The scan on two threads, on a huge image, and with a cascade that accepts every window.

python -m benchmarks.scan.limits
"""

import resource

import numpy as np

import stumpc
from benchmarks.scan.cascades import cascades, photos, timed
from stumpc.model import All, Sum, Window


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    detector = stumpc.compile(cascades(["frontalface_default"])[0])
    images = photos("1920x1080", 2)

    huge = np.empty((6000, 8400), np.uint8)
    for top, left in np.ndindex(6, 6):
        huge[1000 * top :][:1000, 1400 * left :][:, :1400] = images[0][:1000, :1400]
    before = peak_megabytes()
    seconds, _ = timed(detector.detect, huge)
    grown = peak_megabytes() - before
    print(f"50 megapixels: {seconds:.2f} s, and {grown:.0f} MB more peak memory")

    times = np.zeros((15, 2))
    for turn, extra in np.ndindex(times.shape):
        times[turn, extra] = sum(timed(detector.detect, i, threads=1 + extra)[0] for i in images)
    one, two = np.median(times, axis=0) * 1000 / len(images)
    print(f"1080p: {one:.1f} ms on one thread, {two:.1f} ms on two: {one / two:.2f}x")

    everything = stumpc.compile(stumpc.Model(Window(24, 24, None, True), All((Sum(()),))))
    seconds, found = timed(everything.detect, photos("640x480", 1)[0], threads=1)
    print(f"Accepting everything, VGA: {found.neighbors.sum():,} hits grouped in {seconds:.2f} s")


if __name__ == "__main__":
    main()
