"""A slow and obvious Newton booster in float64: the oracle for the engine."""

import heapq
from dataclasses import dataclass

import numpy as np


@dataclass
class NaiveBooster:
    loss: str = "squared_error"
    n_estimators: int = 5
    learning_rate: float = 0.1
    max_depth: int = 6
    max_leaves: int | None = None
    min_child_weight: float = 1
    min_split_gain: float = 0
    min_samples_leaf: int = 1
    reg_lambda: float = 1
    reg_alpha: float = 0
    max_delta_step: float = 0

    def training_scores(self, X, y, weight=None):
        """The raw scores of the training rows. `closest_call` notes how nearly a different split was chosen."""
        weight = np.ones(len(y)) if weight is None else weight
        mean = np.average(y, weights=weight)
        raw = np.full(len(y), mean if self.loss == "squared_error" else np.log(mean / (1 - mean)))
        self.closest_call = np.inf
        for _ in range(self.n_estimators):
            if self.loss == "squared_error":
                g, h = (raw - y) * weight, weight
            else:
                p = 1 / (1 + np.exp(-raw))
                g, h = (p - y) * weight, p * (1 - p) * weight
            for rows in self.leaves(X, g, h):
                raw[rows] += self.learning_rate * self.step(g[rows].sum(), h[rows].sum())
        return raw

    def step(self, G, H):
        step = -np.sign(G) * np.maximum(np.abs(G) - self.reg_alpha, 0) / np.maximum(H + self.reg_lambda, 1e-300)
        return np.clip(step, -self.max_delta_step, self.max_delta_step) if self.max_delta_step else step

    def score(self, G, H):
        step = self.step(G, H)
        return -(2 * G * step + 2 * self.reg_alpha * np.abs(step) + (H + self.reg_lambda) * step**2)

    def leaves(self, X, g, h):
        waiting, finished, new = [], [], [(np.arange(len(g)), 0)]
        while True:
            for rows, depth in new:
                gain, left = self.best_split(X[rows], g[rows], h[rows]) if depth < self.max_depth else (0, None)
                if left is None:
                    finished.append(rows)
                else:
                    heapq.heappush(waiting, (-gain, rows[0], rows, left, depth))
            if not waiting or len(waiting) + len(finished) == self.max_leaves:
                return finished + [entry[2] for entry in waiting]
            loss, _, rows, left, depth = heapq.heappop(waiting)
            if waiting and self.max_leaves:
                self.closest_call = min(self.closest_call, 1 - waiting[0][0] / loss)
            new = [(rows[left], depth + 1), (rows[~left], depth + 1)]

    def best_split(self, X, g, h):
        sides = []
        for x in X.T:
            below = x <= np.unique(x[~np.isnan(x)])[:, None]
            sides += [below, below | np.isnan(x)]
        left = np.concatenate(sides)
        if not len(left):
            return 0, None
        gains = self.score(left @ g, left @ h) + self.score(~left @ g, ~left @ h) - self.score(g.sum(), h.sum())
        allowed = np.minimum(left @ h, ~left @ h) >= self.min_child_weight
        allowed &= np.minimum(left.sum(axis=1), (~left).sum(axis=1)) >= self.min_samples_leaf
        gains = np.where(allowed & (gains >= self.min_split_gain), gains, 0)
        if gains.max() <= 1e-12 * self.score(g.sum(), h.sum()) + 1e-14:
            return 0, None
        best = np.argmax(gains >= gains.max() * (1 - 1e-6))
        differs = (left != left[best]).any(axis=1) & (left == left[best]).any(axis=1)
        self.closest_call = min(self.closest_call, 1 - gains[differs].max(initial=0) / gains.max())
        return gains[best], left[best]
