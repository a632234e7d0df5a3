"""One estimator for each kind of target."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from boost._data.dataset import Reader
from boost._data.target import Target
from boost._train.params import DEFAULT_LOSSES, ClassifierParams
from boost._typing import Floats
from boost.estimators._base import BoostEstimator
from boost.losses._ranking import WHOLE_QUERY, mean_over_queries
from boost.metrics import concordance


@dataclass(eq=False, repr=False, kw_only=True)
class BoostRegressor(RegressorMixin, BoostEstimator):
    """Gradient-boosted trees for numbers: means, quantiles, counts and amounts, in one column or several.

    With `n_estimators=None` the rounds and every unset parameter are chosen by validation. Given a number
    of rounds, it fits that many textbook Newton trees.
    """

    loss: Any = DEFAULT_LOSSES["regressor"]
    _kind = "regressor"

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None, offset: Any = None, rounds: Any = None
    ) -> float:
        """R². For several quantiles it is that of the middle one."""
        from sklearn.metrics import r2_score  # which takes as long to import as all the rest

        y, sample_weight = self._per_row(X, y=y, sample_weight=sample_weight)
        predictions = self.predict(X, exposure=exposure, offset=offset, rounds=rounds)
        if self.model_.response.link == "sorted":
            predictions = predictions[:, predictions.shape[1] // 2]
        return float(r2_score(y, predictions, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class BoostClassifier(ClassifierMixin, ClassifierParams, BoostEstimator):
    """Gradient-boosted trees for two classes, many classes, or a 0/1 column for each of several labels.

    With `n_estimators=None` the rounds and every unset parameter are chosen by validation. Given a number
    of rounds, it fits that many textbook Newton trees.
    """

    loss: Any = DEFAULT_LOSSES["classifier"]
    _kind = "classifier"

    def predict_proba(self, X: Any, *, exposure: Any = None, offset: Any = None, rounds: int | None = None) -> Floats:
        """The probability of each of `classes_`, or of each label."""
        return self._model.predict_proba(X, exposure=exposure, offset=offset, rounds=rounds, n_jobs=self.n_jobs)

    def decision_function(
        self, X: Any, *, exposure: Any = None, offset: Any = None, rounds: int | None = None
    ) -> Floats:
        """The raw scores: for two classes, the log-odds of the second."""
        return self.predict_raw(X, exposure=exposure, offset=offset, rounds=rounds)

    def staged_predict_proba(self, X: Any, *, offset: Any = None) -> Iterator[Floats]:
        """What `predict_proba` gives after each round."""
        return self._model.staged_predict_proba(X, offset=offset, n_jobs=self.n_jobs)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None, offset: Any = None, rounds: Any = None
    ) -> float:
        """Accuracy."""
        from sklearn.metrics import accuracy_score

        y, sample_weight = self._per_row(X, y=y, sample_weight=sample_weight)
        predictions = self.predict(X, exposure=exposure, offset=offset, rounds=rounds)
        return float(accuracy_score(y, predictions, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags


class ScoredByMetric(BoostEstimator):
    """For targets that scikit-learn has no score for."""

    def _scored(self, X: Any, offset: Any, rounds: int | None, **arguments: Any) -> tuple[Target, Floats]:
        raw = self.predict_raw(X, offset=offset, rounds=rounds)
        given = {name: value for name, value in arguments.items() if value is not None}
        named = {name: column for name, column in self.model_.arguments.items() if name in ("groups", "event")}
        target = Reader(self._kind).read_target(X, named | given)
        return target, raw[target.rows]


@dataclass(eq=False, repr=False, kw_only=True)
class BoostRanker(ScoredByMetric):
    """Gradient-boosted trees that order the rows of each query. `fit` needs `groups`: each row's query."""

    loss: Any = DEFAULT_LOSSES["ranker"]
    _kind = "ranker"

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, offset: Any = None, rounds: Any = None
    ) -> float:
        """The mean NDCG of the queries."""
        target, raw = self._scored(X, offset, rounds, y=y, sample_weight=sample_weight, groups=groups)
        return mean_over_queries(target, raw[None], by_ndcg=True, top=WHOLE_QUERY)


@dataclass(eq=False, repr=False, kw_only=True)
class BoostSurvival(ScoredByMetric):
    """Gradient-boosted trees for the time until an event that some rows have yet to see."""

    loss: Any = DEFAULT_LOSSES["survival"]
    _kind = "survival"

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        event: Any = None,
        eval_set: list[Any] | None = None,
        groups: Any = None,
        time: Any = None,
        exposure: Any = None,
        offset: Any = None,
        init_model: Any = None,
    ) -> Self:
        """Fit the model; the other arguments are those of `BoostRegressor.fit`.

        Args:
            y: Each row's time. Or two columns, the ends of the interval in which the event happened, with
                `inf` for an open end.
            event: 1 where the event happened at that time, and 0 where the row was censored then.
        """
        arguments = {"event": event, "groups": groups, "time": time, "exposure": exposure, "offset": offset}
        return self._fit(X, {"y": y, "sample_weight": sample_weight} | arguments, eval_set, init_model)

    def predict_survival(self, X: Any, times: Any, *, offset: Any = None, rounds: int | None = None) -> Floats:
        """The probability of surviving past each of `times`, of shape (rows, times)."""
        return self._model.predict_survival(X, times, offset=offset, rounds=rounds, n_jobs=self.n_jobs)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, event: Any = None, offset: Any = None, rounds: Any = None
    ) -> float:
        """Harrell's concordance."""
        target, raw = self._scored(X, offset, rounds, y=y, sample_weight=sample_weight, event=event)
        return concordance(target, -raw if self.model_.response.loss == "cox" else raw)
