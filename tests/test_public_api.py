"""What an IDE and `help` show."""

import inspect
import pydoc
import runpy
import typing
from pathlib import Path

import pytest
from samples import CASES, fit_case, regression

import boost
from boost import BoostClassifier, BoostRanker, BoostRegressor, BoostSurvival, metrics
from boost.losses._registry import BY_NAME

ESTIMATORS = {
    BoostRegressor: ("squared_error", "poisson"),
    BoostClassifier: ("binary",),
    BoostRanker: ("ndcg",),
    BoostSurvival: ("aft",),
}
DOCS = Path(__file__).parents[1] / "docs"


def own_functions(owner):
    members = inspect.getmembers(owner, lambda member: inspect.isfunction(member) or inspect.ismethod(member))
    return {
        name: function
        for name, function in members
        if (name == "__init__" or not name.startswith("_")) and function.__module__.startswith("boost")
    }


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_help_explains_every_parameter_and_fitted_attribute(estimator):
    X, signal = regression(60)
    fitted = fit_case(ESTIMATORS[estimator][0], {"a": X[:, 0]}, signal, n_estimators=1)
    attributes = [name for name in dir(fitted) if name.endswith("_") and not name.startswith("_")]
    text = pydoc.render_doc(estimator, renderer=pydoc.plaintext)
    assert [name for name in [*fitted.get_params(), *attributes] if f"    {name}: " not in text] == []


def test_the_manuals_tables_are_made_from_the_same_descriptions():
    for page, text in runpy.run_path(str(DOCS / "tables.py"))["updated_pages"]().items():
        assert page.read_text(encoding="utf-8") == text, "run python docs/tables.py"


@pytest.mark.parametrize("owner", [*ESTIMATORS, boost.Model, boost.Checkpoint, boost, boost.losses, boost.plot])
def test_every_parameter_has_a_type_other_than_any(owner):
    functions = own_functions(owner)
    if inspect.ismodule(owner):
        functions = {name: function for name, function in functions.items() if name in owner.__all__}
    assert functions
    for name, function in functions.items():
        hints = typing.get_type_hints(function)
        for parameter in set(inspect.signature(function).parameters) - {"self"}:
            assert typing.Any not in (hints[parameter], *typing.get_args(hints[parameter])), f"{name}({parameter})"


def literals(estimator, parameter):
    hint = typing.get_type_hints(estimator.__init__)[parameter]
    choices = [each for each in (hint, *typing.get_args(hint)) if typing.get_origin(each) is typing.Literal]
    return {name for choice in choices for name in typing.get_args(choice)}


@pytest.mark.parametrize(
    ("estimator", "task"),
    [
        (BoostRegressor, "regression"),
        (BoostClassifier, "binary"),
        (BoostRanker, "ranking"),
        (BoostSurvival, "survival"),
    ],
)
def test_the_names_in_the_types_are_those_that_work(estimator, task):
    assert literals(estimator, "loss") == {name for name, loss in BY_NAME.items() if task in loss.tasks}
    assert all(f'"{name}"' in estimator.__doc__ for name in literals(estimator, "loss"))
    assert literals(estimator, "method") == {"newton", "gradient", "friedman"}
    assert literals(estimator, "eval_metric") == set(metrics._METRICS)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_call_and_argument_that_an_estimator_offers_works(estimator, tmp_path):
    (X, signal), case = regression(60), ESTIMATORS[estimator][-1]
    values = {"X": X, "sample_weight": X[:, 0] ** 2, "exposure": X[:, 1] ** 2, "offset": X[:, 2], "time": X[:, 3]}
    values |= {"groups": signal > 0, "times": [1], "rounds": 1, "interactions": True, "background": X[:3]}
    values |= {"path": tmp_path / "model", "eval_set": None, "init_model": None} | CASES[case][2](signal)
    model = estimator(loss=CASES[case][1], n_estimators=2)
    results = {}
    for name in sorted(own_functions(estimator).keys() - {"__init__", "set_params"}, key=lambda name: name != "fit"):
        method = getattr(model, name)
        result = method(**{parameter: values[parameter] for parameter in inspect.signature(method).parameters})
        results[name] = list(result) if name.startswith("staged") else result
    assert [name for name, result in results.items() if result is None] == ["save"]
