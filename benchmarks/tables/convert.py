"""The time to read a model file beside its own library's, and to build a large forest.

python -m benchmarks.tables.convert FOLDER    # the models are trained once, and kept there
"""

import os
import pickle
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import catboost
import lightgbm
import numpy as np
import xgboost
from sklearn.ensemble import RandomForestClassifier

import stumpc

ROUNDS = 7
LOADERS: dict[str, Callable[[str], object]] = {
    "lightgbm": lambda path: lightgbm.Booster(model_file=path),
    "xgboost": lambda path: xgboost.Booster({"nthread": 1}, model_file=path),
    "catboost": lambda path: catboost.CatBoost().load_model(path, Path(path).suffix[1:]),
}


def table(rows: int) -> tuple[Any, Any]:
    """Noise keeps the trees close to full."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 30))
    return X, X[:, :10].sum(1) + 3 * rng.normal(size=rows)


def train(folder: Path) -> None:
    X, value = table(4000)
    tasks = {"binary": value > 0, "classes": np.digitize(value, [-3, -1, 1, 3]), "values": value}
    for task, y in tasks.items():
        kind, rounds = (
            "Regressor" if task == "values" else "Classifier",
            60 if task == "classes" else 300,
        )
        usual = {"n_estimators": rounds, "learning_rate": 0.02}
        fitted = getattr(lightgbm, f"LGBM{kind}")(**usual, n_jobs=1, verbose=-1).fit(X, y)
        fitted.booster_.save_model(folder / f"lightgbm {task}.txt")
        fitted = getattr(xgboost, f"XGB{kind}")(**usual, n_jobs=1).fit(X, y)
        for form in ("json", "ubj"):
            fitted.save_model(folder / f"xgboost {task}.{form}")
        quiet = {"thread_count": 1, "silent": True, "allow_writing_files": False}
        fitted = getattr(catboost, f"CatBoost{kind}")(**usual, **quiet).fit(X, y)
        for form in ("json", "cbm"):
            fitted.save_model(str(folder / f"catboost {task}.{form}"), form)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def reading(folder: Path) -> Iterator[str]:
    yield "| File | Size | Its library | stumpc | Ratio |\n|---|--:|--:|--:|--:|"
    for path in sorted(folder.iterdir()):
        readers = partial(LOADERS[path.name.split()[0]], str(path)), partial(stumpc.read, path)
        theirs, ours = 1e3 * np.median([list(map(seconds, readers)) for _ in range(ROUNDS)], 0)
        size = f"{path.stat().st_size / 1e6:.1f} MB"
        yield f"| {path.name} | {size} | {theirs:.1f} ms | {ours:.1f} ms | {ours / theirs:.1f} |"


def forest(scratch: Path) -> Iterator[str]:
    X, value = table(50_000)
    fitted = RandomForestClassifier(100, max_features=1, random_state=0)
    model = stumpc.convert(fitted.fit(X, np.digitize(value, [-1, 1])))
    yield f"\n| A forest of {len(model.rule.columns):,} nodes | Time |\n|---|--:|"
    steps = {
        "convert": lambda: stumpc.convert(fitted),
        "write": lambda: stumpc.write(model, scratch / "forest.json"),
        "read": lambda: stumpc.read(scratch / "forest.json"),
        "compile, empty cache": lambda: stumpc.compile(model),
        "compile again": lambda: stumpc.compile(model),
        "compile, pickle, unpickle": lambda: pickle.loads(pickle.dumps(stumpc.compile(model))),
        "export C": lambda: stumpc.export(model, scratch),
    }
    for name, work in steps.items():
        yield f"| {name} | {seconds(work):.2f} s |"


if __name__ == "__main__":
    (kept := Path(sys.argv[1])).mkdir(exist_ok=True)
    if not any(kept.iterdir()):
        train(kept)
    print(*reading(kept), sep="\n")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["STUMPC_CACHE"] = scratch
        print(*forest(Path(scratch)), sep="\n")
