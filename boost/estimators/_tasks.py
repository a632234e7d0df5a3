"""One estimator for each kind of target. Pickles name this module, so it cannot move."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from boost._distributed.discovery import local_table
from boost._train.evaluation import Evaluator
from boost._train.inputs import read_scored_target
from boost._train.params import ClassifierParams
from boost._utils.typing import Array, Floats, PerRow, SizedColumn, TableLike
from boost.estimators._base import BoostEstimator, EvalSet, InitModel
from boost.estimators._gaps import accuracy_of_known, parsed, r2_of_known
from boost.estimators._help import with_help
from boost.losses._base import Loss, LossFunction
from boost.losses._registry import ClassifierLoss, RankerLoss, RegressorLoss, SurvivalLoss
from boost.metrics import named_metric


@with_help
@dataclass(eq=False, repr=False, kw_only=True)
class BoostRegressor(RegressorMixin, BoostEstimator):
    """Gradient-boosted trees for numbers: means, quantiles, counts and amounts, in one column or several.

    With `n_estimators=None` the rounds and every unset parameter are chosen by validation. Given a number
    of rounds, it fits that many textbook Newton trees. The losses are "squared_error", "absolute_error", "huber",
    "quantile", "normal", "poisson", "negative_binomial", "gamma", "tweedie" and, for shares, "log_loss".
    """

    loss: RegressorLoss | Loss | LossFunction = "squared_error"
    _type = "regressor"

    def fit(
        self,
        X: TableLike,
        y: PerRow,
        sample_weight: PerRow | None = None,
        *,
        eval_set: EvalSet | None = None,
        groups: PerRow | None = None,
        time: PerRow | None = None,
        exposure: PerRow | None = None,
        offset: PerRow | None = None,
        init_model: InitModel | None = None,
    ) -> Self:
        """Fit the model. If this fails or is interrupted, the estimator stays as it was.

        `y` and the other per-row arguments are values, or the name of a column of `X`. Such a column is not used
        as a feature, unless it is the `time`.

        Args:
            X: An array, a SciPy sparse matrix, or a pandas, Polars or Arrow table.
            y: The target.
            sample_weight: Each row's weight. Weight 0 equals leaving the row out.
            eval_set: A list of sets to score each round: `(X, y)`, a dict of `X` and per-row arguments, or
                a table with the named columns. The last one stops training, and replaces `cv`.
            groups: Rows that validation must keep together.
            time: When each row happened. Validation then uses the latest rows.
            exposure: What `y` is a total over. The model learns `y / exposure` with weight `exposure`.
            offset: Added to the raw score, beside a fitted intercept.
            init_model: A fitted estimator, a `Model` or a model file to go on from.
        """
        more = {"groups": groups, "time": time, "exposure": exposure, "offset": offset}
        return self._fit(X, {"y": y, "sample_weight": sample_weight} | more, eval_set, init_model)

    def predict(
        self,
        X: TableLike,
        *,
        exposure: PerRow | float | None = None,
        offset: PerRow | float | None = None,
        rounds: int | None = None,
    ) -> Array:
        """Predictions on the target's scale: totals if there is an `exposure`, and else rates."""
        return self._model.predict(X, exposure=exposure, offset=offset, rounds=rounds, n_jobs=self.n_jobs)

    def predict_raw(
        self,
        X: TableLike,
        *,
        exposure: PerRow | float | None = None,
        offset: PerRow | float | None = None,
        rounds: int | None = None,
    ) -> Floats:
        """The score before the link, which is per unit of any exposure."""
        return self._model.predict_raw(X, exposure=exposure, offset=offset, rounds=rounds, n_jobs=self.n_jobs)

    def predict_distribution(
        self,
        X: TableLike,
        *,
        exposure: PerRow | float | None = None,
        offset: PerRow | float | None = None,
        rounds: int | None = None,
    ) -> Any:
        """Each row's `scipy.stats` distribution, under the "normal", "poisson", "negative_binomial" or "gamma" loss."""
        return self._model.predict_distribution(X, exposure=exposure, offset=offset, rounds=rounds, n_jobs=self.n_jobs)

    def staged_predict(
        self, X: TableLike, *, exposure: PerRow | float | None = None, offset: PerRow | float | None = None
    ) -> Iterator[Array]:
        """What `predict` gives after each round."""
        return self._model.staged_predict(X, exposure=exposure, offset=offset, n_jobs=self.n_jobs)

    def score(
        self,
        X: TableLike,
        y: PerRow,
        sample_weight: PerRow | None = None,
        *,
        exposure: PerRow | float | None = None,
        offset: PerRow | float | None = None,
        rounds: int | None = None,
    ) -> float:
        """R². For several quantiles it is that of the middle one, and for several targets the mean of theirs."""
        from sklearn.metrics import r2_score  # which takes as long to import as all the rest

        table, types = local_table(X), self._model.schema.argument_types
        truth, weight = parsed("y", y, table, types), parsed("sample_weight", sample_weight, table, types)
        predictions = self.predict(table, exposure=exposure, offset=offset, rounds=rounds)
        if "quantile" in self.model_.response.loss.outputs.roles:
            predictions = predictions[:, predictions.shape[1] // 2]
        of_known = r2_of_known(table, truth, weight, predictions)
        return float(r2_score(truth, predictions, sample_weight=weight)) if of_known is None else of_known

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@with_help
@dataclass(eq=False, repr=False, kw_only=True)
class BoostClassifier(ClassifierMixin, ClassifierParams, BoostEstimator):
    """Gradient-boosted trees for two classes, many classes, or a 0/1 column for each of several labels.

    With `n_estimators=None` the rounds and every unset parameter are chosen by validation. Given a number
    of rounds, it fits that many textbook Newton trees. The losses are "log_loss" and "exponential".
    """

    loss: ClassifierLoss | Loss | LossFunction = "log_loss"
    _type = "classifier"

    def predict_proba(self, X: TableLike, *, offset: PerRow | float | None = None, rounds: int | None = None) -> Floats:
        """The probability of each of `classes_`, or of each label."""
        return self._model.predict_proba(X, offset=offset, rounds=rounds, n_jobs=self.n_jobs)

    def decision_function(
        self, X: TableLike, *, offset: PerRow | float | None = None, rounds: int | None = None
    ) -> Floats:
        """The raw scores: for two classes, the log-odds of the second."""
        return self.predict_raw(X, offset=offset, rounds=rounds)

    def predict_distribution(
        self, X: TableLike, *, offset: PerRow | float | None = None, rounds: int | None = None
    ) -> Any:
        """A frozen `scipy.stats` Bernoulli or multinomial distribution for each row, under the log loss."""
        return self._model.predict_distribution(X, offset=offset, rounds=rounds, n_jobs=self.n_jobs)

    def staged_predict_proba(self, X: TableLike, *, offset: PerRow | float | None = None) -> Iterator[Floats]:
        """What `predict_proba` gives after each round."""
        return self._model.staged_predict_proba(X, offset=offset, n_jobs=self.n_jobs)

    def score(
        self,
        X: TableLike,
        y: PerRow,
        sample_weight: PerRow | None = None,
        *,
        offset: PerRow | float | None = None,
        rounds: int | None = None,
    ) -> float:
        """Accuracy. With several labels, a row is right if all that are known are."""
        from sklearn.metrics import accuracy_score

        table, types = local_table(X), self._model.schema.argument_types
        truth, weight = parsed("y", y, table, types), parsed("sample_weight", sample_weight, table, types)
        predictions = self.predict(table, offset=offset, rounds=rounds)
        of_known = accuracy_of_known(table, truth, weight, predictions)
        return float(accuracy_score(truth, predictions, sample_weight=weight)) if of_known is None else of_known

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags


class ScoredByMetric(BoostEstimator):
    """For targets that scikit-learn has no score for."""

    def _measure(self, name: str, X: Any, offset: Any, rounds: int | None, **arguments: Any) -> float:
        table = local_table(X)
        named = {key: column for key, column in self.model_.arguments.items() if key in ("groups", "event")}
        given = {key: value for key, value in arguments.items() if value is not None}
        target = read_scored_target(self._type, None, named | given | {"X": table}, self.model_.schema.argument_types)
        raw = self.predict_raw(table, offset=offset, rounds=rounds)
        metric = named_metric(name, target.task, self.model_.response.loss.outputs)
        assert metric is not None
        return Evaluator(metric, target)(raw[None, target.rows])


@with_help
@dataclass(eq=False, repr=False, kw_only=True)
class BoostRanker(ScoredByMetric):
    """Gradient-boosted trees that order the rows of each query. `fit` needs `groups`: each row's query.

    With `n_estimators=None` the rounds and every unset parameter are chosen by validation. The losses are "ndcg",
    for grades from 0 to 31, and "pairwise", for any numbers.
    """

    loss: RankerLoss | Loss | LossFunction = "ndcg"
    _type = "ranker"

    def score(
        self,
        X: TableLike,
        y: PerRow,
        sample_weight: PerRow | None = None,
        *,
        groups: PerRow | None = None,
        offset: PerRow | float | None = None,
        rounds: int | None = None,
    ) -> float:
        """The mean NDCG of the queries."""
        return self._measure("ndcg", X, offset, rounds, y=y, sample_weight=sample_weight, groups=groups)


@with_help
@dataclass(eq=False, repr=False, kw_only=True)
class BoostSurvival(ScoredByMetric):
    """Gradient-boosted trees for the time until an event that some rows have yet to see.

    With `n_estimators=None` the rounds and every unset parameter are chosen by validation. The losses are "aft",
    which predicts the time, and "cox", which predicts the relative risk.
    """

    loss: SurvivalLoss | Loss | LossFunction = "aft"
    _type = "survival"

    def fit(
        self,
        X: TableLike,
        y: PerRow,
        sample_weight: PerRow | None = None,
        *,
        event: PerRow | None = None,
        eval_set: EvalSet | None = None,
        groups: PerRow | None = None,
        time: PerRow | None = None,
        offset: PerRow | None = None,
        init_model: InitModel | None = None,
    ) -> Self:
        """Fit the model; the other arguments are those of `BoostRegressor.fit`.

        Args:
            y: Each row's time. Or two columns, the ends of the interval in which the event happened, with
                `inf` for an open end.
            event: 1 where the event happened at that time, and 0 where the row was censored then.
        """
        more = {"event": event, "groups": groups, "time": time, "offset": offset}
        return self._fit(X, {"y": y, "sample_weight": sample_weight} | more, eval_set, init_model)

    def predict_survival(
        self,
        X: TableLike,
        times: SizedColumn | float,
        *,
        offset: PerRow | float | None = None,
        rounds: int | None = None,
    ) -> Floats:
        """The probability of surviving past each of `times`, of shape (rows, times)."""
        return self._model.predict_survival(X, times, offset=offset, rounds=rounds, n_jobs=self.n_jobs)

    def predict_distribution(
        self, X: TableLike, *, offset: PerRow | float | None = None, rounds: int | None = None
    ) -> Any:
        """A frozen `scipy.stats` distribution of each row's time, under the "aft" loss."""
        return self._model.predict_distribution(X, offset=offset, rounds=rounds, n_jobs=self.n_jobs)

    def score(
        self,
        X: TableLike,
        y: PerRow,
        sample_weight: PerRow | None = None,
        *,
        event: PerRow | None = None,
        offset: PerRow | float | None = None,
        rounds: int | None = None,
    ) -> float:
        """Harrell's concordance."""
        return self._measure("concordance", X, offset, rounds, y=y, sample_weight=sample_weight, event=event)
