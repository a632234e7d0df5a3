"""Linear terms, which a model adds to its intercept and its trees."""

from dataclasses import dataclass, replace

import numpy as np

from boost._utils.arrays import freeze_arrays
from boost._utils.typing import Array, Floats

LINEAR_ARRAYS = {
    "feature": np.int32,
    "low": np.float64,
    "high": np.float64,
    "centre": np.float64,
    "coefficients": np.float64,
}


@dataclass(frozen=True, eq=False)
class LinearTerms:
    """Term t adds `coefficients[t] * (x - centre[t])` to the outputs, where x is the value of its `feature`.

    The value is first clipped to the range from `low` to `high`, so that one wild cell gives no wild prediction.
    A missing value adds nothing. The centre is the training rows' mean, so the terms add nothing on average.
    `coefficients` is flat, with each term's outputs side by side.
    """

    feature: Array
    low: Floats
    high: Floats
    centre: Floats
    coefficients: Floats

    def __post_init__(self) -> None:
        freeze_arrays(self, LINEAR_ARRAYS)

    def __len__(self) -> int:
        return len(self.feature)

    def contribution(self, term: int, values: Floats) -> Floats:
        """What one term adds, of shape (rows, outputs), given its feature's values."""
        distance = np.nan_to_num(np.clip(values, self.low[term], self.high[term]) - self.centre[term])
        return distance[:, None] * self.coefficients.reshape(len(self), -1)[term]

    def renumbered(self, new_number: Array) -> "LinearTerms":
        return replace(self, feature=new_number[self.feature])

    def check(self, n_features: int, n_outputs: int) -> None:
        numbers = (self.low, self.high, self.centre)
        valid = (
            all(array.shape == (len(self),) for array in numbers)
            and self.coefficients.shape == (len(self) * n_outputs,)
            and all(np.isfinite(array).all() for array in (*numbers, self.coefficients))
            and np.all((self.feature >= 0) & (self.feature < n_features))
        )
        if not valid:
            raise ValueError("the linear terms are invalid")


NO_LINEAR_TERMS = LinearTerms(**{name: np.empty(0) for name in LINEAR_ARRAYS})
