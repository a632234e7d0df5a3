"""One file holds the whole model; a damaged one is refused, and a failed save loses nothing."""

import copy
import dataclasses
import pickle
import struct
import sys
import zlib
from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pytest
import xgboost
from samples import CASES, fit_case, regression, run_python, shop
from sklearn.base import clone

import boost
from boost import BoostRegressor, BoostSurvival, losses
from boost._io.format import VERSION
from boost.losses._registry import saved_objective

SAVED = Path(__file__).parent / "saved_models"


@pytest.fixture(scope="module")
def model():
    return BoostRegressor(n_estimators=2, max_depth=2).fit(shop(), "spend").model_


def resealed(content):
    """With checksums that match again, as a deliberate change would have."""
    head, body = content[:28], content[32:-4]
    return head + struct.pack("<I", zlib.crc32(head)) + body + struct.pack("<I", zlib.crc32(body))


@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_model_survives_a_file_pickle_joblib_and_copy(case, mode, tmp_path):
    table = shop(300)
    estimator = fit_case(case, table, table.pop("spend").to_numpy() - 3, learning_rate=0.3, **mode)
    estimator.save(tmp_path / "model")
    joblib.dump(estimator, tmp_path / "dump")
    copies = [boost.load(tmp_path / "model"), joblib.load(tmp_path / "dump"), pickle.loads(pickle.dumps(estimator))]
    for other in (*copies, copy.deepcopy(estimator.model_)):
        assert np.array_equal(other.predict(table), estimator.predict(table))
    assert copies[0].to_bytes() == estimator.model_.to_bytes()


@pytest.mark.parametrize("case", CASES)
def test_models_saved_in_format_1_still_predict_the_same(case):
    with np.load(SAVED / "format-1" / "expected.npz") as expected:
        table = {name: expected[name] for name in ("age", "city", "when", "member", "score")}
        model = boost.load(SAVED / "format-1" / f"{case}.boost")
        assert np.array_equal(model.predict_raw(table), expected[f"{case} raw"])
        found = model.predict(table) if model.classes is None else model.predict_proba(table)
        np.testing.assert_allclose(found, expected[case], rtol=1e-12)


