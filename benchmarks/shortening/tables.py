"""The mean path of scikit-learn's AdaBoost with 200 stumps, on the half of each set not seen."""

import numpy as np
from sklearn import datasets
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import train_test_split

import stumpc
from stumpc.compiler.pipeline import interpret


def main() -> None:
    digits, digit = datasets.load_digits(return_X_y=True)
    sets = {
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "digits, odd or even": (digits, digit % 2),
        "Hastie": datasets.make_hastie_10_2(12_000, random_state=1),
    }
    print(f"{'':20}{'fast exit':>10}{'exact':>8}{'ratio':>7}{'changed':>9}")
    for name, (rows, labels) in sets.items():
        seen, unseen, classes, _ = train_test_split(rows, labels, test_size=0.5, random_state=1)
        booster = AdaBoostClassifier(n_estimators=200, random_state=0).fit(seen, classes)
        fast, exact = (
            interpret(stumpc.shorten(stumpc.convert(booster), seen, method=method))
            for method in ("fast-exit", "exact")
        )
        before, after = (each.path_lengths(unseen).mean() for each in (fast, exact))
        changed = np.count_nonzero(exact.predict(unseen) != booster.predict(unseen))
        print(f"{name:20}{before:10.1f}{after:8.1f}{before / after:6.1f}x{changed:9}")


if __name__ == "__main__":
    main()
