"""The features of a column of levels: the levels themselves, their target statistics, and their frequency."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from boost._core.bins.level_sums import sum_by_level
from boost._core.trees.level_rules import FeatureType
from boost._data.columns.types import FIRST_LEVEL, MIN_LEVEL_ROWS, UNSEEN
from boost._distributed.aggregator import exact_sum, summable
from boost._distributed.communicator import Communicator
from boost._features.feature_map import FeatureMap
from boost._features.levels import FEW_LEVELS, LevelColumn
from boost._features.target_encoding import (
    FREQUENT_ROWS,
    N_PARTS,
    agreement,
    lagged_products,
    leading_directions,
    statistics,
)
from boost._utils.typing import Array, Floats, Indices

# Of many levels, those with so many rows keep their identity, in up to so many features of so many levels each.
MIN_SET_ROWS, MAX_SET_FEATURES, SET_LEVELS = 10, 4, 254
# A further feature is as slow as the first, and must have this share of the rows.
MIN_FURTHER_SHARE = 0.15
MAX_STATISTICS = 4
# The parts must agree by so many standard deviations for a statistic to be a feature, and for levels to count as
# proven from the start. The second can be strict, since trees get to prove them too.
SIGNIFICANT, CONCLUSIVE = 2, 4
# Numbers are codes if the effects of neighbouring ones have a lower correlation than this.
MAX_CORRELATION = 0.5


class Encoding(NamedTuple):
    """The same features twice: as new rows get them, and as the rows that they were learnt from train with them."""

    for_new_rows: FeatureMap
    for_training: FeatureMap
    types: Array

    @classmethod
    def of(cls, for_new_rows: FeatureMap, for_training: FeatureMap | None = None) -> "Encoding":
        types = np.full(len(for_new_rows), FeatureType.ORDERED, np.uint8)
        return cls(for_new_rows, for_new_rows if for_training is None else for_training, types)

    @classmethod
    def join(cls, parts: Sequence["Encoding"]) -> "Encoding":
        for_new_rows, for_training, types = zip(*parts, strict=True)
        return cls(FeatureMap.join(for_new_rows), FeatureMap.join(for_training), np.concatenate(types))


class Tally(NamedTuple):
    """Some rows, by code. Levels that are rare among them are `pooled` under UNSEEN, and stand for the unseen ones.

    `counts` has the shape (codes, parts), and the `sums` of gradients and Hessians (2, outputs, codes, parts).
    """

    pooled: Indices
    frequency: Floats
    counts: Floats
    sums: Floats


class Evidence(NamedTuple):
    """In standard deviations: that the levels matter, that their frequency does, and that numbers act as codes."""

    of_levels: float
    of_frequency: float
    of_codes: float


class CategoryEncoder:
    """Learns from some rows' `parts`, `groups` and derivatives at the start of boosting, of shape (outputs, rows).

    The training matrix has every row's part in its `part_column`.
    """

    def __init__(
        self,
        parts: Array,
        part_column: int,
        groups: Array | None,
        derivatives: tuple[Array, Array],
        max_bin: int,
        communicator: Communicator,
    ) -> None:
        self.parts, self.part_column, self.communicator = parts, part_column, communicator
        self.groups = groups
        self.set_levels = min(max_bin, SET_LEVELS)  # so that each has a bin of its own
        self.derivatives = summable(np.array(derivatives, np.float64), communicator)
        self.noise = self._noise(self.derivatives)

    def encode(self, levels: LevelColumn, codes: Array) -> list[Encoding]:
        sum_up = partial(self._sums, codes, levels.n_codes)
        tally, evidence = self._examine(sum_up, has_numbers=levels.numbers is not None)
        if levels.numbers is not None and evidence.of_codes < CONCLUSIVE:
            return []
        counts, pooled, frequency = tally.counts.sum(axis=1), tally.pooled, tally.frequency
        n_levels = int(np.count_nonzero(counts))
        is_private = self._lies_in_one_group(codes, levels.n_codes) & (counts < FREQUENT_ROWS)
        encodings = self._identities(levels, frequency * ~is_private, n_levels, evidence.of_levels > CONCLUSIVE)
        if n_levels <= min(FEW_LEVELS, self.set_levels):
            return encodings
        if evidence.of_levels > SIGNIFICANT:
            whole, by_part = self._statistics(sum_up, tally.sums, counts)
            for_training = FeatureMap.lookups([levels.code_column, self.part_column], by_part[:, pooled])
            encodings.append(Encoding.of(levels.lookups(whole[:, pooled]), for_training))
        if evidence.of_frequency > SIGNIFICANT:
            encodings.append(Encoding.of(levels.lookups(frequency[None])))
        return encodings

    def _lies_in_one_group(self, codes: Array, n_codes: int) -> Array | bool:
        """Such a level, as a customer's id is, could only be learnt by heart."""
        if self.groups is None:
            return False
        any_group = np.full(n_codes, -1)
        any_group[codes] = self.groups
        is_elsewhere = self.groups != self.communicator.max(any_group)[codes]
        return self.communicator.sum(np.bincount(codes[is_elsewhere], minlength=n_codes)) == 0

    def _identities(self, levels: LevelColumn, frequency: Array, n_levels: int, is_proven: bool) -> list[Encoding]:
        """Features that number the most frequent levels, and are missing for the others."""
        n_kept = np.count_nonzero(frequency >= (MIN_LEVEL_ROWS if n_levels <= FEW_LEVELS else MIN_SET_ROWS))
        kept = np.argsort(-frequency, kind="stable")[: min(n_kept, MAX_SET_FEATURES * self.set_levels)]
        encodings = []
        for first in range(0, len(kept), self.set_levels):
            codes, table = np.sort(kept[first : first + self.set_levels]), np.full(levels.n_codes, np.nan)
            if first and frequency[codes].sum() < MIN_FURTHER_SHARE * frequency.sum():
                break
            table[codes] = np.arange(len(codes))
            encoding = Encoding.of(levels.lookups(table[None]))
            if len(codes) > 2:  # with fewer, the cuts are all the sets that there are
                encoding.types[0] = FeatureType.UNORDERED if is_proven else FeatureType.UNPROVEN
            encodings.append(encoding)
        return encodings

    def _examine(self, sum_up: Callable[[Floats], Tally], has_numbers: bool) -> tuple[Tally, Evidence]:
        """With many outputs, sums by part would be too large to keep, and the tally has all in one."""
        n_outputs, tests, by_lag, kept = self.derivatives.shape[1], np.zeros((3, 2)), np.zeros((2, 2)), []
        for first in range(0, n_outputs, MAX_STATISTICS):
            tally = sum_up(self.derivatives[:, first : first + MAX_STATISTICS])
            tests[0] += agreement(*tally.sums)
            if len(tally.frequency) > FEW_LEVELS:
                tests[1] += agreement(*_by_octave(tally))
            if has_numbers:
                of_numbers = tally.sums[:, :, FIRST_LEVEL:]
                tests[2] += agreement(*of_numbers)
                by_lag += [lagged_products(of_numbers, lag) for lag in (0, 1)]
            kept.append(tally.sums if n_outputs <= MAX_STATISTICS else tally.sums.sum(axis=3, keepdims=True))
        agreed, variance = tests.T
        variance_of_effects, covariance = by_lag[:, 0] / np.maximum(by_lag[:, 1], 1e-300)
        agreed[2] *= covariance < MAX_CORRELATION * variance_of_effects
        evidence = Evidence(*agreed / np.sqrt(np.where(variance > 0, variance, np.inf)))
        return tally._replace(sums=np.concatenate(kept, axis=1)), evidence

    def _statistics(self, sum_up: Callable[[Floats], Tally], sums: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """With many outputs, the few directions in which the levels differ most must do."""
        noise = self.noise
        if sums.shape[1] > MAX_STATISTICS:
            directions = leading_directions(sums[0, ..., 0], sums[1, ..., 0], MAX_STATISTICS)
            projected = np.einsum("adk,akn->adn", np.array([directions, directions**2]), self.derivatives)
            projected = summable(projected, self.communicator)
            sums, noise = sum_up(projected).sums, self._noise(projected)
        return statistics(sums[0], sums[1], counts, noise)

    def _sums(self, codes: Array, n_codes: int, derivatives: Floats) -> Tally:
        totals = self.communicator.sum(sum_by_level(codes, self.parts, derivatives, n_codes, N_PARTS))
        counts = totals[0].sum(axis=1)
        is_rare = counts < MIN_LEVEL_ROWS
        is_rare[UNSEEN] = True
        pool = totals[:, is_rare].sum(axis=1)
        totals[:, is_rare], totals[:, UNSEEN] = 0, pool
        return Tally(
            pooled=np.where(is_rare, UNSEEN, np.arange(n_codes)),
            frequency=np.where(is_rare, 1, counts),
            counts=totals[0],
            sums=totals[1:].reshape(2, -1, n_codes, N_PARTS),
        )

    def _noise(self, derivatives: Floats) -> Floats:
        """For each output, the variance of a sum of gradients per unit of Hessian."""
        gradient, hessian = derivatives
        squares = np.array([exact_sum(values**2, self.communicator) for values in gradient])
        return squares / np.maximum(self.communicator.sum(hessian.sum(axis=1)), 1e-300)


def _by_octave(tally: Tally) -> Floats:
    """The sums for the levels whose frequencies are within a factor of two."""
    octave = np.frexp(tally.frequency)[1].astype(np.uint8)
    order = np.argsort(octave, kind="stable")
    return np.add.reduceat(tally.sums[:, :, order], np.flatnonzero(np.diff(octave[order], prepend=0)), axis=2)
