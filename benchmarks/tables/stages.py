"""Rows in stages beside the plain model, in Python and exported C, on one thread and unseen rows.

    python -m benchmarks.tables.stages peer/bin/python FOLDER [--seeds 20]

With `--seeds`, it times nothing, and counts how often the bound holds for new splits of the rows.
"""

import ctypes
import hashlib
import re
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from sklearn.datasets import load_digits, make_classification, make_hastie_10_2
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from xgboost import XGBClassifier

import stumpc
from benchmarks.tables.rows import QUIET, QUIET_CATS
from benchmarks.tables.timing import Timer, nanoseconds, parser, peer, timer, trained

TIMED_ROWS = 50_000


def clusters(columns: int, seed: int) -> tuple[Any, Any, int, int]:
    """The rows, their labels, and how many are to train on and to shorten on."""
    X, y = make_classification(
        130_000, columns, n_informative=15, n_clusters_per_class=4, flip_y=0.02, random_state=seed
    )
    return X, y, 20_000, 60_000


def hastie() -> tuple[Any, Any, int, int]:
    X, y = make_hastie_10_2(120_000, random_state=0)
    return X, y > 0, 10_000, 60_000


def digits() -> tuple[Any, Any, int, int]:
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(X))
    return X[order], y[order], 700, 600


SLOW = {"n_estimators": 500, "learning_rate": 0.05}
forest = partial(RandomForestClassifier, random_state=0)
MODELS = {
    "LightGBM, 500 trees": (LGBMClassifier(**SLOW, **QUIET), partial(clusters, 40, 3), 0.002),
    "XGBoost, 500 trees": (XGBClassifier(**SLOW, n_jobs=1), partial(clusters, 30, 4), 0.002),
    "CatBoost, 1,000 trees": (CatBoostClassifier(**QUIET_CATS), hastie, 0.002),
    "forest, 100 trees": (forest(), hastie, 0.002),
    "forest, exact": (forest(), hastie, None),
    "AdaBoost, 200 stumps": (AdaBoostClassifier(n_estimators=200, random_state=0), hastie, 0.002),
    "LightGBM, digits": (LGBMClassifier(**QUIET), digits, 0.02),
}


def c_timer(model: stumpc.Model, X: NDArray[Any], folder: Path) -> Timer:
    """`classify_rows` of the exported file, built with no flag for this CPU."""
    with tempfile.TemporaryDirectory() as scratch:
        source, *_ = stumpc.export(model, scratch, name="m")
        built = folder.resolve() / f"{hashlib.sha256(source.read_bytes()).hexdigest()}.so"
        if not built.exists():
            subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", built], check=True)
    library, size = ctypes.CDLL(str(built)), ctypes.c_size_t
    library.m_workspace_size.restype = size
    room, classes = np.zeros(library.m_workspace_size(), "u1"), np.zeros(len(X), "i4")

    def classify(rows: NDArray[Any]) -> None:
        batch = rows.ctypes, size(len(rows)), size(rows.shape[1]), size(1)
        assert not library.m_classify_rows(
            *batch, room.ctypes, size(len(room)), classes.ctypes, None
        )

    return timer(classify, X)


def race(
    models: list[stumpc.Model], X: NDArray[Any], others: list[Timer], rounds: int, folder: Path
) -> None:
    X = np.resize(X, (TIMED_ROWS, X.shape[1]))
    python = [timer(stumpc.compile(model).predict, X, threads=1) for model in models]
    c = [c_timer(model, X, folder) for model in models]
    batches = nanoseconds([*python, *c], TIMED_ROWS, 1, 5 * rounds)
    singles = nanoseconds(python, 1, 1000, rounds)
    for way, (plain, short) in ("Python", batches[:2]), ("C", batches[2:]), ("one row", singles):
        print(f"  {way:8}{plain:7.0f} ->{short:6.0f} ns a row, {plain / short:.1f}x", flush=True)
    for other in others:
        own, theirs = nanoseconds([python[1], other], TIMED_ROWS, 1, rounds)
        print(f"  lleaves {theirs:7.0f} ns a row, {theirs / own:.0f}x")


def main(python: str, folder: Path, only: str, rounds: int, seeds: int) -> None:
    for name in (name for name in MODELS if re.search(only, name)):
        learner, data, bound = MODELS[name]
        X, y, training, fitting = data()
        fitted = trained(folder, learner, X[:training], y[:training])
        plain, shares = stumpc.convert(fitted), []
        X, whole = X[training:].astype(plain.input.precision), stumpc.compile(plain)
        for seed in range(seeds or 1):
            X = np.random.default_rng(seed).permutation(X) if seed else X
            start, unseen = time.process_time(), X[fitting:]
            short = stumpc.shorten(plain, X[:fitting], max_changed=bound, random_state=seed)
            seconds = time.process_time() - start
            shares.append(np.mean(stumpc.compile(short).predict(unseen) != whole.predict(unseen)))
            print(
                f"{name}: {short.rule} after {seconds:.1f} s, {shares[-1]:.3%} changed", flush=True
            )
        if seeds:
            print(
                f"  within the bound for {sum(np.array(shares) <= (bound or 0))} of {seeds} seeds"
            )
            continue
        with ExitStack() as stack:
            rows = np.resize(unseen, (TIMED_ROWS, X.shape[1]))
            lleaves = [peer("lleaves", python, folder, fitted, rows)] * ("LightGBM" in name)
            race(
                [plain, short],
                unseen,
                [stack.enter_context(one)[0] for one in lleaves],
                rounds,
                folder,
            )


if __name__ == "__main__":
    options = parser("Time rows in stages.")
    options.add_argument("--seeds", type=int, default=0)
    main(**vars(options.parse_args()))
