"""What must hold for any combination of loss, growth, constraints, weights and container."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import CASES, regression
from scipy import sparse

import boost

CONTAINERS = {
    "array": np.asarray,
    "fortran": np.asfortranarray,
    "sparse": sparse.csr_array,
    "pandas": pd.DataFrame,
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "arrow": lambda X: pa.table(list(X.T), names=list("abcd")),
}


@settings(max_examples=120)
@given(
    case=st.sampled_from(list(CASES)),
    params=st.fixed_dictionaries(
        {"n_estimators": st.sampled_from([4, 4, None]), "learning_rate": st.just(0.3)},
        optional={
            "method": st.sampled_from(["gradient", "friedman"]),
            "max_depth": st.integers(1, 8),
            "max_leaves": st.integers(2, 30),
            "subsample": st.just(0.7),
            "colsample_bylevel": st.just(0.6),
            "min_samples_leaf": st.just(7),
            "reg_alpha": st.just(0.2),
            "max_bin": st.sampled_from([5, 400]),
            "vector_leaves": st.booleans(),
            "monotone_constraints": st.just({0: 1}),
            "interaction_constraints": st.just([[0, 1], [1, 2, 3]]),
        },
    ),
    container=st.sampled_from(list(CONTAINERS)),
    dtype=st.sampled_from([np.float64, np.float32, np.int16]),
    weighted=st.booleans(),
    seed=st.integers(0, 999),
)
def test_invariants(case, params, container, dtype, weighted, seed):
    estimator, loss, make = CASES[case]
    X, signal = regression(2400, seed=seed)
    X, arguments, convert = (X * 100).astype(dtype), make(signal), CONTAINERS[container]
    weight = np.random.default_rng(seed).integers(3, size=2400) if weighted else np.ones(2400)
    params = params | {
        "loss": loss,
        "callbacks": lambda round_, _: round_ == 4,
        "max_depth": params.get("max_depth", 4),
    }
    model = estimator(n_jobs=2, **params).fit(convert(X), sample_weight=weight, **arguments)
    raw = model.predict_raw(convert(X))
    assert np.isfinite(raw).all()

    kept = {name: values[weight > 0] for name, values in arguments.items()}
    plain = estimator(n_jobs=1, **params).fit(X[weight > 0].astype(float), sample_weight=weight[weight > 0], **kept)
    assert np.array_equal(plain.predict_raw(X), raw), "threads, container, type or rows of weight 0 changed the model"
    loaded = boost.Model.from_bytes(model.model_.to_bytes())
    assert np.array_equal(loaded.predict_raw(convert(X[:7])), raw[:7])
    explanation = loaded.explain(convert(X[:7]))
    np.testing.assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, raw[:7], atol=1e-9)
    if "monotone_constraints" in params:
        rise = (model.predict_raw(convert(X + np.array([50, 0, 0, 0], dtype))) - raw).reshape(2400, -1)
        assert rise[:, : 1 if case == "normal" else None].min() >= -1e-12
