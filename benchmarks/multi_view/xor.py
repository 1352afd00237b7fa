"""MCBoost on XOR layouts: blobs on a grid, of which the diagonal is positive.

python -m benchmarks.multi_view.xor
"""

import numpy as np
from sklearn.metrics import adjusted_rand_score

import stumpc
from stumpc.cli.display import print_table
from stumpc.model import reference
from stumpc.model.rules import graphs
from stumpc.trainers import AdaBoost, MCBoost

STARTS = 20
ROUNDS = 30


def layout(side: int, per_blob: int, rng: np.random.Generator) -> tuple:
    """Points, labels, and each point's column of the grid."""
    cells = np.repeat(np.indices((side, side)).reshape(2, -1).T, per_blob, axis=0)
    return cells + rng.normal(0, 0.12, cells.shape), cells[:, 0] == cells[:, 1], cells[:, 0]


def trial(estimator, side: int, seed: int) -> tuple[float, bool, int]:
    """Held-out accuracy, whether the clusters are the blobs, and the number of learners."""
    rng = np.random.default_rng(seed)
    estimator.set_params(random_state=seed, n_jobs=1).fit(*layout(side, 100, rng)[:2])
    X, y, blobs = layout(side, 500, rng)
    found = (
        getattr(estimator, "n_classifiers_", 1) == side
        and adjusted_rand_score(blobs[y], estimator.predict_cluster(X[y])) > 0.97
    )
    return estimator.score(X, y), found, len(list(graphs(estimator.model_.rule)))


def shortening(side: int) -> None:
    rng = np.random.default_rng(0)
    fitted = MCBoost(side, ROUNDS, init="random").fit(*layout(side, 100, rng)[:2])
    short = stumpc.shorten(fitted.decision_model(), layout(side, 500, rng)[0])
    path = reference.evaluate(short, layout(side, 500, rng)[0]).path.mean()
    print(
        f"{side}x{side}: shortened exactly, {path:.1f} tests a decision instead of {side * ROUNDS}"
    )


def main() -> None:
    rows = []
    for side in (2, 3):
        for name, estimator in {
            "AdaBoost": AdaBoost(side * ROUNDS),
            "MCBoost": MCBoost(side, ROUNDS, init="random"),
            "discrete votes": MCBoost(side, ROUNDS, init="random", variant="discrete"),
            "risk map 0.2": MCBoost(side, ROUNDS, init="random", risk_share=0.2),
            "restarted": MCBoost(side, ROUNDS, init="random", restart=True),
            "automatic K": MCBoost("auto", ROUNDS, init="random"),
        }.items():
            scores, found, sizes = np.array([trial(estimator, side, s) for s in range(STARTS)]).T
            figures = f"{np.median(scores):.1%}", int(found.sum()), f"{np.median(sizes):g}"
            rows.append((f"{side}x{side} {name}", *figures))
    print_table(("", "median accuracy", f"true clusters, of {STARTS}", "median learners"), rows)
    shortening(3)


if __name__ == "__main__":
    main()
