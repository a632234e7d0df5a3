"""Small made-up data sets, and a way to run code in a process of its own."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd

from boost import BoostClassifier, BoostRanker, BoostRegressor, BoostSurvival
from boost.losses import Quantile


def regression(n=600, d=4, seed=0, noise=0.3):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    return X, 2 * X[:, 0] + X[:, 1] * X[:, d - 1] + noise * random.normal(size=n)


def discrete(n, d, n_values, missing=0.0, seed=0):
    random = np.random.default_rng(seed)
    X = random.integers(n_values, size=(n, d)).astype(float)
    y = np.sin(X / n_values * 5) @ random.normal(size=d) + random.normal(size=n)
    holes = random.random((n, d)) < missing
    X[holes] = np.nan
    return X, y + holes[:, 0]


def shop(n=1200, seed=0):
    """A table of mixed types, with the target "spend"."""
    random = np.random.default_rng(seed)
    city = random.choice(["Oslo", "Kraków", "東京", "Lima", None], n)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300 * 24, n), unit="h")
    age, member = random.integers(18, 80, n), random.random(n) < 0.4
    spend = age / 20 + 3 * (city == "Oslo") - 2 * pd.isna(city) + 2 * (when.day_of_week >= 5) + member
    columns = {"age": age, "city": city, "when": when, "member": member, "score": random.normal(size=n)}
    return pd.DataFrame(columns | {"spend": spend + random.normal(0, 0.3, n)})


# For every loss: the estimator, the loss, and how to make fit's per-row arguments from a real-valued signal.
CASES = {
    "squared_error": (BoostRegressor, "squared_error", lambda s: {"y": s}),
    "two_targets": (BoostRegressor, "squared_error", lambda s: {"y": np.column_stack([s, s**3])}),
    "absolute_error": (BoostRegressor, "absolute_error", lambda s: {"y": s}),
    "huber": (BoostRegressor, "huber", lambda s: {"y": s}),
    "quantiles": (BoostRegressor, Quantile([0.2, 0.5, 0.8]), lambda s: {"y": s}),
    "normal": (BoostRegressor, "normal", lambda s: {"y": s}),
    "poisson": (BoostRegressor, "poisson", lambda s: {"y": np.floor(np.exp(s / 2))}),
    "negative_binomial": (BoostRegressor, "negative_binomial", lambda s: {"y": np.floor(np.exp(s / 2))}),
    "gamma": (BoostRegressor, "gamma", lambda s: {"y": np.exp(s / 2)}),
    "tweedie": (BoostRegressor, "tweedie", lambda s: {"y": np.maximum(s, 0)}),
    "shares": (BoostRegressor, "log_loss", lambda s: {"y": 1 / (1 + np.exp(-s))}),
    "binary": (BoostClassifier, "log_loss", lambda s: {"y": np.where(s > 0, "yes", "no")}),
    "exponential": (BoostClassifier, "exponential", lambda s: {"y": s > 0}),
    "multiclass": (BoostClassifier, "log_loss", lambda s: {"y": np.digitize(s, [-1, 0, 1])}),
    "multilabel": (BoostClassifier, "log_loss", lambda s: {"y": np.column_stack([s > 0, s > 1])}),
    "ndcg": (BoostRanker, "ndcg", lambda s: {"y": np.digitize(s, [0, 1, 2]), "groups": np.arange(len(s)) % 20}),
    "pairwise": (BoostRanker, "pairwise", lambda s: {"y": s, "groups": np.arange(len(s)) % 20}),
    "aft": (BoostSurvival, "aft", lambda s: {"y": np.exp(s / 2), "event": np.arange(len(s)) % 3 > 0}),
    "cox": (BoostSurvival, "cox", lambda s: {"y": np.exp(-s / 2), "event": np.arange(len(s)) % 3 > 0}),
}


def fit_case(case, X, signal, sample_weight=None, **params):
    estimator, loss, arguments = CASES[case]
    return estimator(loss=loss, **params).fit(X, sample_weight=sample_weight, **arguments(signal))


def run_python(code, *arguments, timeout=120, **environment):
    """What the code prints in a new interpreter."""
    command = [sys.executable, "-P", "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
