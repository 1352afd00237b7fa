"""A detector on channels in each shape and instruction set, and on an emulated Cortex-M3.

    python -m benchmarks.scan.channels MODEL FOLDER [--images 20] [--frames 5]

Times are each image's least of five, interleaved, on one thread. The emulator gets the last images
of the folder padded to 320x240, must give Python's boxes, and has 128 KB of flash and 64 KB of RAM.
"""

import argparse
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import stumpc
from benchmarks.cortex_m import EXAMPLE
from stumpc.compiler.toolchain import usable_isas
from stumpc.formats.images import find_images, rgb


def time_builds(model: Path, images: list[np.ndarray]) -> None:
    builds = {isa: stumpc.compile(model, isa=isa) for isa in usable_isas()[:-1]}
    builds |= {shape: stumpc.compile(model, shape=shape) for shape in ("portable", "small")}
    least = np.full((len(images), len(builds)), np.inf)
    for _ in range(5):
        for row, image in zip(least, images, strict=True):
            for column, detector in enumerate(builds.values()):
                start = time.thread_time()
                detector.detect(image, threads=1)
                row[column] = min(row[column], time.thread_time() - start)
    for name, seconds in zip(builds, least.mean(0), strict=True):
        print(f"{name:9} {1000 * seconds:7.2f} ms")


def emulate(model: Path, images: list[np.ndarray]) -> None:
    detector, counts, stacks, objects = stumpc.compile(model), [], [], 0
    with tempfile.TemporaryDirectory() as folder:
        for image in images:
            frame = np.asarray(ImageOps.pad(Image.fromarray(image), (320, 240)))
            bits = frame >> np.array([3, 2, 3], np.uint8)
            frame = (bits << [3, 2, 3] | bits >> [2, 4, 2]).astype(np.uint8)  # as RGB565 holds it
            if not detector.window.colour:
                frame = np.asarray(Image.fromarray(frame).convert("L"))
            Image.fromarray(frame).save(picture := Path(folder, f"{len(counts)}.png"))
            settings = f"BUILD={folder}", f"MODEL={model.absolute()}", f"PICTURE={picture}"
            make = ["make", "-s", "-C", EXAMPLE, "run", *settings]
            printed = subprocess.run(
                make, input="", stdout=subprocess.PIPE, text=True, check=True
            ).stdout
            facts = dict(re.findall(r"(\w+) (\d+)", printed))
            boxes = [list(map(int, box.split())) for box in re.findall("box (.*)", printed)]
            if facts["status"] != "0" or boxes != detector.detect(frame).boxes.tolist():
                raise SystemExit(f"the boxes differ from Python's:\n{printed}")
            counts.append(int(facts["microseconds"]) / 1000)  # an instruction takes 1 ns
            stacks.append(int(facts["stack"]))
            objects += len(boxes)
    print(
        f"Cortex-M3: {np.mean(counts):.0f} M instructions a frame, {max(stacks):,} bytes of stack"
    )
    print(f"{objects} boxes in {len(images)} frames, all Python's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=20, help="to time")
    parser.add_argument("--frames", type=int, default=5, help="to emulate")
    options = parser.parse_args()
    paths = find_images(options.folder)[::-1]
    for run, count in ((time_builds, options.images), (emulate, options.frames)):
        if count:
            run(options.model, [np.ascontiguousarray(rgb(path)) for path in paths[:count]])


if __name__ == "__main__":
    main()
