"""Find a column that names an entity, such as a customer, whose rows all have the same target.

Trees would learn to recognise each entity, and validation by rows would reward them for it. Stores repeat too, but
their targets vary and they are predicted again, so their rows are left as they are.
"""

from typing import NamedTuple

import numpy as np

from boost._data.columns.types import FIRST_LEVEL, Category, Number
from boost._train.audit.sample import FEW_ROWS, RowSample
from boost._utils.typing import Array, Floats, Indices

MIN_ENTITIES = 20
MAX_CANDIDATES = 32
# By chance alone, the target must have changed within at least so many of the entities. From one of an entity's rows
# to the next it may change this share as often as by chance, since some labels are always wrong.
MIN_CHANCE_CHANGES, MAX_CHANGED_SHARE = 8, 0.1
# The other rows of its entity that a row has on average, counting two at most.
MIN_PARTNERS = 0.5
# Neighbouring ids have targets at least this share as far apart as any two rows have.
MIN_ROUGHNESS = 0.5
# A column differs between entities if its F statistic is so many standard errors above 1.
MIN_RESEMBLANCE, MAX_COMPARED_COLUMNS = 5, 200


class _Entities(NamedTuple):
    """The sampled `rows` that have a value in a column, in order of it, and the rank of each one's value."""

    rows: Indices
    number: Indices

    @classmethod
    def of(cls, values: Floats) -> "_Entities":
        rows = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
        return cls(rows, np.cumsum(np.append(0, values[rows[1:]] != values[rows[:-1]]))[: len(rows)])

    @property
    def is_tie(self) -> Array:
        """For each row but the last, whether the next is of the same entity."""
        return np.diff(self.number) == 0


def find_entity_columns(sample: RowSample, is_thorough: bool) -> list[int]:
    """The columns that tell entities apart, with the one that is most like an id first.

    A column of fractions is no id, but one that describes each entity, as its height does, serves as well. Only
    a thorough search takes in those, and the columns that it needs a pass over a streamed source for.
    """
    if sample.n_rows < 2 * MIN_ENTITIES:
        return []
    candidates = _candidates(sample, is_thorough)
    if not candidates:
        return []
    found = {}
    for column, values in zip(candidates, _ids(sample, candidates), strict=True):
        if not _is_repeated(values, sample):
            continue
        entities = _Entities.of(values)
        if _has_one_target_each(entities, sample) and (_is_category(sample, column) or _is_rough(entities, sample)):
            found[column] = entities
    if not found:
        return []
    categories = [column for column in found if _is_category(sample, column)]
    first = next(iter(found))
    others = [column for column in sample.columns if column not in (first, *categories)][:MAX_COMPARED_COLUMNS]
    values = np.nan_to_num(sample.values(others), nan=np.inf)
    if not (categories or _rows_differ(found[first], values)):
        return []  # the rows are copies, and any column would seem an id
    return list(found) if _rows_resemble(found[first], values, sample.positions) else []


def _candidates(sample: RowSample, is_thorough: bool) -> list[int]:
    """The columns that a few rows do not rule out: categories, whole numbers, then fractions; most values first."""
    types = {c: sample.schema.type_of(c) for c in sample.columns if is_thorough or sample.is_held(c)}
    columns = np.array([c for c, of in types.items() if isinstance(of, Category | Number)], np.intp)
    values = _ids(sample, columns.tolist(), FEW_ROWS)
    has_fractions: Array = np.any(np.floor(values) < values, axis=1)
    if not is_thorough:
        columns, values, has_fractions = columns[~has_fractions], values[~has_fractions], has_fractions[~has_fractions]
    if not len(columns):
        return []
    order = np.argsort(values, axis=1, kind="stable")
    values = np.take_along_axis(values, order, axis=1)
    is_tie, n_values = values[:, 1:] == values[:, :-1], 1 + (values[:, 1:] > values[:, :-1]).sum(axis=1)
    n_changes = (is_tie & (np.diff(sample.labels[order], axis=1) != 0)).sum(axis=1)
    is_possible = (n_values >= MIN_ENTITIES) & (n_changes <= 2 + MAX_CHANGED_SHARE * is_tie.sum(axis=1))
    is_number = np.array([not _is_category(sample, column) for column in columns])
    best_first = np.lexsort([-n_values, has_fractions, is_number])
    return list(columns[best_first[is_possible[best_first]]][:MAX_CANDIDATES].tolist())


def _ids(sample: RowSample, columns: list[int], most_rows: int | None = None) -> Floats:
    """The columns' values, with NaN for a level that is missing or has a single row."""
    values = sample.values(columns, most_rows)
    is_category = np.array([_is_category(sample, column) for column in columns], bool)
    return np.where(is_category[:, None] & (values < FIRST_LEVEL), np.nan, values)


def _is_category(sample: RowSample, column: int) -> bool:
    return isinstance(sample.schema.type_of(column), Category)


def _is_repeated(values: Floats, sample: RowSample) -> bool:
    """A sampled row's partner is in the sample with the same chance as any other row."""
    in_order = np.sort(values)
    return bool(2 * np.sum(in_order[1:] == in_order[:-1]) * sample.n_rows / sample.size**2 >= MIN_PARTNERS)


def _has_one_target_each(entities: _Entities, sample: RowSample) -> bool:
    is_tie, labels = entities.is_tie, sample.labels
    n_repeated = np.count_nonzero(np.bincount(entities.number) > 1)
    chance = 1 - ((np.bincount(labels) / sample.size) ** 2).sum()
    changes = np.count_nonzero(is_tie & (np.diff(labels[entities.rows]) != 0))
    return bool(
        n_repeated >= MIN_ENTITIES
        and chance * n_repeated >= MIN_CHANCE_CHANGES
        and changes <= MAX_CHANGED_SHARE * chance * np.count_nonzero(is_tie)
    )


def _is_rough(entities: _Entities, sample: RowSample) -> bool:
    """A target that follows a number smoothly is a function of it, and that number is no id."""
    steps = np.abs(np.diff(sample.labels[entities.rows]))[~entities.is_tie]
    return bool(steps.mean() >= MIN_ROUGHNESS * np.abs(np.diff(sample.labels)).mean())


def _rows_differ(entities: _Entities, others: Floats) -> bool:
    in_order = others[:, entities.rows]
    return bool((in_order[:, 1:] != in_order[:, :-1]).any(axis=0)[entities.is_tie].mean() > 0.5)


def _rows_resemble(entities: _Entities, others: Floats, positions: Indices) -> bool:
    """Whether an entity's rows are alike in some other column, or lie together, by an analysis of variance.

    If not, the other columns say nothing of the target, and the id is all that there is to learn from.
    """
    varying = [values for values in others[:, entities.rows] if values.min() < values.max()]
    sizes, n_rows = np.bincount(entities.number), len(entities.rows)
    between_df, within_df = len(sizes) - 1, n_rows - len(sizes)
    least_f = 1 + MIN_RESEMBLANCE * np.sqrt(2 / between_df + 2 / within_df)
    for values in [*varying, positions[entities.rows]] if varying else []:
        ranks = np.unique(values, return_inverse=True)[1]
        ranks = ranks - ranks.mean()
        between = (np.bincount(entities.number, ranks) ** 2 / sizes).sum()
        if between / between_df > least_f * ((ranks**2).sum() - between) / within_df:
            return True
    return False
