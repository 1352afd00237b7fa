"""Instructions for a 320x240 frame on an emulated Cortex-M3, by the way the model was shortened.

python -m benchmarks.cortex_m [METHOD...] [--shapes integer small] [--frames 3]
python -m benchmarks.cortex_m changes       what integer arithmetic changes, on all the photos
python -m benchmarks.cortex_m loss          what the bounded loss costs, on all the photos

It runs examples/cortex-m. Models are shortened on the photos of MIT+CMU, and
kept in build/; the frames come from other photos.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import stumpc
from benchmarks import datasets
from benchmarks.scan.cascades import cascades, photos
from stumpc.compiler.changes import integer_changes
from stumpc.compiler.footprint import footprint
from stumpc.compiler.pipeline import interpret
from stumpc.data.overlap import overlaps

EXAMPLE = Path(__file__).parents[1] / "examples/cortex-m"
METHODS = "plain", "bounded-loss"


def shortened(method: str) -> stumpc.Model:
    model, saved = stumpc.read(cascades(["frontalface_alt"])[0]), Path(f"build/m3_{method}.json")
    if method == "plain":
        return model
    if not saved.exists():
        stumpc.write(stumpc.shorten(model, datasets.annotated()[0], max_loss=0.02), saved)
    return stumpc.read(saved)


def emulate(model: stumpc.Model, shape: str, frames: list[np.ndarray]) -> tuple[float, int]:
    """The mean count of instructions, and the deepest stack. Boxes must be Python's."""
    detector, counts, stacks = interpret(model), [], []
    with tempfile.TemporaryDirectory() as folder:
        stumpc.export(model, folder, name="detector", shape=shape)
        for frame in frames:
            frame.tofile(Path(folder, "frame.raw"))
            make = ["make", "-s", "-C", EXAMPLE, "run", f"BUILD={folder}", "FLASH=1M", "RAM=256K"]
            printed = subprocess.run(make, input="", capture_output=True, text=True, check=True)
            facts = dict(re.findall(r"(\w+) (\d+)", printed.stdout))
            boxes = [list(map(int, box.split())) for box in re.findall("box (.*)", printed.stdout)]
            if facts["status"] != "0" or boxes != detector.detect(frame).boxes.tolist():
                raise SystemExit(f"the boxes differ from Python's:\n{printed.stdout}")
            counts.append(1000 * int(facts["microseconds"]))  # an instruction takes 1 ns
            stacks.append(int(facts["stack"]))
    return float(np.mean(counts)), max(stacks)


def objects_kept(images: list[np.ndarray]) -> tuple[int, int]:
    pair = interpret(shortened("plain")), interpret(shortened("bounded-loss"))
    found = ([detector.detect(image).boxes for detector in pair] for image in images)
    kept = np.concatenate([(overlaps(*boxes) >= 0.5).any(1) for boxes in found])
    return kept.sum(), len(kept)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(METHODS))
    parser.add_argument("--shapes", nargs="+", default=["integer", "small"])
    parser.add_argument("--frames", type=int, default=3)
    options = parser.parse_args()
    if options.methods == ["changes"]:
        print(integer_changes(shortened("plain"), photos("native", 18)))
        return
    if options.methods == ["loss"]:
        print("{} of {} objects stay".format(*objects_kept(photos("native", 18))))
        return
    frames = photos("320x240", options.frames)
    print("| Code | Shape | Instructions | Flash | Workspace | Stack (bound) |")
    print("|---|---|--:|--:|--:|--:|")
    for method in options.methods:
        model = shortened(method)
        for shape in options.shapes:
            count, stack = emulate(model, shape, frames)
            needs = footprint(model, (320, 240), shape=shape)
            sizes = f"{needs.flash:,} | {needs.workspace:,} | {stack:,} ({needs.stack:,})"
            print(
                f"| {method} | {shape} | {count / 1e6:.0f} M | {sizes} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