@pytest.mark.parametrize("name", ["regressor", "counts", "classifier", "ranker", "survival"])
def test_estimators_that_the_first_release_pickled_still_predict_the_same_and_can_be_fitted_again(
    name, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # one of them has a Checkpoint
    estimator = pickle.loads((SAVED / "format-1" / f"{name}.pickle").read_bytes())
    with np.load(SAVED / "format-1" / "expected.npz") as rows:
        table = {column: rows[column] for column in ("age", "city", "when", "member", "score")}
    with np.load(SAVED / "format-1" / "expected-of-pickles.npz") as expected:
        assert np.array_equal(estimator.predict_raw(table), expected[name])
        if name == "survival":
            np.testing.assert_allclose(estimator.predict_survival(table, [1, 3]), expected["survival_curves"])
        if name == "counts":
            np.testing.assert_allclose(estimator.predict_distribution(table).var(), expected["counts_variance"])
    assert estimator.params_["n_estimators"] == estimator.n_estimators_ == estimator.model_.n_rounds
    y = np.arange(len(table["age"])) % 3 + 1
    again = clone(estimator).fit(table, y, groups=np.arange(len(y)) % 10)
    assert again.model_.response.loss.outputs == estimator.model_.response.loss.outputs


@pytest.mark.parametrize("case", CASES)
def test_a_format_1_loss_is_the_one_that_a_new_fit_saves(case):
    X, signal = regression(100)
    old, new = boost.load(SAVED / "format-1" / f"{case}.boost"), fit_case(case, X, signal, n_estimators=1).model_
    if case == "aft":  # whose distribution was always the normal one
        new = boost.BoostSurvival(loss=boost.losses.AFT("normal"), n_estimators=1).fit(X, np.exp(signal)).model_
    assert dataclasses.replace(old.response.loss, settings=new.response.loss.settings) == new.response.loss
    assert old.response.loss.settings.items() <= new.response.loss.settings.items()
    assert (old.output_names, set(old.response.fitted)) == (new.output_names, set(new.response.fitted))


@pytest.mark.parametrize(
    ("estimator", "loss"),
    [
        (BoostRegressor, losses.Tweedie(1.1)),
        (BoostRegressor, losses.Huber(np.float32(0.5))),
        (BoostRegressor, losses.Quantile([0.1, 0.9])),
        (BoostRegressor, losses.NegativeBinomial(2)),
        (BoostSurvival, losses.AFT("logistic", 0.7)),
    ],
)
def test_a_loss_is_saved_with_its_settings(estimator, loss):
    X, y = regression(100)
    model = estimator(loss=loss, n_estimators=1).fit(X, np.exp(y)).model_
    assert saved_objective(boost.Model.from_bytes(model.to_bytes()).response.loss) == loss


def test_averaged_forests_store_each_table_once():
    model = BoostRegressor().fit(shop(), "spend")
    assert len(model.params_["max_depth"]) == 5
    assert model.model_.features.n_codes[model.model_.features.n_codes > 0].tolist() == [6]


def test_a_model_is_immutable(model):
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.intercept = 0
    for array in (model.forest.left, model.features.sources, model.intercept):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 9


def test_any_changed_byte_is_noticed(model):
    content = model.to_bytes()
    for place in range(len(content)):
        with pytest.raises(ValueError, match="corrupt"):
            boost.Model.from_bytes(content[:place] + bytes([content[place] ^ 16]) + content[place + 1 :])


def test_a_file_cut_short_too_long_or_too_new_says_which(model, tmp_path, monkeypatch):
    content = model.to_bytes()
    newer = resealed(content[:8] + struct.pack("<I", VERSION + 1) + content[12:])
    for damaged, message in [(content[:n], "truncated") for n in (0, 5, 31, 200, -1)] + [
        (content + b"x", "corrupt"),
        (newer, "newer"),
    ]:
        (tmp_path / "model").write_bytes(damaged)
        with pytest.raises(ValueError, match=message):
            boost.load(tmp_path / "model")
    monkeypatch.setattr("boost._utils.files.MAX_FILE_BYTES", 100)
    with pytest.raises(ValueError, match="too large"):
        boost.load(tmp_path / "model")


def test_a_pickle_is_not_opened(model, tmp_path):
    (tmp_path / "model").write_bytes(pickle.dumps(model))
    with pytest.raises(ValueError, match="not a model file"):
        boost.load(tmp_path / "model")


FUZZ = """
    import os, re, resource, struct, sys, warnings, zlib
    from pathlib import Path
    import numpy as np
    import boost

    if "libasan" not in os.environ.get("LD_PRELOAD", ""):
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
    warnings.simplefilter("ignore")
    path, random, n_refused = Path(sys.argv[1]), np.random.default_rng(0), 0
    original = path.read_bytes()
    digits = [match.span() for match in re.finditer(rb"-?[0-9]+", original)]
    for attempt in range(int(sys.argv[2])):
        content = bytearray(original)
        for _ in range(random.integers(1, 4)):
            content[random.integers(32, len(content))] = random.choice([0, 1, 127, 255, random.integers(256)])
        if attempt % 2 and path.suffix in (".json", ".txt"):
            start, end = digits[random.integers(len(digits))]
            number = random.choice([b"-1", b"0", b"2", b"9999", b"2147483648", b"1e99"])
            content = original[:start] + number + original[end:]
        if path.suffix == ".boost":
            content[-4:] = struct.pack("<I", zlib.crc32(content[32:-4]))
        path.write_bytes(content[: random.integers(len(content))] if attempt % 10 == 0 else content)
        try:
            model = boost.load(path)
            rows = random.choice([np.nan, -1, 0, 3, 1e9], (1100, min(model.schema.n_columns, 10_000)))
            model.predict(rows), model.apply(rows[:9]), model.explain(rows[:9])
        except (ValueError, TypeError):
            n_refused += 1
    print(n_refused)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with setrlimit")
@pytest.mark.parametrize("name", ["model.boost", "model.json", "model.ubj", "model.txt"])
def test_mangled_files_neither_crash_nor_hang(name, tmp_path):
    X, y = regression()
    X[:, 2] = np.arange(600) % 9
    y += 3 * (X[:, 2] % 2)
    if name == "model.boost":
        BoostRegressor(n_estimators=3, max_depth=3, categorical_features=[2]).fit(X, y).save(tmp_path / name)
    elif name == "model.txt":
        lightgbm.train({"verbose": -1, "num_leaves": 5}, lightgbm.Dataset(X, y, categorical_feature=[2]), 3).save_model(
            tmp_path / name
        )
    else:
        matrix = xgboost.DMatrix(X, y, feature_types=list("qqcq"), enable_categorical=True)
        xgboost.train({"max_depth": 3}, matrix, 3).save_model(tmp_path / name)
    assert 100 < int(run_python(FUZZ, tmp_path / name, 800, OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")) < 800


@pytest.mark.skipif(sys.platform == "win32", reason="limits file size with setrlimit")
def test_a_save_that_runs_out_of_room_leaves_the_previous_file(model, tmp_path):
    model.save(tmp_path / "source")
    (tmp_path / "model").write_bytes(b"previous")
    code = """
        import resource, sys, boost
        model = boost.load(sys.argv[1])
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        try:
            model.save(sys.argv[2])
        except OSError:
            print("refused")
    """
    assert run_python(code, tmp_path / "source", tmp_path / "model", PYTHONDONTWRITEBYTECODE="1") == "refused"
    assert (tmp_path / "model").read_bytes() == b"previous"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "source"]


def test_serving_imports_no_heavy_library(model, tmp_path):
    model.save(tmp_path / "model")
    code = """
        import sys, boost
        record = {"age": 30, "city": "Oslo", "when": "2024-05-01", "member": True, "score": None}
        boost.load(sys.argv[1]).predict(record)
        print(sorted({"sklearn", "scipy", "pandas", "narwhals", "tqdm"} & set(sys.modules)))
    """
    assert run_python(code, tmp_path / "model") == "[]"
