"""An importer lists what it knows and refuses the rest, which a later release may have added."""

from collections.abc import Iterable
from typing import Any

from stumpc.errors import Error
from stumpc.formats.parsing import brief

_ANSWERS = ("predict", "predict_proba", "decision_function")
_LIBRARIES = ("sklearn", "xgboost", "lightgbm", "catboost")


def refuse_unknown(found: Iterable[str], known: str, kind: str) -> None:
    """`known` holds names between spaces."""
    if unknown := set(found).difference(known.split()):
        raise Error(
            f"the {kind} {brief(repr(min(unknown)))} is unknown to this stumpc, "
            "and may change the answers"
        )


def is_classifier(estimator: Any) -> bool:
    return hasattr(type(estimator), "predict_proba")


def check_methods(estimator: Any) -> None:
    name = type(estimator).__name__
    for kind in type(estimator).__mro__:
        own = vars(kind).keys() & _ANSWERS
        if own and kind.__module__.partition(".")[0] not in _LIBRARIES:
            raise Error(f"{name} has a {min(own)} of its own, which cannot be converted")


def check_estimator(estimator: Any, known: str) -> None:
    """An unknown option passes only if it is off. Those in `kwargs` are the importer's to check."""
    check_methods(estimator)
    name, passed_on = type(estimator).__name__, _keywords(estimator)
    options = estimator.get_params(deep=False).items()
    in_use = (key for key, value in options if value is not None and value is not False)
    refuse_unknown((key for key in in_use if key not in passed_on), known, f"{name} option")


def _keywords(estimator: Any) -> dict[str, Any]:
    """What XGBoost's and LightGBM's estimators hand to their trainers unread."""
    return getattr(estimator, "kwargs", None) or getattr(estimator, "_other_params", {})
