"""Exported C, built by `cc -O2` with and without -march=native, beside the model through Python.

python -m benchmarks.scan.exported [CASCADE...] [--size 640x480] [--rounds 5]

All run on one thread, interleaved, on the same pixels, and must give the same boxes.
"""

import argparse
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import stumpc
from benchmarks.scan.cascades import cascades, photos, timed

CC = "cc", "-O2", "-march=native"
_PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
# Answers each frame on its input with the seconds that it took, and its boxes.
TIMER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "d.h"

int main(void)
{
    static uint8_t pixels[WIDTH * HEIGHT];
    static d_box boxes[10000];
    const d_image image = {pixels, WIDTH, HEIGHT, WIDTH};
    size_t bytes = d_workspace_size(WIDTH, HEIGHT) + (1 << 22), count;
    void *workspace = malloc(bytes);
    struct timespec start, end;
    while (fread(pixels, sizeof pixels, 1, stdin)) {
        clock_gettime(CLOCK_MONOTONIC, &start);
        if (d_detect(&image, NULL, workspace, bytes, boxes, 10000, &count))
            return 1;
        clock_gettime(CLOCK_MONOTONIC, &end);
        printf("%.9f", end.tv_sec - start.tv_sec + 1e-9 * (end.tv_nsec - start.tv_nsec));
        for (d_box *box = boxes; box < boxes + count; box++)
            printf(" %d %d %d %d", box->x, box->y, box->width, box->height);
        puts("");
        fflush(stdout);
    }
}
"""


def race(path: Path, images: list[np.ndarray], rounds: int, folder: Path) -> np.ndarray:
    """Seconds for an image through Python and in each build: the mean of each image's median."""
    stumpc.export(path, folder, name="d")
    (folder / "timer.c").write_text(TIMER)
    size = f"-DHEIGHT={images[0].shape[0]}", f"-DWIDTH={images[0].shape[1]}"
    detector, times = stumpc.compile(path), np.zeros((rounds, len(images), 3))
    with ExitStack() as stack:
        timers = []
        for name, cc in (("native", CC), ("plain", CC[:-1])):
            subprocess.run(
                [*cc, *size, "d.c", "timer.c", "-lm", "-o", name], cwd=folder, check=True
            )
            timers.append(stack.enter_context(subprocess.Popen(folder / name, **_PIPES)))
        for turn, index in np.ndindex(rounds, len(images)):
            times[turn, index, 0], found = timed(detector.detect, images[index], threads=1)
            for column, timer in enumerate(timers, 1):
                timer.stdin.write(images[index].tobytes())
                timer.stdin.flush()
                times[turn, index, column], *boxes = map(float, timer.stdout.readline().split())
                if boxes != found.boxes.ravel().tolist():
                    raise SystemExit(f"{path.name}: the boxes differ from Python's")
    return np.median(times, axis=0).mean(axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cascades", nargs="*", default=["frontalface_default", "frontalface_alt"])
    parser.add_argument("--size", default="640x480")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    images = photos(options.size, 5)
    print("| Cascade | Python (ms) | C, `-march=native` | C, no flags |\n|---|--:|--:|--:|")
    for path in cascades(options.cascades):
        with tempfile.TemporaryDirectory() as folder:
            times = race(path, images, options.rounds, Path(folder))
        cells = " | ".join(f"{1000 * seconds:.2f}" for seconds in times)
        print(f"| `{path.stem.removeprefix('haarcascade_')}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
