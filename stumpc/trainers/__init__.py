"""Trainers: the weak-learner search, boosting, and cascades."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stumpc.trainers.adaboost import AdaBoost
    from stumpc.trainers.multi.mcboost import MCBoost
    from stumpc.trainers.multi.mcbq import MCBQ

__all__ = ["MCBQ", "AdaBoost", "MCBoost"]
_HOMES = {"AdaBoost": "adaboost", "MCBoost": "multi.mcboost", "MCBQ": "multi.mcbq"}


def __getattr__(name: str) -> object:
    """Import an estimator on first use, so that training a cascade does not load scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module 'stumpc.trainers' has no attribute {name!r}")
    return getattr(import_module(f"stumpc.trainers.{_HOMES[name]}"), name)
