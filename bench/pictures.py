"""Draw the README's two pictures: the benchmark page's first table, and an explained model."""

import itertools
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes

from boost import BoostRegressor, plot

DOCS = Path(__file__).resolve().parents[1] / "docs"
PEERS = {"xgboost": ("XGBoost", plot.BLUE), "lightgbm": ("LightGBM", "#9bbbdc")}


def first_table(page):
    lines = itertools.dropwhile(lambda line: not line.startswith("|"), page.splitlines())
    headings, _, *rows = (
        [cell.strip(" *") for cell in line.split("|")[1:-1]] for line in itertools.takewhile(bool, lines)
    )
    return dict(zip(headings, zip(*rows, strict=True), strict=True))


def speed():
    table = first_table((DOCS / "benchmarks.md").read_text(encoding="utf-8"))
    figure, ax = plt.subplots(figsize=(8, 4.6), layout="constrained")
    heights = np.arange(len(table["case"]))
    for shift, (peer, (label, colour)) in zip((-0.2, 0.2), PEERS.items(), strict=True):
        ratios = table[f"fit over {peer}"]
        bars = ax.barh(heights + shift, [float(ratio[:-1]) for ratio in ratios], 0.4, color=colour, label=label)
        ax.bar_label(bars, ratios, padding=3, fontsize=8)
    ax.set_yticks(heights, table["case"])
    ax.invert_yaxis()
    ax.set(xlabel="the peer's fit time / boost's", title="100 trees of depth 6 on two threads")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    figure.savefig(DOCS / "speed.png", dpi=100)


def explained():
    table = load_diabetes(as_frame=True, scaled=False).frame
    model = BoostRegressor().fit(table, "target")
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    plot.effect(model, table, "bmi", ax=left)
    plot.waterfall(model, table, ax=right)
    figure.savefig(DOCS / "explained.png", dpi=100)


if __name__ == "__main__":
    speed()
    explained()
