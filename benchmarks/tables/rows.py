"""Rows a second beside lleaves, on one thread, in interleaved rounds.

lleaves needs an old llvmlite, and so an environment of its own:

    python -m venv peer && peer/bin/pip install lleaves 'llvmlite<0.45'
    python -m benchmarks.tables.rows peer/bin/python
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from sklearn.datasets import make_classification

import stumpc

MODELS: dict[str, dict[str, int]] = {
    "200 stumps": {"n_estimators": 200, "num_leaves": 2},
    "100 trees of depth 3": {"max_depth": 3, "num_leaves": 8},
    "100 trees of 31 leaves": {},
}
TRAINING_ROWS, TEST_ROWS, COLUMNS, ROUNDS = 10_000, 100_000, 64, 7
CALLS = {1: 2000, 10_000: 2, TEST_ROWS: 1}  # by the number of rows in a call

Timer = Callable[[int, int], float]


def timer(predict: Callable[..., object], X: NDArray[Any]) -> Timer:
    def seconds(size: int, calls: int) -> float:
        batches = [X[i * size % len(X) :][:size] for i in range(calls)]
        start = time.perf_counter()
        for batch in batches:
            predict(batch, threads=1)
        return (time.perf_counter() - start) / calls

    return seconds


@contextmanager
def peer(python: str, model: LGBMClassifier, X: NDArray[Any]) -> Iterator[tuple[Timer, Any]]:
    """A timer for lleaves, and the probabilities that it gives."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        files = folder / "model.txt", folder / "rows.npy", folder / "chances.npy"
        model.booster_.save_model(files[0])
        np.save(files[1], X)
        command = [python, "-P", Path(__file__).with_name("lleaves_peer.py"), *files]
        pipe = subprocess.PIPE
        child = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True))

        def seconds(size: int, calls: int) -> float:
            print(size, calls, file=child.stdin, flush=True)
            return float(child.stdout.readline())

        child.stdout.readline()
        yield seconds, np.load(files[2])


def main(python: str, seed: int) -> None:
    X, y = make_classification(
        TRAINING_ROWS + TEST_ROWS, COLUMNS, n_informative=48, random_state=seed
    )
    unseen = np.ascontiguousarray(X[TRAINING_ROWS:])
    print(f"{'ns a row':24}{'rows':>8}{'lleaves':>9}{'predict':>17}{'predict_proba':>17}")
    for name, options in MODELS.items():
        model = LGBMClassifier(n_jobs=1, verbose=-1, **options)
        detector = stumpc.compile(model.fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS]))
        with peer(python, model, unseen) as (lleaves, chances):
            np.testing.assert_allclose(detector.predict_proba(unseen)[:, 1], chances, atol=1e-12)
            timers = lleaves, timer(detector.predict, unseen), timer(detector.predict_proba, unseen)
            for size, calls in CALLS.items():
                rounds = [[seconds(size, calls) for seconds in timers] for _ in range(ROUNDS)]
                theirs, *ours = np.median(rounds, axis=0) * 1e9 / size
                cells = "".join(f"{own:9.0f} {theirs / own:6.1f}x" for own in ours)
                print(f"{name:24}{size:8}{theirs:9.0f}{cells}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time rows beside lleaves.")
    parser.add_argument("python", help="the Python of an environment that has lleaves")
    parser.add_argument("--seed", type=int, default=1, help="of the data; tuning used 0")
    main(**vars(parser.parse_args()))
