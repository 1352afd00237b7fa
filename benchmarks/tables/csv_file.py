"""`stumpc predict` on a large CSV file, beside a script of pandas and LightGBM.

python -m benchmarks.tables.csv_file [ROWS]

Both are whole processes on one core. The peer is timed with the same output, and with none.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification

ROUNDS = 3
PEER = """
import sys, lightgbm, numpy, pandas
booster = lightgbm.Booster(model_file=sys.argv[1])
score = booster.predict(pandas.read_csv(sys.argv[2]), raw_score=True, num_threads=1)
"""
PRINTING = """
answers = {"label": 1 * (score > 0), "probability": 1 / (1 + numpy.exp(-score)), "score": score}
pandas.DataFrame(answers).to_csv(sys.stdout, index=False)
"""


def main(rows: int, folder: Path) -> None:
    X, y = make_classification(rows, 30, n_informative=20, random_state=0)
    frame = pd.DataFrame(X.round(5)).add_prefix("x")
    files = folder / "model.txt", folder / "rows.csv"
    LGBMClassifier(n_jobs=1, verbose=-1).fit(frame[:5000], y[:5000]).booster_.save_model(files[0])
    frame.to_csv(files[1], index=False)
    commands = {
        "stumpc predict": ["-m", "stumpc", "predict"],
        "pandas and LightGBM": ["-c", PEER + PRINTING],
        "the same, printing nothing": ["-c", PEER],
    }
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    times = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, words in commands.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, *words, *files], stdout=subprocess.DEVNULL, check=True)
            times[name].append(time.perf_counter() - start)
    print(f"{rows:,} rows, {files[1].stat().st_size >> 20} MB")
    for name, seconds in times.items():
        print(f"{name:28} {min(seconds):.2f} s, {min(seconds) / min(times['stumpc predict']):.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 500_000, Path(scratch))
