"""Plot first-order against Newton boosting over a range of step sizes, and save the picture.

A first-order step is in the units of the gradient, so its best size depends on the loss and the data.
Newton's step divides by the curvature, so the same sizes suit every problem.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from boost import BoostRegressor

random = np.random.default_rng(0)
X = random.normal(size=(4000, 4))
signal = X[:, 0] + X[:, 1] * X[:, 2] / 2
targets = {
    "log_loss": (random.random(4000) < 1 / (1 + np.exp(3 - 2 * signal))) * 1.0,
    "poisson": random.poisson(np.exp(3 + signal / 2)),
}
rates = np.geomspace(0.001, 10, 17)

figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for axes, (loss, y) in zip(panels, targets.items(), strict=True):
    for method in ("gradient", "newton"):
        errors = []
        for rate in rates:
            model = BoostRegressor(loss=loss, method=method, n_estimators=40, max_depth=3, learning_rate=rate)
            model.set_params(max_delta_step=5 / rate).fit(X[:3000], y[:3000], eval_set=[(X[3000:], y[3000:])])
            errors.append(model.cv_score_)
        axes.loglog(rates, errors, marker="o", label=method)
    axes.set(title=loss, xlabel="learning rate", ylabel="validation loss after 40 rounds")
    axes.set_ylim(0.8 * min(errors), 2 * errors[0])
    axes.legend()

path = sys.argv[1] if len(sys.argv) > 1 else "newton_vs_gradient.png"
figure.savefig(path)
print(f"saved {path}")
