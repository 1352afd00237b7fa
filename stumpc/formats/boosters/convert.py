"""Fitted estimators as models. They are known by class name, so no library is imported."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from stumpc.errors import Error
from stumpc.formats.boosters import lightgbm, scikit, xgboost
from stumpc.formats.boosters.trees import two_labels
from stumpc.model import Model, Threshold
from stumpc.model.validate import validate


def convert(estimator: Any) -> Model:
    """The model of a fitted binary classifier from stumpc, scikit-learn, XGBoost or LightGBM."""
    if isinstance(estimator, Model):
        return estimator
    if isinstance(own := getattr(estimator, "model_", None), Model):
        return own
    if isinstance(estimator, str | os.PathLike):
        raise Error(f"{estimator}: convert takes a fitted estimator; stumpc.read opens a file")
    name = type(estimator).__name__
    lineage = [f"{c.__module__.partition('.')[0]}.{c.__name__}" for c in type(estimator).__mro__]
    converter = next((_CONVERTERS[known] for known in lineage if known in _CONVERTERS), None)
    if {"stumpc.Detector", "stumpc.CascadeClassifier"}.intersection(lineage):
        raise Error(f"a {name} is already built; pass the model or the file that it was made from")
    if "sklearn.RegressorMixin" in lineage:
        raise Error(f"{name} is a regression model; only binary classifiers are supported")
    if "sklearn.ClassifierMixin" in lineage and not hasattr(estimator, "n_features_in_"):
        raise Error(f"this {name} is not fitted")
    if converter is None:
        supported = ", ".join(_CONVERTERS)
        raise Error(f"{name} is not supported; convert takes stumpc's estimators and {supported}")
    return validate(replace(converter(estimator), name=name))


def _labelled(importer: Callable[[Any], Model]) -> Callable[[Any], Model]:
    """For a library whose models hold no labels, but whose estimators do."""

    def converter(estimator: Any) -> Model:
        model = importer(estimator)
        return replace(model, head=Threshold(two_labels(estimator.classes_), model.head.link_scale))

    return converter


_CONVERTERS: dict[str, Callable[[Any], Model]] = {
    "sklearn.AdaBoostClassifier": scikit.ada_boost,
    "sklearn.GradientBoostingClassifier": scikit.gradient_boosting,
    "sklearn.HistGradientBoostingClassifier": scikit.histogram_boosting,
    "xgboost.XGBClassifier": _labelled(xgboost.from_estimator),
    "xgboost.Booster": xgboost.from_booster,
    "lightgbm.LGBMClassifier": _labelled(lightgbm.from_estimator),
    "lightgbm.Booster": lightgbm.from_booster,
}
