"""Several views against one, on faces in five poses and on pedestrians.

python -m benchmarks.multi_view.poses compare | views | pedestrians | cascade [FOLDER_FOR_PICTURES]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score, roc_curve

import stumpc
from benchmarks import datasets
from stumpc.cli.display import print_table
from stumpc.compiler.pipeline import interpret
from stumpc.data.overlap import overlaps
from stumpc.formats.images import grey
from stumpc.model import Window
from stumpc.model.samples import Patches
from stumpc.trainers import MCBQ, AdaBoost, MCBoost
from stumpc.trainers.multi.clusters import k_means_start, points

VIEWS, ROUNDS = 3, 50
COMPARED = 2  # views, as in the paper's comparison
POSES = (-2, -1, 0, 1, 2)
NEGATIVES = 7500
SEEDS = range(5)
FALSE_RATES = np.arange(301) / 1000


def faces(which: datasets.FaceSet, copies: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The patches that are not too flat to test, and their poses."""
    patches, _, poses = datasets.faces(which, copies=copies)
    usable = Patches(Window(24, 24), patches).usable
    return patches[usable], poses[usable]


def labelled(positives: np.ndarray, negatives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    X = np.concatenate([positives, negatives])
    return X, np.arange(len(X)) < len(positives)


def bootstrapped(patches: np.ndarray, poses: np.ndarray) -> list[np.ndarray]:
    """Training and test negatives: what a frontal or a profile detector takes for a face."""
    others, rng = datasets.background_patches(10_000), np.random.default_rng(0)
    detectors = [
        interpret(AdaBoost(50).fit(*labelled(patches[own], others)).model_)
        for own in (abs(poses) < 2, abs(poses) == 2)
    ]
    sets = []
    for held_out in (False, True):
        found = []
        for path in datasets.background_paths(held_out)[:: 1 if held_out else 4]:
            image = grey(path)
            for detector in detectors:
                scan = detector.scan(image, 1.5, threads=1)
                found += list(scan.patches(rng.permutation(scan.hits)[:20]))
        sets.append(rng.permutation(np.array(found))[:NEGATIVES])
    return sets


def contenders(patches, poses, negatives, **options) -> dict[str, list]:
    """Each method's classifiers. Those of one method have COMPARED * ROUNDS learners in all."""
    rng, data = np.random.default_rng(options["random_state"]), labelled(patches, negatives)
    means = k_means_start(points(Patches(Window(24, 24), patches)), COMPARED, rng)

    def one_for_each(groups: np.ndarray) -> list:
        parts = (labelled(patches[groups == group], negatives) for group in np.unique(groups))
        return [AdaBoost(ROUNDS, **options).fit(*part) for part in parts]

    return {
        "AdaBoost": [AdaBoost(COMPARED * ROUNDS, **options).fit(*data)],
        "k-means + AdaBoost": one_for_each(means),
        "pose labels + AdaBoost": one_for_each(poses + np.arange(len(poses)) % 2 > 0),
        "MCBoost from k-means": [MCBoost(COMPARED, ROUNDS, init="k-means", **options).fit(*data)],
        "MCBoost": [MCBoost(COMPARED, ROUNDS, **options).fit(*data)],
    }


def compare(folder: Path) -> None:
    """The paper's figure 12. Every method gets the same samples and seeds."""
    train, figure, rows = faces("poses_train", 2), Figure((11, 4.5), layout="constrained"), []
    negatives, unseen = bootstrapped(*train)
    X, y = labelled(faces("poses_test")[0], unseen)
    print(f"{len(negatives):,} negatives to train on, and {len(unseen):,} to test on")
    for variant, axes in zip(("discrete", "gentle"), figure.subplots(1, 2), strict=True):
        runs = [
            contenders(*train, negatives, variant=variant, random_state=seed, n_jobs=1)
            for seed in SEEDS
        ]
        for name in runs[0]:
            scores = [np.max([one.decision_function(X) for one in run[name]], 0) for run in runs]
            areas = [roc_auc_score(y, own) for own in scores]
            recall = np.mean([np.interp(FALSE_RATES, *roc_curve(y, own)[:2]) for own in scores], 0)
            figures = (f"{area:.4f}" for area in (np.mean(areas), min(areas), max(areas)))
            rows.append((f"{variant} {name}", *figures, f"{recall[FALSE_RATES == 0.01][0]:.1%}"))
            axes.plot(FALSE_RATES, recall, label=name)
        axes.set(title=variant, xlabel="false rate", ylabel="recall", ylim=(0.4, 1))
        axes.legend()
    figure.savefig(folder / "poses-roc.png")
    print_table(("", "mean AUC", "least", "most", "recall at 1% false"), rows)


def views(folder: Path) -> None:
    """The paper's figure 14: each view's share of the test faces, as the head turns."""
    data = labelled(faces("poses_train")[0], datasets.background_patches(NEGATIVES))
    (patches, poses), figure = faces("poses_test"), Figure((11, 4), layout="constrained")
    estimators = MCBoost(VIEWS, ROUNDS, init="k-means"), MCBQ(VIEWS, ROUNDS)
    for estimator, axes in zip(estimators, figure.subplots(1, 2), strict=True):
        name, found = type(estimator).__name__, estimator.fit(*data).predict_cluster(patches)
        print_shares(name, found, poses)
        axes.plot(POSES, shares_by_pose(found, poses).T, marker="o")
        axes.set(title=name, xlabel="pose", ylabel="share of the faces", xticks=POSES, ylim=(0, 1))
        estimator.centers_image().save(folder / f"poses-{name.lower()}-centres.png")
    figure.savefig(folder / "poses-views.png")


def cascade(folder: Path) -> None:
    """A cascade of MCBoost layers, and the view that it reports for each test face."""
    model = stumpc.train_cascade(
        faces("poses_train")[0], datasets.background_paths()[::4], (24, 24),
        strategy="mcboost", stages=8, augment_to=0, negatives=3000,
    )  # fmt: skip
    detector, (patches, poses) = stumpc.compile(model), faces("poses_test")
    found = [detector.detect(patch, min_neighbors=0).views for patch in patches]
    hit = np.array([len(own) > 0 for own in found])
    false = detector.predict(datasets.background_patches(40_000, held_out=True)).mean()
    print(f"accepts {hit.mean():.1%} of the test faces and {false:.2%} of background windows")
    print_shares("cascade", np.concatenate(found), poses[hit])


def shares_by_pose(found: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """As [view, pose], with the views ordered from left to right."""
    shares = np.array(
        [[np.mean(found[poses == p] == view) for p in POSES] for view in range(VIEWS)]
    )
    return shares[np.argsort(shares @ POSES)]


def print_shares(name: str, found: np.ndarray, poses: np.ndarray) -> None:
    print(f"{name}: normalised mutual information {normalized_mutual_info_score(poses, found):.2f}")
    rows = [(k, *(f"{x:.0%}" for x in row)) for k, row in enumerate(shares_by_pose(found, poses))]
    print_table(("view", *(f"pose {pose}" for pose in POSES)), rows)


def pedestrians(folder: Path) -> None:
    """The paper's figure 11. Every third image is held out; negatives lie clear of the people."""
    rng, sets = np.random.default_rng(0), ([], [])
    for index, (image, boxes) in enumerate(zip(*datasets.annotated("penn_fudan"), strict=True)):
        heights = rng.uniform(0.2, 0.7, (60, 1)) * min(image.shape)
        sizes = heights * (0.5, 1)
        others = np.hstack([rng.random((60, 2)) * (image.shape[::-1] - sizes), sizes])
        others = others[overlaps(others, boxes).max(1) < 0.15]
        people = [_person(image, box) for box in boxes]
        own = sets[index % 3 == 0]
        own += [(patch, True) for person in people for patch in (person, person[:, ::-1])]
        own += [(_person(image, box), False) for box in others]
    train, test = ([np.array(side) for side in zip(*own, strict=True)] for own in sets)
    multi = MCBoost(VIEWS, 30).fit(*train)
    multi.centers_image().save(folder / "pedestrian-centres.png")
    print("cluster sizes:", *multi.cluster_sizes_)
    for one in (AdaBoost(VIEWS * 30, variant="gentle").fit(*train), multi):
        print(
            type(one).__name__, f"AUC {roc_auc_score(test[1], one.decision_function(test[0])):.4f}"
        )


def _person(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A 16x32 window, with a margin around the box's height."""
    x, y = box[:2] + box[2:] / 2
    area = np.rint(np.array([x, y, x, y]) + 0.58 * box[3] * np.array([-0.5, -1, 0.5, 1]))
    return np.asarray(
        Image.fromarray(image).crop(tuple(area)).resize((16, 32), Image.Resampling.BILINEAR)
    )


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (compare, views, pedestrians, cascade)}
    if not sys.argv[1:] or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    jobs[sys.argv[1]](Path(*sys.argv[2:]))
