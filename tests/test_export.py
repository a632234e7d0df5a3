"""Exported models, run by XGBoost and onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pytest
import xgboost
from samples import CASES, fit_case, regression, shop
from sklearn.datasets import load_diabetes

import boost
from boost import BoostRegressor


def holey():
    X, signal = regression(300)
    X[::7, 1] = np.nan
    return X.astype(np.float32), signal + 2 * np.isnan(X[:, 1])


def run_onnx(model, path, inputs):
    model.export(path, format="onnx")
    onnx.checker.check_model(str(path), full_check=True)
    return onnxruntime.InferenceSession(path).run(None, inputs)[0]


@pytest.mark.parametrize("case", CASES)
def test_xgboost_runs_every_loss_it_can_hold(case, mode, tmp_path):
    X, signal = holey()
    model = fit_case(case, X, signal, learning_rate=0.3, **mode).model_
    if case in ("quantiles", "normal"):
        with pytest.raises(ValueError, match=model.response.loss.name):
            model.export(tmp_path / "model.json")
        assert not list(tmp_path.iterdir())
        return
    model.export(tmp_path / "model.json", format="xgboost")
    expected = model.predict(X) if model.classes is None else model.predict_proba(X)
    expected = expected[:, 1] if model.response.task == "binary" else expected
    found = xgboost.Booster(model_file=tmp_path / "model.json").predict(xgboost.DMatrix(X))
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_category_splits_go_back_to_xgboost(tmp_path):
    X, y = regression()
    X[:, 2] = np.where(np.arange(600) % 11, np.arange(600) % 40, np.nan)
    matrix = xgboost.DMatrix(X, y + np.arange(600) % 40 % 3, feature_types=list("qqcq"), enable_categorical=True)
    peer = xgboost.train({}, matrix, 5)
    peer.save_model(tmp_path / "theirs.json")
    boost.load(tmp_path / "theirs.json").export(tmp_path / "ours.json")
    np.testing.assert_allclose(
        xgboost.Booster(model_file=tmp_path / "ours.json").predict(matrix), peer.predict(matrix), atol=1e-5
    )


@pytest.mark.parametrize("case", CASES)
def test_onnx_runs_every_loss(case, mode, tmp_path):
    X, signal = holey()
    model = fit_case(case, X, signal, learning_rate=0.3, **mode).model_
    expected = model.predict(X) if model.classes is None else model.predict_proba(X)
    found = run_onnx(model, tmp_path / "model.onnx", {"X": X.astype(float)})
    np.testing.assert_allclose(found, expected.reshape(300, -1), rtol=1e-5, atol=1e-5)


def test_onnx_reads_text_and_integer_categories(tmp_path, mode):
    table = shop().drop(columns="when").assign(store=lambda t: (t.age % 6).where(t.age % 7 > 0))
    model = (
        BoostRegressor(categorical_features=["store"], **mode)
        .fit(table, table.pop("spend") + table.store.fillna(9))
        .model_
    )
    table.loc[:5, ["city", "store"]] = "Accra", 77
    table.loc[6:12, "store"] = [3.5, 0.5, -0.5, 5.25, np.inf, -np.inf, 1e30]
    inputs = {name: table[[name]].to_numpy(float) for name in table if name != "city"}
    found = run_onnx(model, tmp_path / "model.onnx", inputs | {"city": table[["city"]].fillna("").to_numpy(object)})
    np.testing.assert_allclose(found[:, 0], model.predict(table), atol=1e-5)


def test_onnx_runs_a_model_without_splits(tmp_path):
    model = BoostRegressor(n_estimators=2).fit(np.zeros((4, 2)), [1, 2, 3, 4]).model_
    assert run_onnx(model, tmp_path / "model.onnx", {"X": np.ones((3, 2))}).tolist() == [[2.5]] * 3


@pytest.mark.parametrize(("format", "columns"), [("xgboost", ["city"]), ("xgboost", ["when"]), ("onnx", ["when"])])
def test_a_column_that_the_format_cannot_hold_is_named(format, columns, tmp_path):
    with pytest.raises(ValueError, match=columns[0]):
        BoostRegressor(n_estimators=3).fit(shop()[columns], shop().spend).model_.export(tmp_path / "model", format)


def test_values_that_float32_would_merge_are_refused(tmp_path):
    model = BoostRegressor(n_estimators=2).fit({"id": 1_800_000_000 + np.arange(60)}, np.arange(60)).model_
    with pytest.raises(ValueError, match="'id'"):
        model.export(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("name", "values"),
    [("town", ["", None, "Alta"]), ("", [1, 2, 3]), ("boost/0/0", [1, 2, 3]), ("id", [2**53, 2**53 + 1, 3])],
)
def test_what_onnx_would_misread_is_refused_by_name(name, values, tmp_path):
    model = BoostRegressor(n_estimators=3, categorical_features=[name]).fit({name: values * 50}, [0, 5, 9] * 50)
    with pytest.raises(ValueError, match=f"ONNX.*{name!r}"):
        model.model_.export(tmp_path / "model.onnx", "onnx")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_xgboost_agrees_on_midpoints_in_the_precision_of_training(dtype, tmp_path):
    grid = (np.arange(1, 60) / 7).astype(dtype)
    model = BoostRegressor(n_estimators=9).fit(grid.repeat(9)[:, None], (np.arange(59) % 2).repeat(9)).model_
    model.export(tmp_path / "model.json")
    X = np.r_[grid, grid[:-1] / 2 + grid[1:] / 2][:, None]
    found = xgboost.Booster(model_file=tmp_path / "model.json").inplace_predict(X)
    np.testing.assert_allclose(found, model.predict(X), atol=1e-5)


def test_xgboost_agrees_on_new_rows_that_lie_on_midpoints_but_for_rounding(tmp_path):
    X, y = load_diabetes(return_X_y=True)  # evenly spaced values, rescaled
    model = BoostRegressor(n_estimators=100).fit(X[:200], y[:200]).model_
    model.export(tmp_path / "model.json")
    found = xgboost.Booster(model_file=tmp_path / "model.json").inplace_predict(X[200:])
    np.testing.assert_allclose(found, model.predict(X[200:]), atol=1e-2)
