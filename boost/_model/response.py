"""What a model's raw scores mean."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from boost._data.target import Task
from boost._model.outputs import Outputs, squeeze
from boost._utils.typing import Array, Floats

Distribution = Literal[
    "normal",
    "poisson",
    "negative_binomial",
    "gamma",
    "bernoulli",
    "multinomial",
    "lognormal",
    "loglogistic",
    "weibull",
    "proportional_hazards",
]
# By the distribution of the log time's error.
AFT_DISTRIBUTIONS: dict[str, Distribution] = {"normal": "lognormal", "logistic": "loglogistic", "extreme": "weibull"}


@dataclass(frozen=True)
class LossSpec:
    """A loss as a model saves it. `settings` has the arguments that make the loss again, as JSON values."""

    name: str
    outputs: Outputs
    settings: dict[str, Any] = field(default_factory=dict)
    distribution: Distribution | None = None

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "LossSpec":
        outputs = Outputs(saved["link"], tuple(saved["roles"]))
        return cls(str(saved["name"]), outputs, dict(saved["settings"]), saved["distribution"])

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "link": self.outputs.link,
            "roles": self.outputs.roles,
            "settings": self.settings,
            "distribution": self.distribution,
        }


@dataclass(frozen=True, eq=False)
class Response:
    """The loss, the labels and the distribution. Methods take raw scores of shape (rows, outputs).

    `fitted` holds what the distribution needs besides the scores, such as a dispersion, as JSON values.
    """

    task: Task
    loss: LossSpec
    classes: Array | None = None
    fitted: dict[str, Any] = field(default_factory=dict)

    @property
    def output_names(self) -> list[str]:
        roles = self.loss.outputs.roles
        if self.task == "multiclass" and self.classes is not None:
            return list(map(str, self.classes))
        if "log_scale" in roles:
            return ["mean", "log_sd"]
        levels = np.ravel(self.loss.settings.get("levels", [])).tolist()
        return list(map(str, levels if len(levels) == len(roles) else range(len(roles))))

    def mean(self, raw: Floats) -> Floats:
        return self.loss.outputs.predict(raw)

    def predict(self, raw: Floats, exposure: Floats | None = None) -> Array:
        if self.classes is None:
            mean = self.loss.outputs.predict(raw)
            return squeeze(mean if exposure is None else mean * exposure[:, None])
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

        mean = squeeze(self.mean(raw))
        size: Floats | float = 1.0
        if exposure is not None:
            size = exposure if mean.ndim == 1 else exposure[:, None]
        match self.loss.distribution:
            case "poisson":
                return stats.poisson(mean * size)
            case "negative_binomial":
                dispersion = np.array(self.fitted["dispersion"])
                return stats.nbinom(size / dispersion, 1 / (1 + dispersion * mean))
            case "gamma":
                dispersion = np.array(self.fitted["dispersion"])
                return stats.gamma(size / dispersion, scale=mean * dispersion)
            case "normal":
                return stats.norm(mean * size, np.exp(raw[:, 1]) * np.sqrt(size))
            case "bernoulli":
                return stats.bernoulli(mean)
            case "multinomial":
                return stats.multinomial(1, mean)
            case "lognormal":
                return stats.lognorm(self.fitted["scale"], scale=mean)
            case "loglogistic":
                return stats.fisk(1 / self.fitted["scale"], scale=mean)
            case "weibull":
                return stats.weibull_min(1 / self.fitted["scale"], scale=mean)
        raise ValueError(
            f"loss {self.loss.name!r} defines no distribution here; those that do are normal, poisson, "
            "negative_binomial, gamma, aft and a classifier's log_loss"
        )

    def survival(self, raw: Floats, times: Floats) -> Floats:
        if self.task != "survival":
            raise TypeError(f"predict_survival needs a survival model; this model is for {self.task}")
        if self.loss.distribution == "proportional_hazards":
            baseline = np.r_[0, self.fitted["hazard"]][np.searchsorted(self.fitted["times"], times, side="right")]
            return np.exp(-self.mean(raw) * baseline)
        if "risk" in self.loss.outputs.roles:
            raise ValueError("this Cox model was imported, and its file has no baseline hazard to draw curves from")
        return self.distribution(raw, None).sf(times[:, None]).T
