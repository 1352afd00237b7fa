"""Nanoseconds a row beside the quickest peers, on one thread, in interleaved rounds.

    python -m benchmarks.tables.rows peer/bin/python FOLDER

All give probabilities, or a regressor's values. `timing.py` says how to install the peers.
"""

import re
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from catboost import CatBoost, CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMModel, LGBMRegressor
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import stumpc
from benchmarks.tables.timing import nanoseconds, parser, peer, timer, trained

TRAINING_ROWS, TEST_ROWS = 10_000, 50_000
QUIET = {"n_jobs": 1, "verbose": -1}
QUIET_CATS = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
booster = partial(LGBMClassifier, **QUIET)
# Each with its columns and classes; a regressor has none.
MODELS: dict[str, tuple[Any, int, int]] = {
    "LightGBM, 200 stumps": (booster(n_estimators=200, num_leaves=2), 64, 2),
    "LightGBM, 100 trees of depth 3": (booster(max_depth=3, num_leaves=8), 64, 2),
    "LightGBM, 100 trees of 31 leaves": (booster(), 64, 2),
    "LightGBM, 5 classes": (booster(), 40, 5),
    "LightGBM, regression": (LGBMRegressor(**QUIET), 20, 0),
    "forest, 3 classes, 24 trees": (RandomForestClassifier(24, random_state=0), 20, 3),
    "forest, regression": (RandomForestRegressor(random_state=0), 20, 0),
    "CatBoost, 2 classes": (CatBoostClassifier(**QUIET_CATS), 20, 2),
    "CatBoost, 5 classes": (CatBoostClassifier(300, **QUIET_CATS), 20, 5),
    "CatBoost, regression, depth 10": (CatBoostRegressor(100, depth=10, **QUIET_CATS), 20, 0),
}


def data(columns: int, classes: int, seed: int) -> tuple[Any, Any]:
    count = TRAINING_ROWS + TEST_ROWS
    if not classes:
        return make_friedman1(count, columns, noise=1, random_state=seed)
    return make_classification(
        count, columns, n_informative=columns * 3 // 4, n_classes=classes, random_state=seed
    )


def main(python: str, folder: Path, only: str, rounds: int, seed: int) -> None:
    print(f"{'ns a row':34}{'rows':>7}{'stumpc':>9}  peers")
    for name in (name for name in MODELS if re.search(only, name)):
        learner, columns, classes = MODELS[name]
        X, y = data(columns, classes, seed)
        model = trained(folder, learner, X[:TRAINING_ROWS], y[:TRAINING_ROWS])
        detector, call = stumpc.compile(model), "predict_proba" if classes else "predict"
        X = X[TRAINING_ROWS:].astype(detector.input.precision)
        ours = getattr(detector, call)
        np.testing.assert_allclose(ours(X[:1000]), getattr(model, call)(X[:1000]), atol=1e-9)
        with ExitStack() as stack:
            peers = {}
            if isinstance(model, CatBoost):
                peers["CatBoost"] = timer(getattr(model, call), X, thread_count=1)
                X_by_column = np.asfortranarray(X)
                peers["by column"] = timer(getattr(model, call), X_by_column, thread_count=1)
            elif isinstance(model, RandomForestRegressor):  # too large for tl2cgen to build soon
                peers["scikit-learn"] = timer(model.predict, X)
            else:
                other = "lleaves" if isinstance(model, LGBMModel) else "tl2cgen"
                peers[other], theirs = stack.enter_context(peer(other, python, folder, model, X))
                last = (np.reshape(each, (1000, -1))[:, -1] for each in (ours(X[:1000]), theirs))
                np.testing.assert_allclose(*last, atol=1e-6)
                if other == "tl2cgen":
                    peers["scikit-learn"] = timer(getattr(model, call), X)
            for size, calls in ((TEST_ROWS, 1), (1, 1000 if "lleaves" in peers else 100)):
                timers = timer(ours, X, threads=1), *peers.values()
                own, *others = nanoseconds(timers, size, calls, rounds)
                cells = (
                    f"{p} {t:.0f} ({t / own:.1f}x)" for p, t in zip(peers, others, strict=True)
                )
                print(f"{name:34}{size:7}{own:9.0f}  {', '.join(cells)}", flush=True)


if __name__ == "__main__":
    options = parser("Time rows beside lleaves, tl2cgen, scikit-learn and CatBoost.")
    options.add_argument("--seed", type=int, default=1, help="of the data; tuning used 0")
    main(**vars(options.parse_args()))
