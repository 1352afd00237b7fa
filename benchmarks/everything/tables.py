"""The features whose input is table rows."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.base import ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier

import stumpc
from benchmarks.everything.clocks import (
    CLI,
    PEER,
    PYTHON,
    C,
    Clocks,
    built,
    call,
    cold,
    command,
    program,
)  # fmt: skip
from benchmarks.everything.inputs import Inputs
from stumpc.formats.tables.rows import read_rows
from stumpc.trainers import AdaBoost, MCBoost

_METHODS = "boosting", "exact", "region"


def predict_rows(inputs: Inputs) -> Clocks:
    """20,000 rows, 100 trees"""
    booster, (X, _) = inputs.booster(100), inputs.rows(20_000)
    timer = [built(booster, inputs.folder, Path(__file__).with_name("rows.c")), str(len(X))]
    return {
        PYTHON: call(stumpc.compile(booster).decision_function, X),
        C: lambda: float(subprocess.check_output(timer, input=X.tobytes())),
        PEER: call(booster.booster_.predict, X, raw_score=True, num_threads=1),
    }


def predict_classes(inputs: Inputs) -> Clocks:
    """20,000 rows, 4 x 50 trees"""
    X, y = inputs.rows(20_000)
    booster = LGBMClassifier(n_estimators=50, n_jobs=1, verbose=-1)
    booster.fit(X[:5000], (2 * y + (X[:, 0] > X[:, 1]))[:5000])
    return _predict_proba(inputs, booster, X)


def predict_forest(inputs: Inputs) -> Clocks:
    """20,000 rows, 30 full trees"""
    X, y = inputs.rows(20_000)
    return _predict_proba(inputs, RandomForestClassifier(30).fit(X[:5000], y[:5000]), X)


def _predict_proba(inputs: Inputs, estimator: ClassifierMixin, X: np.ndarray) -> Clocks:
    model = inputs.saved_model(estimator)
    return {
        PYTHON: call(stumpc.compile(model).predict_proba, X),
        CLI: command("predict", model, inputs.saved_rows(X)),
        PEER: call(estimator.predict_proba, X),
    }


def predict_csv(inputs: Inputs) -> Clocks:
    """10,000 rows, 100 trees"""
    booster, (X, _) = inputs.booster(100), inputs.rows(10_000)
    model, path = inputs.saved_model(booster), inputs.saved_rows(X)
    detector = stumpc.compile(model)
    return {
        PYTHON: call(lambda: detector.predict(read_rows(path, detector.input))),
        CLI: command("predict", model, path),
        C: program(built(model, inputs.folder), stdin=inputs.saved_rows(X, "bare.csv", False)),
        PEER: call(lambda: booster.predict(pd.read_csv(path))),
    }


def shorten_table(inputs: Inputs) -> Clocks:
    """5,000 rows, 100 stumps"""
    model, (X, _) = inputs.saved_model(inputs.booster(100, leaves=2)), inputs.rows(5000)
    return {
        PYTHON: call(stumpc.shorten, model, X),
        CLI: command("shorten", model, inputs.saved_rows(X), "-o", inputs.folder / "short.json"),
    }


def shorten_stages(inputs: Inputs) -> Clocks:
    """5,000 rows, 100 trees"""
    model, (X, _) = inputs.saved_model(inputs.booster(100)), inputs.rows(5000)
    words = inputs.saved_rows(X), "--max-changed", 0.01, "-o", inputs.folder / "short.json"
    return {
        PYTHON: call(stumpc.shorten, model, X, max_changed=0.01),
        CLI: command("shorten", model, *words),
    }


def compare(inputs: Inputs) -> Clocks:
    """5,000 rows, 3 cold builds"""
    model, (X, _) = inputs.saved_model(inputs.booster(100, leaves=2)), inputs.rows(5000)
    options = [f"--method={method}" for method in _METHODS]
    return {
        PYTHON: cold(call(stumpc.compare, model, X, methods=_METHODS, shapes=["vector"])),
        CLI: cold(command("compare", model, inputs.saved_rows(X), *options, "--shape=vector")),
    }


def adaboost(inputs: Inputs) -> Clocks:
    """2,000 rows, 50 stumps"""
    X, y = inputs.rows(2000)
    return {PYTHON: call(AdaBoost(50).fit, X, y), PEER: call(AdaBoostClassifier().fit, X, y)}


def adaboost_predict(inputs: Inputs) -> Clocks:
    """20,000 rows, not compiled"""
    X, y = inputs.rows(20_000)
    ours, theirs = (kind().fit(X[:1000], y[:1000]) for kind in (AdaBoost, AdaBoostClassifier))
    return {PYTHON: call(ours.predict, X), PEER: call(theirs.predict, X)}


def mcboost(inputs: Inputs) -> Clocks:
    """2,000 rows, 3 x 50 stumps"""
    return {PYTHON: call(MCBoost().fit, *inputs.rows(2000))}


FEATURES = (
    predict_rows, predict_classes, predict_forest, predict_csv, shorten_table, shorten_stages,
    compare, adaboost, adaboost_predict, mcboost,
)  # fmt: skip
