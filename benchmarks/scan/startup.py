"""`stumpc detect` on one VGA photo as a whole process, with a warm cache, beside a cv2 script.

python -m benchmarks.scan.startup
"""

import statistics
import subprocess
import sys

from benchmarks.datasets import data_folder
from benchmarks.scan.batch import CASCADE
from benchmarks.scan.cascades import timed

ROUNDS = 11
PEER = """
import sys, cv2
grey = cv2.cvtColor(cv2.imread(sys.argv[2]), cv2.COLOR_BGR2GRAY)
print(cv2.CascadeClassifier(sys.argv[1]).detectMultiScale(grey))
"""


def main() -> None:
    files = [CASCADE, data_folder() / "photos/cake_640x480.jpg"]
    commands = {
        "stumpc detect": ["-m", "stumpc", "detect", *files],
        "stumpc detect --json": ["-m", "stumpc", "detect", *files, "--json"],
        "cv2 script": ["-c", PEER, *files],
    }
    times = {name: [] for name in commands}
    for _ in range(1 + ROUNDS):  # the first warms the cache
        for name, arguments in commands.items():
            command = [sys.executable, *arguments]
            times[name].append(timed(subprocess.run, command, capture_output=True, check=True)[0])
    for name, (_, *seconds) in times.items():
        print(f"{name:22} median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
