"""What all estimators share. They hold parameters and results; `_train` fits and `Model` predicts."""

import os
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any, ClassVar, Protocol, Self, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from boost._data.arguments import read_eval_set
from boost._data.target_reading import EstimatorType
from boost._distributed.discovery import engine_of
from boost._model.explanation import Explanation
from boost._train.distributed import fit_on_cluster
from boost._train.fit import fit
from boost._train.params import Params
from boost._utils.typing import Array, FilePath, Floats, PerRow, TableLike
from boost.losses._registry import with_settings
from boost.model import Model, load


class FittedEstimator(Protocol):
    model_: Model


EvalSet: TypeAlias = Sequence[tuple[TableLike, PerRow] | Mapping[str, TableLike | PerRow] | TableLike]
InitModel: TypeAlias = FittedEstimator | Model | FilePath


class BoostEstimator(Params, BaseEstimator):
    _type: ClassVar[EstimatorType]
    model_: Model
    params_: dict[str, Any]
    n_estimators_: int
    best_round_: int
    evals_result_: dict[str, dict[str, list[float]]]
    cv_score_: float | None
    constant_score_: float | None
    oof_prediction_: Floats | None
    n_features_in_: int
    feature_names_in_: Array
    classes_: Array

    def fit(
        self,
        X: TableLike,
        y: PerRow,
        sample_weight: PerRow | None = None,
        *,
        eval_set: EvalSet | None = None,
        groups: PerRow | None = None,
        time: PerRow | None = None,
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
                a table with the named columns. The last one that is not the training set stops training, and
                replaces `cv`.
            groups: A ranker's queries; elsewhere, rows that validation must keep together or, with `time`, series.
            time: When each row happened. Validation then uses the latest rows.
            offset: Added to the raw score, beside a fitted intercept.
            init_model: A fitted estimator, a `Model` or a model file to go on from.
        """
        more = {"groups": groups, "time": time, "offset": offset}
        return self._fit(X, {"y": y, "sample_weight": sample_weight} | more, eval_set, init_model)

    def predict(self, X: TableLike, *, offset: PerRow | float | None = None, rounds: int | None = None) -> Array:
        """A classifier's labels, a ranker's scores, or a survival model's times or risks."""
        return self._model.predict(X, offset=offset, rounds=rounds, n_jobs=self.n_jobs)

    def predict_raw(self, X: TableLike, *, offset: PerRow | float | None = None, rounds: int | None = None) -> Floats:
        """The score before the link."""
        return self._model.predict_raw(X, offset=offset, rounds=rounds, n_jobs=self.n_jobs)

    def staged_predict(self, X: TableLike, *, offset: PerRow | float | None = None) -> Iterator[Array]:
        """What `predict` gives after each round."""
        return self._model.staged_predict(X, offset=offset, n_jobs=self.n_jobs)

    def apply(self, X: TableLike) -> Array:
        """The node that each row ends in, of shape (rows, trees)."""
        return self._model.apply(X, n_jobs=self.n_jobs)

    def explain(
        self,
        X: TableLike,
        interactions: bool = False,
        background: TableLike | None = None,
        *,
        offset: PerRow | float | None = None,
    ) -> Explanation:
        """Exact SHAP values of the raw score, per input column; see `Model.explain`."""
        return self._model.explain(X, interactions, background, offset=offset, n_jobs=self.n_jobs)

    def columns(self) -> dict[str, Array]:
        """How each input column is read, and what it held in training; see `Model.columns`."""
        return self._model.columns()

    def set_params(self, **params: object) -> Self:
        """Set parameters. One such as `loss__power` gives the estimator a copy of its loss with that setting."""
        settings = {name.removeprefix("loss__"): params.pop(name) for name in list(params) if name.startswith("loss__")}
        if settings:
            params["loss"] = with_settings(params.get("loss", self.loss), settings)
        return super().set_params(**params)

    def save(self, path: FilePath) -> None:
        """Write the model to one file, which `boost.load` reads."""
        self._model.save(path)

    @property
    def feature_importances_(self) -> Floats:
        """Each input column's share of the total gain."""
        return self._model.importances()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted estimator shows a summary above scikit-learn's diagram."""
        bundle = super()._repr_mimebundle_(**options)
        return bundle | ({"text/html": self._repr_html_()} if "text/html" in bundle else {})

    def _repr_html_inner(self) -> str:
        if not self.__sklearn_is_fitted__():
            return super()._repr_html_inner()
        model, shares = self.model_, self.feature_importances_
        names, leading = model.feature_names, np.argsort(-shares, kind="stable")[:5]
        facts = {"model": f"{model.response.loss.name}, {model.forest.n_trees} trees in {model.n_rounds} rounds"}
        if self.cv_score_ is not None:
            metric = list(list(self.evals_result_.values())[-1])[-1]
            facts[f"validated {metric}"] = f"{self.cv_score_:.4g} (a constant: {self.constant_score_:.4g})"
        facts["leading columns"] = ", ".join(f"{names[column]} {shares[column]:.0%}" for column in leading)
        rows = "".join(f"<tr><th>{escape(key)}</th><td>{escape(fact)}</td></tr>" for key, fact in facts.items())
        return f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>{super()._repr_html_inner()}'

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in self.__dict__

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    @property
    def _model(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _fit(self, X: Any, arguments: dict[str, Any], eval_set: Any, init_model: Any) -> Self:
        given = {"X": X} | {name: value for name, value in arguments.items() if value is not None}
        eval_sets, start = read_eval_set(eval_set), _as_model(init_model)
        if (engine := engine_of(X)) is None:
            result = fit(self._type, self, given, eval_sets, start)
        else:
            result = fit_on_cluster(engine, self._type, self, given, eval_sets, start)
        names = result.model.schema.names
        learnt = {
            "model_": result.model,
            "params_": result.params,
            "n_estimators_": result.model.n_rounds,
            "evals_result_": result.curves,
            "best_round_": result.best_round,
            "constant_score_": result.constant_score,
            "cv_score_": result.cv_score,
            "oof_prediction_": result.oof_prediction,
            "n_features_in_": result.model.schema.n_columns,
        }
        if result.model.classes is not None:
            learnt["classes_"] = result.model.classes
        if names is not None and not (hasattr(X, "iloc") and X.columns.inferred_type != "string"):
            learnt["feature_names_in_"] = np.array(names, object)
        # One assignment, so that no interrupt can leave the old and the new model mixed.
        self.__dict__ = {name: value for name, value in vars(self).items() if name != "feature_names_in_"} | learnt
        return self


def _as_model(init_model: Any) -> Model | None:
    if isinstance(init_model, BoostEstimator):
        return init_model._model
    if isinstance(init_model, str | os.PathLike):
        return load(init_model)
    if init_model is None or isinstance(init_model, Model):
        return init_model
    raise TypeError(f"init_model must be a fitted boost estimator, a Model or a file's path, not {type(init_model)}")
