"""What a model's raw scores mean."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from boost._links import LINKS, squeeze
from boost._typing import Array, Floats

Task = Literal["regression", "binary", "multiclass", "multilabel", "ranking", "survival"]
CLASSIFICATION = ("binary", "multiclass", "multilabel")


@dataclass(frozen=True, eq=False)
class Response:
    """The link, the labels and the distribution. Methods take raw scores of shape (rows, outputs).

    `fitted` holds what the loss estimated besides the trees, such as a dispersion, as JSON values.
    """

    task: Task
    loss: str
    link: str
    classes: Array | None = None
    fitted: dict[str, Any] = field(default_factory=dict)

    def mean(self, raw: Floats) -> Floats:
        return LINKS[self.link].predict(raw)

    def predict(self, raw: Floats, exposure: Floats | None = None) -> Array:
        if self.classes is None:
            return squeeze(self.mean(raw) if exposure is None else self.mean(raw) * exposure[:, None])
        if self.task == "multiclass":
            return self.classes[raw.argmax(axis=1)]
        return self.classes[squeeze(raw > 0).astype(np.intp)]

    def probabilities(self, raw: Floats) -> Floats:
        if self.classes is None:
            raise TypeError(f"predict_proba needs a classifier; this model is for {self.task}")
        return self.mean(np.concatenate([-raw, raw], axis=1) if self.task == "binary" else raw)

    def distribution(self, raw: Floats, exposure: Floats | None) -> Any:
        """The distribution of each row's total over its exposure."""
        from scipy import stats

        size = 1.0 if exposure is None else exposure if self.mean(raw).shape[1] == 1 else exposure[:, None]
        mean = squeeze(self.mean(raw))
        match self.loss, self.fitted:
            case "poisson", _:
                return stats.poisson(mean * size)
            case "negative_binomial", {"dispersion": dispersion}:
                return stats.nbinom(size / np.array(dispersion), 1 / (1 + np.array(dispersion) * mean))
            case "gamma", {"dispersion": dispersion}:
                return stats.gamma(size / np.array(dispersion), scale=mean * dispersion)
            case "normal", _:
                return stats.norm(mean * size, np.exp(raw[:, 1]) * np.sqrt(size))
            case "log_loss", _ if self.task in ("binary", "multilabel"):
                return stats.bernoulli(mean)
            case "log_loss", _ if self.task == "multiclass":
                return stats.multinomial(1, mean)
            case "aft", {"distribution": "normal", "scale": scale}:
                return stats.lognorm(scale, scale=mean)
            case "aft", {"distribution": "logistic", "scale": scale}:
                return stats.fisk(1 / scale, scale=mean)
            case "aft", {"distribution": "extreme", "scale": scale}:
                return stats.weibull_min(1 / scale, scale=mean)
        raise ValueError(
            f"loss {self.loss!r} defines no distribution here; those that do are normal, poisson, "
            "negative_binomial, gamma, aft and a classifier's log_loss"
        )

    def survival(self, raw: Floats, times: Floats) -> Floats:
        if self.task != "survival":
            raise TypeError(f"predict_survival needs a survival model; this model is for {self.task}")
        if self.loss == "cox" and not self.fitted:
            raise ValueError("this Cox model was imported, and its file has no baseline hazard to draw curves from")
        if self.loss != "cox":
            return self.distribution(raw, None).sf(times[:, None]).T
        baseline = np.r_[0, self.fitted["hazard"]][np.searchsorted(self.fitted["times"], times, side="right")]
        return np.exp(-self.mean(raw) * baseline)
