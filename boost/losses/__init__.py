"""Losses: the built-in ones, the base class for your own, and a check of derivatives."""

from boost.losses._base import Loss
from boost.losses._check import check
from boost.losses._classes import Exponential, LogLoss
from boost.losses._counts import Gamma, NegativeBinomial, Poisson, Tweedie
from boost.losses._ranking import NDCG, Pairwise
from boost.losses._real import AbsoluteError, Huber, Normal, Quantile, SquaredError
from boost.losses._survival import AFT, Cox

__all__ = [
    "AFT",
    "NDCG",
    "AbsoluteError",
    "Cox",
    "Exponential",
    "Gamma",
    "Huber",
    "LogLoss",
    "Loss",
    "NegativeBinomial",
    "Normal",
    "Pairwise",
    "Poisson",
    "Quantile",
    "SquaredError",
    "Tweedie",
    "check",
]
