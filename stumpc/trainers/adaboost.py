"""AdaBoost as a scikit-learn estimator."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Self, get_args

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from stumpc.errors import Error
from stumpc.formats.arrays import as_samples
from stumpc.model import (
    Columns,
    Ensemble,
    Graph,
    Head,
    Model,
    Rule,
    Softmax,
    Sum,
    Threshold,
    Window,
    reference,
)
from stumpc.model.heads import linked
from stumpc.model.validate import validate
from stumpc.runtime.threads import thread_count
from stumpc.trainers.boosting.booster import Booster
from stumpc.trainers.boosting.weak.catalogue import window_for
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.boosting.weak.pools import ColumnPool, PatchPool
from stumpc.trainers.boosting.weak.search import Search
from stumpc.trainers.parameters import Allowed, Between, check_parameters
from stumpc.trainers.settings import Family, Variant


class AdaBoost(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """AdaBoost on table rows (N, columns) or on uint8 patches (N, height, width).

    Rows may have any number of classes. With more than two, each is boosted against the rest
    (AdaBoost.MH), and the highest score wins.

    Parameters
    ----------
    n_estimators : the number of weak learners, or with many classes the number for each.
    variant : "discrete", "real" or "gentle". On tables, discrete stumps are chosen by Gini
        impurity, as in scikit-learn; on patches, by weighted error.
    max_depth : the depth of each learner; 1 gives stumps.
    learning_rate : multiplies every vote.
    features : for patches: "haar", "haar-extended", "haar-tilted" or "lbp".
    effort : how widely each round searches; time grows about in proportion.
    n_jobs : threads; None or -1 takes every usable core. It never changes the result.
    random_state : seeds the search, which samples when the problem is large.

    Attributes
    ----------
    model_ : the fitted `Model`, to shorten, compile or write.
    classes_ : the labels; of two, a score of at least zero means the second.
    """

    _allowed: ClassVar[dict[str, Allowed]] = {
        "n_estimators": [Between(1)],
        "variant": get_args(Variant),
        "max_depth": [Between(1, 12)],
        "learning_rate": [Between(0.0, 2.0, with_low=False)],
        "features": get_args(Family),
        "effort": [Between(0.0, with_low=False)],
        "n_jobs": [Between(1), -1, None],
    }
    _link_scale = 2.0
    _takes_many_classes = True

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        variant: Variant = "discrete",
        max_depth: int = 1,
        learning_rate: float = 1.0,
        features: Family = "haar",
        effort: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.variant = variant
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.features = features
        self.effort = effort
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Patches too flat for Haar features are left out, as the model always rejects them."""
        check_parameters(self, self._allowed)
        with as_our_error():
            check_random_state(self.random_state)
            X, y = validate_data(self, X, y, allow_nd=True)
            check_classification_targets(y)
            prior = _sample_weights(sample_weight, len(X))
        self.classes_, y = np.unique(y, return_inverse=True)
        labels = tuple(self.classes_.tolist())
        if len(labels) > 2 and not self._takes_many_classes:
            raise Error(f"Only binary classification is supported. y has {len(labels)} classes")
        if len(labels) > 2 and X.ndim > 2:
            raise Error(
                f"on patches only binary classification is supported, and y has {len(labels)} "
                "classes; pass rows, as X.reshape(len(X), -1)"
            )
        source = self._input(X)
        X = as_samples(source, X)
        kept = (prior > 0) & reference.evaluate(validate(Model(source, Sum(()))), X).accepted
        if len(np.unique(y[kept])) < 2:
            raise Error("training needs two classes, but the usable samples hold at most one class")
        X, y, prior = X[kept], y[kept], prior[kept]
        if len(labels) == 2:
            rule = self._boost(source, X, y == 1, prior)
            head: Head = Threshold(labels, self._link_scale)
        else:
            rule, head = self._boost_each(source, X, y, prior), Softmax(labels, "softmax", 2.0)
        self.model_ = validate(Model(source, rule, head, type(self).__name__.lower()))
        return self

    def decision_function(self, X: Any) -> Array:
        """The log-odds of the second class, or of each of many; for AdaBoost, half of them."""
        check_is_fitted(self)
        with as_our_error():
            X = validate_data(self, X, allow_nd=True, reset=False)
        samples = as_samples(self.model_.input, X)
        if isinstance(self.model_.rule, Ensemble):
            return reference.add_up(self.model_, samples)[0]
        return reference.evaluate(self.model_, samples).score

    def predict(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return np.asarray(self.classes_.take(scores.argmax(1) if scores.ndim > 1 else scores >= 0))

    def predict_proba(self, X: Any) -> Array:
        scores, head = self.decision_function(X), self.model_.head
        if isinstance(head, Softmax):
            return linked(head, scores)
        log_odds = scores * head.link_scale
        return np.column_stack([expit(-log_odds), expit(log_odds)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._takes_many_classes
        tags.input_tags.three_d_array = True
        return tags

    def _boost(self, source: Window | Columns, X: Array, positive: Array, prior: Array) -> Rule:
        return Sum(tuple(self._learners(self._search(source, X, positive), prior)))

    def _boost_each(self, source: Window | Columns, X: Array, y: Array, prior: Array) -> Ensemble:
        """The classes take turns, so that the first trees already say something of each."""
        count, search = len(self.classes_), self._search(source, X, y == 0)
        each = [self._learners(replace(search, positive=y == k), prior) for k in range(count)]
        terms = tuple(term for turn in zip(*each, strict=True) for term in turn)
        return Ensemble.of(terms, outputs=np.arange(len(terms)) % count, biases=(0.0,) * count)

    def _learners(self, search: Search, prior: Array) -> list[Graph[float]]:
        gini = isinstance(search.pool, ColumnPool)
        booster = Booster(search, prior, self.variant, self.max_depth, self.learning_rate, gini)
        for _ in range(self.n_estimators):
            booster.step()
        return booster.terms

    def _input(self, X: Array) -> Window | Columns:
        if X.ndim == 2:
            return Columns(X.shape[1], tuple(getattr(self, "feature_names_in_", ())))
        return window_for(self.features, X.shape[2], X.shape[1])

    def _search(self, source: Window | Columns, X: Array, positive: Array) -> Search:
        pool = (
            ColumnPool(source, X)
            if isinstance(source, Columns)
            else PatchPool(source, X, self.features)
        )
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        threads = thread_count(None if self.n_jobs == -1 else self.n_jobs)
        return Search(pool, positive, rng, self.effort, threads=threads)


def _sample_weights(given: Any, count: int) -> Array:
    if given is None or np.isscalar(given):
        given = np.full(count, 1 if given is None else given)
    weights: Array = check_array(
        given, dtype=np.float64, ensure_2d=False, ensure_non_negative=True,
        input_name="sample_weight",
    )  # fmt: skip
    if weights.shape != (count,):
        raise Error(f"sample_weight has the shape {weights.shape}, for {count:,} samples")
    if not weights.any():
        raise Error("every sample weight is zero")
    return weights


@contextmanager
def as_our_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise Error(str(error)) from error
