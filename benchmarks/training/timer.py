"""Times exported C, in the program that timer.c makes of it."""

import subprocess
from pathlib import Path

import numpy as np

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


def build(program: Path) -> None:
    """Beside a detector that was exported under the name `d`."""
    sources = "d.c", Path(__file__).with_name("timer.c").absolute()
    command = ["cc", "-O2", "-I.", *sources, "-lm", "-o", program.name]
    subprocess.run(command, cwd=program.parent, check=True)


def ask(process: subprocess.Popen, image: np.ndarray) -> tuple[float, int]:
    """The CPU seconds that this image takes, and its number of objects."""
    process.stdin.write(np.int32(np.atleast_3d(image).shape).tobytes() + image.tobytes())
    process.stdin.flush()
    seconds, count = process.stdout.readline().split()
    return float(seconds), int(count)
