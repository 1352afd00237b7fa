"""Time and peak memory to read, store and build XGBoost's 1,000 trees of depth 8."""

import os
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import numpy as np

from stumpc.compiler.pipeline import compile
from stumpc.formats.models import read, write
from stumpc.model import rules

T = TypeVar("T")


def train(path: Path) -> None:
    """Noisy labels keep the trees close to full."""
    from xgboost import XGBClassifier

    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 30))
    y = X[:, :10].sum(1) + 6 * rng.normal(size=len(X)) > 0
    options = {"max_depth": 8, "learning_rate": 0.01, "min_child_weight": 0, "max_bin": 64}
    XGBClassifier(n_estimators=1000, n_jobs=1, **options).fit(X, y).save_model(path)


def step(name: str, work: Callable[[], T]) -> T:
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    users = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(user).ru_maxrss for user in users)
    print(f"{name:20}{seconds:6.1f} s{peak >> 10:6} MB at peak so far", flush=True)
    return result


def measure(path: Path) -> None:
    model = step("read XGBoost JSON", lambda: read(path))
    stored = path.with_name("stored.json")
    step("write stumpc JSON", lambda: write(model, stored))
    step("read stumpc JSON", lambda: read(stored))
    step("build, cold cache", lambda: compile(model))
    sizes = ", ".join(f"{file.name} {file.stat().st_size >> 20} MB" for file in (path, stored))
    print(f"{sum(1 for _ in rules.tests(model.rule)):,} nodes; {sizes}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["STUMPC_CACHE"] = folder
        for job in (train, measure):  # each in a process of its own, for a true peak
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(job, Path(folder, "xgboost.json")).result()
