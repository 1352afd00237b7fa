"""Interleaved timers for rows, here and in a peer's process.

lleaves needs an old llvmlite, so it and tl2cgen have an environment of their own:

    python -m venv peer && peer/bin/pip install lleaves 'llvmlite<0.45' tl2cgen scikit-learn
"""

import argparse
import hashlib
import pickle
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray

Timer = Callable[[int, int], float]  # from rows in a call, and calls, to the seconds for one


def parser(description: str) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("python", help="the Python of the peers' environment")
    made.add_argument("folder", type=Path, help="keeps trained models and the peers' slow builds")
    made.add_argument("--only", default="", help="a pattern for the names of the models to run")
    made.add_argument("--rounds", type=int, default=5)
    return made


def trained(folder: Path, learner: Any, X: NDArray[Any], y: NDArray[Any]) -> Any:
    return joblib.Memory(folder, verbose=0).cache(_fit)(learner, X, y)


def _fit(learner: Any, X: NDArray[Any], y: NDArray[Any]) -> Any:
    return learner.fit(X, y)


def timer(predict: Callable[..., object], X: NDArray[Any], **options: int) -> Timer:
    def seconds(size: int, calls: int) -> float:
        batches = [X[i * size % len(X) :][:size] for i in range(calls)]
        start = time.perf_counter()
        for batch in batches:
            predict(batch, **options)
        return (time.perf_counter() - start) / calls

    return seconds


def nanoseconds(timers: Sequence[Timer], size: int, calls: int, rounds: int) -> NDArray[Any]:
    """Each timer's median for a row."""
    seconds = [[each(size, calls) for each in timers] for _ in range(rounds)]
    return np.median(seconds, axis=0) * 1e9 / size


@contextmanager
def peer(
    name: str, python: str, folder: Path, model: Any, X: NDArray[Any]
) -> Iterator[tuple[Timer, NDArray[Any]]]:
    """A timer for lleaves or tl2cgen, and its answers for the first thousand rows."""
    if name == "lleaves":
        content = model.booster_.model_to_string().encode()
        key = hashlib.sha256(content).hexdigest()
    else:
        content, key = pickle.dumps(model), joblib.hash(model.predict(X[:1000]))
    files = folder / f"{key}.model", folder / "rows.npy", folder / "answers.npy"
    files[0].write_bytes(content)
    np.save(files[1], X)
    command, pipe = [python, "-P", Path(__file__).with_name("peer.py"), name], subprocess.PIPE
    with subprocess.Popen([*command, *files], stdin=pipe, stdout=pipe, text=True) as child:

        def seconds(size: int, calls: int) -> float:
            print(size, calls, file=child.stdin, flush=True)
            return float(child.stdout.readline())

        if "ready\n" not in child.stdout:
            raise SystemExit(f"{name} could not build the model")
        yield seconds, np.load(files[2])
