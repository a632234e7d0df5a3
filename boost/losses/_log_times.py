"""The likelihood of censored times whose logs are a score plus a scaled error."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from boost._utils.typing import Floats

Curve = Callable[[Floats], Floats]
# Standard errors are clipped to this size, past which the curves overflow or lose all precision.
MAX_Z = 30.0


class ErrorLaw(NamedTuple):
    """A standard distribution of the log time's error. `slope` and `bend` are derivatives of `log_density`."""

    log_density: Curve
    log_survival: Curve
    slope: Curve
    bend: Curve


def _normal_log_survival(z: Floats) -> Floats:
    from scipy.special import log_ndtr  # here, since importing a loss should not cost the import of SciPy

    return np.asarray(log_ndtr(-z))


LAWS = {
    "normal": ErrorLaw(
        lambda z: -(z**2 + np.log(2 * np.pi)) / 2,
        _normal_log_survival,
        np.negative,
        lambda z: 0 * z - 1,
    ),
    "logistic": ErrorLaw(
        lambda z: -np.abs(z) - 2 * np.log1p(np.exp(-np.abs(z))),
        lambda z: -np.maximum(z, 0) - np.log1p(np.exp(-np.abs(z))),
        lambda z: -np.tanh(z / 2),
        lambda z: (np.tanh(z / 2) ** 2 - 1) / 2,
    ),
    "extreme": ErrorLaw(lambda z: z - np.exp(z), lambda z: -np.exp(z), lambda z: 1 - np.exp(z), lambda z: -np.exp(z)),
}


class Likelihood(NamedTuple):
    """Each row's negative log-likelihood, its two derivatives by the score, and that by the log of the scale."""

    value: Floats
    gradient: Floats
    hessian: Floats
    by_log_scale: Floats


class LogTimes:
    """Rows by kind of censoring, with their log times. `first_time` is the earliest that is positive."""

    def __init__(self, y: Floats, first_time: float) -> None:
        lower, upper = y
        # An event at time 0 happened at some time before the first that the clock could tell from 0.
        upper = np.where(upper == 0, first_time, upper)
        self.n_rows = len(lower)
        self.seen = np.flatnonzero(lower == upper)
        self.open = np.flatnonzero(np.isinf(upper) & (lower > 0))
        self.within = np.flatnonzero(np.isfinite(upper) & (lower < upper))
        self.upper = np.log(upper[self.within])
        self.lower = np.log(np.where(lower > 0, lower, 1))
        self.lower_is_zero = lower[self.within] == 0

    def likelihood(self, law: ErrorLaw, raw: Floats, scale: float) -> Likelihood:
        """Rows censored at 0 say nothing."""
        value, gradient, hessian = np.zeros((3, self.n_rows))
        standard = np.clip((self.lower - raw) / scale, -MAX_Z, MAX_Z)

        z = standard[self.seen]
        value[self.seen] = np.log(scale) + self.lower[self.seen] - law.log_density(z)
        gradient[self.seen], hessian[self.seen] = law.slope(z), -law.bend(z)

        z = standard[self.open]
        log_survival = law.log_survival(z)
        hazard = np.exp(law.log_density(z) - log_survival)
        value[self.open], gradient[self.open] = -log_survival, -hazard
        hessian[self.open] = hazard * (hazard + law.slope(z))

        by_log_scale = standard * gradient
        by_log_scale[self.seen] += 1

        if len(self.within):
            high = np.clip((self.upper - raw[self.within]) / scale, -MAX_Z, MAX_Z)
            low = np.where(self.lower_is_zero, high - 40, np.minimum(standard[self.within], high - 1e-9))
            at_low = law.log_survival(low)
            log_mass = at_low + np.log(np.maximum(-np.expm1(law.log_survival(high) - at_low), 1e-300))
            inflow, outflow = np.exp(law.log_density(high) - log_mass), np.exp(law.log_density(low) - log_mass)
            value[self.within], gradient[self.within] = -log_mass, inflow - outflow
            hessian[self.within] = (inflow - outflow) ** 2 - inflow * law.slope(high) + outflow * law.slope(low)
            by_log_scale[self.within] = inflow * high - outflow * low
        return Likelihood(value, gradient / scale, hessian / scale**2, by_log_scale)
