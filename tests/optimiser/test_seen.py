"""Samples that a model was trained on prove no bound."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

import stumpc
from stumpc.data.fingerprints import training_note
from stumpc.data.samples import Sample
from stumpc.formats.arrays import as_samples
from stumpc.model import reference
from stumpc.optimiser.seen import is_training_data
from stumpc.optimiser.traffic import generator
from tests.optimiser.problems import SQUARES, photos_of_squares

pytestmark = pytest.mark.filterwarnings("ignore")
CATBOOST = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
ESTIMATORS = {
    "forest": lambda: ensemble.RandomForestClassifier(5, random_state=0),
    "ada": lambda: ensemble.AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=5), n_estimators=5, random_state=0
    ),
    "gradient": lambda: ensemble.GradientBoostingClassifier(
        n_estimators=3, max_depth=6, random_state=0
    ),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=3),
    "lightgbm": lambda: pytest.importorskip("lightgbm").LGBMClassifier(
        n_estimators=3, verbose=-1, n_jobs=1
    ),
    "xgboost": lambda: pytest.importorskip("xgboost").XGBClassifier(n_estimators=3, n_jobs=1),
    "catboost": lambda: pytest.importorskip("catboost").CatBoostClassifier(5, **CATBOOST),
    "catboost-lossguide": lambda: pytest.importorskip("catboost").CatBoostClassifier(
        5, grow_policy="Lossguide", **CATBOOST
    ),
}


def table(classes=2):
    return make_classification(
        8000, 8, n_informative=6, n_classes=classes, flip_y=0.1, class_sep=0.7, random_state=0
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_model_and_its_file_know_their_training_rows(kind, classes, tmp_path):
    X, y = table(classes)
    estimator = ESTIMATORS[kind]().fit(X[:2000], y[:2000])
    stumpc.write(estimator, tmp_path / "own.json")
    models = [stumpc.read(tmp_path / "own.json")]
    if hasattr(estimator, "save_model"):
        options = {"format": "json"} if "catboost" in kind else {}
        estimator.save_model(tmp_path / "theirs.json", **options)
        models.append(stumpc.read(tmp_path / "theirs.json"))
    for model in models:
        rows = as_samples(model.input, X)
        for seen in rows[:2000], rows[:2400], rows[:1600], rows[:2000].repeat(3, 0):
            assert is_training_data(model, seen)
        for new in rows[2000:], rows[2000:4000], rows[-300:], rows[-1:]:
            assert not is_training_data(model, new)


def test_training_rows_change_no_label():
    X, y = table()
    forest = ensemble.RandomForestClassifier(30, random_state=0).fit(X[:2000], y[:2000])
    short = stumpc.shorten(forest, X[:2000], max_changed=0.01)
    assert (short.notes["certified_changed"], short.notes["holds_for"]) == (0, "every input")
    labels, _ = reference.classify(short, as_samples(short.input, X[2000:]))
    assert labels.tolist() == forest.predict(X[2000:]).tolist()
    assert stumpc.shorten(forest, X[2000:4000], max_changed=0.05).notes["certified_changed"] > 0


@pytest.mark.slow
def test_a_comparison_on_training_rows_offers_no_bound():
    X, y = table()
    forest = ESTIMATORS["forest"]().fit(X[:2000], y[:2000])
    found = stumpc.compare(
        forest, X[:2000], methods=["boosting", "bounded-loss"], shapes=["portable"], max_loss=0.1
    )
    assert "trained on these samples" in found.skipped["bounded-loss"]
    assert not found.is_unseen


def test_a_detector_knows_its_training_photos():
    photos = photos_of_squares(generator(), 8)
    note = training_note([Sample(photo, np.empty((0, 4))) for photo in photos[:4]], [])
    model = replace(SQUARES, notes=note)
    assert not is_training_data(model, photos[4:])
    assert stumpc.shorten(model, photos, max_loss=0.1).notes["certified_loss"] == 0
