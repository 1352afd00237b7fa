"""`predict` of 200-stump AdaBoost models before and after exact shortening, on held-out rows."""

import timeit
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import datasets
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import train_test_split

import stumpc

ROWS, ROUNDS = 20_000, 25


def data() -> Iterator[tuple[str, NDArray[Any], NDArray[Any]]]:
    yield "breast cancer", *datasets.load_breast_cancer(return_X_y=True)
    X, digit = datasets.load_digits(return_X_y=True)
    yield "digits", X, digit % 2
    yield "Hastie", *datasets.make_hastie_10_2(4000, random_state=0)


def main() -> None:
    columns = "auto", "portable", "branches"
    print(f"{'ns a row, plain / shortened':28}" + "".join(f"{shape:>14}" for shape in columns))
    for name, X, y in data():
        X, held_out, y, _ = train_test_split(X, y, random_state=0)
        rows = np.random.default_rng(0).choice(held_out, ROWS).astype(np.float32)
        plain = stumpc.convert(AdaBoostClassifier(n_estimators=200, random_state=0).fit(X, y))
        models, line = (plain, stumpc.shorten(plain, X)), f"{name:28}"
        for shape in columns:
            calls = [
                partial(stumpc.compile(m, shape=shape).predict, rows, threads=1) for m in models
            ]
            rounds = [[timeit.timeit(call, number=1) for call in calls] for _ in range(ROUNDS)]
            before, after = np.median(rounds, axis=0) * 1e9 / ROWS
            line += f"{before:8.0f} /{after:4.0f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
