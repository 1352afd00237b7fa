"""Fitted estimators as models. They are known by class name, so no library is imported."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from stumpc.errors import Error
from stumpc.formats.boosters import catboost, lightgbm, scikit, xgboost
from stumpc.model import Model

_CONVERTERS: dict[str, Callable[[Any], Model]] = {
    "sklearn.AdaBoostClassifier": scikit.ada_boost,
    **{
        f"sklearn.{family}{task}": converter
        for family, converter in (
            ("GradientBoosting", scikit.gradient_boosting),
            ("HistGradientBoosting", scikit.histogram_boosting),
            ("RandomForest", scikit.forest),
            ("ExtraTrees", scikit.forest),
            ("DecisionTree", scikit.forest),
        )
        for task in ("Classifier", "Regressor")
    },
    "xgboost.XGBModel": xgboost.from_estimator,
    "xgboost.Booster": xgboost.from_booster,
    "lightgbm.LGBMModel": lightgbm.from_estimator,
    "lightgbm.Booster": lightgbm.from_booster,
    "catboost.CatBoost": catboost.from_estimator,
}
_SUPPORTED = (
    "stumpc's estimators; scikit-learn's trees, forests, gradient boosting and AdaBoostClassifier; "
    "and the models of XGBoost, LightGBM and CatBoost"
)


def convert(estimator: Any) -> Model:
    """The model of fitted trees from stumpc, scikit-learn, XGBoost, LightGBM or CatBoost."""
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
    predicts = {"sklearn.ClassifierMixin", "sklearn.RegressorMixin", "xgboost.XGBModel"}
    if predicts.intersection(lineage) and not hasattr(estimator, "n_features_in_"):
        raise Error(f"this {name} is not fitted")
    if converter is None:
        raise Error(f"{name} is not supported; convert takes {_SUPPORTED}")
    return replace(converter(estimator), name=name)
