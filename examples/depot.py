"""Choosing a loss: how many parcels will come back from each of a depot's 400 routes?

Most routes have 0 to 2 redeliveries, and now and then one has 40. The data is made up.
"""

import numpy as np

from boost import BoostRegressor
from boost.losses import Quantile


def routes(seed):
    random = np.random.default_rng(seed)
    parcels = random.integers(40, 200, 400)
    flats = random.beta(1, 3, 400)  # the share of addresses behind a locked door
    signature = random.beta(1, 5, 400)  # the share of parcels that someone must sign for
    rain = random.random(400)
    mean = parcels / 400 * np.exp(4.5 * flats + 4 * signature - 0.6)
    redeliveries = random.poisson(random.gamma(4, mean / 4))
    return {"parcels": parcels, "flats": flats, "signature": signature, "rain": rain}, redeliveries


(today, seen), (tomorrow, actual) = routes(seed=1), routes(seed=2)
print(f"{np.mean(seen <= 2):.0%} of routes had 0 to 2 redeliveries; the worst had {seen.max()}.")

for loss in ("squared_error", "poisson"):
    predicted = BoostRegressor(loss=loss, n_estimators=150, max_depth=2).fit(today, seen).predict(tomorrow)
    quiet = actual <= 2
    print(
        f"{loss:>13}: {np.sum(predicted < 0)} routes get a negative count (lowest {predicted.min():.2f}); "
        f"mean error on the quiet routes {np.abs(predicted - actual)[quiet].mean():.2f}"
    )

# A van sized for the mean is too small on many days. The 90th percentile is enough nine times in ten.
space = np.ceil(BoostRegressor(loss=Quantile(0.9)).fit(today, seen).predict(tomorrow))
print(f"Space for the mean is enough on {np.mean(actual <= np.round(predicted)):.0%} of routes.")
print(
    f"Space for the 90th percentile is enough on {np.mean(actual <= space):.0%}, at {space.mean():.1f} parcels a van."
)
