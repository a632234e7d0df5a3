"""The scikit-learn estimators."""

from boost.estimators._tasks import BoostClassifier, BoostRanker, BoostRegressor, BoostSurvival

__all__ = ["BoostClassifier", "BoostRanker", "BoostRegressor", "BoostSurvival"]
