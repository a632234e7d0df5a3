"""Numbers become bins without losing what a tree could use."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import regression

from boost import BoostRegressor
from boost._core.bins.binning import ValueCounter, read_columns
from boost._core.bins.columns import Columns
from boost._data.matrix import DenseMatrix
from boost._distributed.communicator import LOCAL
from boost._features.binning import BinningRequest, RowSet, bin_row_sets
from boost._features.feature_map import FeatureMap

EXACT = {"n_estimators": 1, "learning_rate": 1, "reg_lambda": 0, "max_depth": 20}


def binned(x, max_bin=255):
    request = BinningRequest(RowSet(FeatureMap.plain([0])), None)
    [(mapper, bins, _)] = bin_row_sets(DenseMatrix([np.asarray(x)]), [request], max_bin, 1, LOCAL)
    return mapper.edges[:-1], bins.codes[0]


@given(st.lists(st.floats(), min_size=1, max_size=400), st.sampled_from([2, 7, 255, 256, 1000]))
def test_bins_are_what_a_sorted_search_gives(values, max_bin):
    x = np.array(values)
    edges, codes = binned(x, max_bin)
    assert len(edges) < max_bin
    assert np.all(edges[1:] > edges[:-1])
    assert np.array_equal(codes, np.where(np.isnan(x), len(edges) + 1, np.searchsorted(edges, x)))
    if len(np.unique(x)) <= max_bin:
        assert len(np.unique(codes)) == len(np.unique(x))


@pytest.mark.parametrize("n_values", [1, 2, 5, 8, 9, 16, 17, 31, 32, 33])
def test_few_values_are_counted_and_found_however_late_they_turn_up(n_values):
    x = np.floor(np.random.default_rng(0).random(3001) * np.linspace(0, n_values, 3001))
    x[1500] = np.nan
    counter = ValueCounter(3001, 1, 511, 1)
    counter.add(Columns([x], FeatureMap.plain([0]).compiled))
    values, counts = np.unique(np.delete(x, 1500), return_counts=True)
    assert np.array_equal(counter.distinct(0), [values, counts])
    assert np.array_equal(binned(x)[1], np.searchsorted(values, x))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [7, 8, 13, 24])
def test_columns_of_a_row_major_matrix_are_read_as_they_are(width, dtype):
    X = np.random.default_rng(0).normal(size=(601, width + 3)).astype(dtype)[::-1, 2:-1]
    sources, rows = np.r_[:width, 3, 0], np.arange(600, 0, -7)
    columns = Columns([X], FeatureMap.plain(sources).compiled)
    assert np.array_equal(read_columns(columns, np.arange(width + 2)), X.T[sources])
    assert np.array_equal(
        read_columns(Columns([X], FeatureMap.plain(sources).compiled, rows), np.arange(width + 2)), X[rows].T[sources]
    )


def test_continuous_values_share_bins_evenly_around_a_frequent_one():
    x = np.random.default_rng(0).lognormal(size=200_000)
    x[::2] = 1
    counts = np.sort(np.bincount(binned(x)[1]))
    assert len(counts) == 255
    assert counts[-1] < 100_100
    assert counts[-2] < 2 * 100_000 / 254


def test_a_value_seen_once_in_a_large_table_gets_its_own_bin():
    x = np.arange(400_000.0) % 3
    x[123_457] = 1.5
    assert BoostRegressor(**EXACT).fit(x[:, None], x == 1.5).predict([[1], [1.5], [2]]) == pytest.approx(
        [0, 1, 0], abs=1e-6
    )


@pytest.mark.parametrize(
    "x",
    [
        np.array([-np.inf, 0, 1, np.inf, np.nan]),
        1_800_000_000 + np.arange(60),
        1_800_000_000_000_000_000 + np.arange(60),
        np.uint64(2**64 - 100) + np.arange(60, dtype=np.uint64),
        1 + np.arange(9) * np.finfo(float).eps,
        np.float32(1) + np.arange(9, dtype=np.float32) * np.finfo(np.float32).eps,
    ],
)
def test_neighbouring_values_stay_apart(x):
    y = np.arange(len(x)) * 1.0
    assert BoostRegressor(**EXACT).fit(x[:, None], y).predict(x[:, None]) == pytest.approx(y, abs=1e-4)


@pytest.mark.parametrize("max_bin", [256, 1000])
def test_max_bin_above_a_byte_keeps_every_value_and_missing(max_bin):
    x = np.append(np.arange(max_bin), np.nan)[:, None]
    y = np.arange(len(x)) * 1.0
    assert BoostRegressor(max_bin=max_bin, **EXACT).fit(x, y).predict(x) == pytest.approx(y, abs=1e-3)


def test_thresholds_lie_midway():
    model = BoostRegressor(**EXACT).fit([[0], [10]], [0, 1])
    assert model.predict([[4.99], [5.01]]).tolist() == [0, 1]


@pytest.mark.parametrize("heavy", [0, 1])
def test_a_first_missing_value_follows_the_heavier_child(heavy):
    x = np.array([heavy] * 7 + [1 - heavy] * 3)
    assert BoostRegressor(**EXACT).fit(x[:, None], x).predict([[np.nan]])[0] == pytest.approx(heavy, abs=1e-6)


@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.float16),
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.int8),
        lambda X: X.astype(object),
        lambda X: np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape),
        np.ma.masked_array,
    ],
)
def test_layout_and_type_change_nothing_and_the_array_is_untouched(arrange, mode):
    X, y = regression(300)
    X = np.round(10 * X)
    other = arrange(X)
    other.flags.writeable = y.flags.writeable = False
    expected = BoostRegressor(**mode).fit(X, y).predict(X)
    assert np.array_equal(BoostRegressor(**mode).fit(other, y).predict(other), expected)
    assert np.array_equal(other, X)
