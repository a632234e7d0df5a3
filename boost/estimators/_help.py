"""The estimators' help, from the descriptions that the manual's tables are made from too."""

import inspect
import textwrap
from dataclasses import fields
from typing import Any, TypeVar

from boost._train.params import DESCRIPTIONS

Estimator = TypeVar("Estimator", bound=type[Any])
WIDTH = 100

ATTRIBUTES = {
    "model_": "The `Model`, which is immutable and is all that prediction needs.",
    "params_": "The parameters that were used, with the automatic mode's own `oblivious` and `random_cuts`. One that "
    "differs between averaged forests is a list.",
    "n_estimators_": "The number of rounds in the model, with those of any `init_model`.",
    "best_round_": "The number of rounds that this fit added to the model.",
    "evals_result_": "The validation curves, as `{set: {metric: values}}`. The sets are `validation_0`, `validation_1` "
    "and so on, or `cv`.",
    "cv_score_": "The last metric on the last validation set, in the round that was kept. It is `None` without "
    "validation.",
    "constant_score_": "The same metric before the first round.",
    "oof_prediction_": "The out-of-fold predictions, or a classifier's probabilities, with NaN for a row that was "
    "never held out. It is `None` without folds.",
    "feature_importances_": "Each input column's share of the total gain.",
    "n_features_in_": "The number of input columns.",
    "feature_names_in_": "The names of the input columns, if they had names.",
    "classes_": "A classifier's labels, in the order of the columns of `predict_proba`.",
}


def with_help(estimator: Estimator) -> Estimator:
    """Add every parameter and fitted attribute to an estimator's docstring."""
    parameters = {field.name: DESCRIPTIONS[field.name] for field in fields(estimator)}
    is_classifier = hasattr(estimator, "predict_proba")
    attributes = {name: text for name, text in ATTRIBUTES.items() if is_classifier or name != "classes_"}
    sections = (
        inspect.cleandoc(estimator.__doc__ or ""),
        _section("Args", parameters),
        _section("Attributes", attributes),
    )
    estimator.__doc__ = "\n\n".join(sections)
    return estimator


def _section(title: str, entries: dict[str, str]) -> str:
    wrapper = textwrap.TextWrapper(WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8, break_on_hyphens=False)
    return "\n".join([f"{title}:", *(wrapper.fill(f"{name}: {text}") for name, text in entries.items())])
