"""Tell rows that were copied, by loading twice or by oversampling, from rows that are equal by nature.

Where equal rows are independent draws, new rows will repeat them as often as held-out rows do. Validation by rows is
then right as it is, and keeping equal rows together would stop the fit too soon.
"""

from collections.abc import Iterator

import numpy as np

from boost._data.matrix import DenseMatrix, SparseMatrix, StreamedMatrix
from boost._train.audit.keys import row_keys, value_keys
from boost._train.audit.sample import FEW_ROWS, RowSample
from boost._utils.limits import MAX_CLASSES
from boost._utils.typing import Array, Indices

# Beyond so many rows, a share of the keys is looked at, each with all its rows.
MAX_ROWS = 200_000
# Sorting the keys costs as much as hashing a dozen columns.
FIRST_COLUMNS, GROWTH = 6, 10
CLASS_BITS = np.uint64(2 ** MAX_CLASSES.bit_length() - 1)
# Fewer distinct rows with copies than this are no evidence of anything.
MIN_COPIED = 10
# A count is favoured if it is so many times as common as independent draws could make it. That matters from this
# share of the rows.
FAVOURED_RATIO, MIN_ROW_SHARE = 1.5, 0.05
# Of the distinct rows, a bootstrap sample repeats 42%; tables that have copies by nature repeat up to 20%.
RESAMPLED_SHARE = 0.3
# Of all rows, those tables have up to 30% that repeat an earlier one.
REPEATED_ROW_SHARE = 0.4
# An oversampled class repeats this share of its distinct rows, and so many times the share of some other class.
OVERSAMPLED_SHARE, OVERSAMPLED_RATIO = 0.2, 4
# How many others a row may equal by chance: where the counts betray copying, and where they are only high.
MAX_CHANCE_IF_COUNTED, MAX_CHANCE_IF_RESAMPLED = 0.5, 0.01
# A column with fractions and so many values among a few rows is a measurement, which does not repeat by chance.
MEASURED_VALUES = 100


def find_copies(sample: RowSample, ignored: list[int]) -> Array | None:
    """If rows were copied, a key for each of this worker's that is equal where all but the `ignored` columns are."""
    target, communicator = sample.target, sample.communicator
    stride = np.uint64(1 + sample.n_rows // MAX_ROWS)
    target_keys = row_keys(DenseMatrix(list(target.y)), range(len(target.y))) * np.uint64(3)  # unlike X's columns
    classes = target.class_numbers.astype(np.uint64) if target.task in ("binary", "multiclass") else np.uint64(0)
    for keys in _ever_more_columns(sample, ignored):
        # With its class in the low bits, sorting a key is enough to count each class's copies.
        whole = (keys + target_keys) & ~CLASS_BITS | classes
        seen = np.sort(
            communicator.concatenate(whole if stride == 1 else whole[(whole >> np.uint64(32)) % stride == 0])
        )
        is_repeat = seen[1:] == seen[:-1]
        is_fair = 2 * len(seen) * int(stride) >= sample.n_rows  # a few common keys may all have been passed over
        if is_fair and np.count_nonzero(is_repeat) < MIN_COPIED:
            return None

    first = np.flatnonzero(np.append(len(seen) > 0, ~is_repeat))
    counts = np.diff(first, append=len(seen))
    if np.count_nonzero(counts > 1) < MIN_COPIED:
        return None
    if _has_favoured_count(counts) or _has_oversampled_class(counts, (seen[first] & CLASS_BITS).astype(np.intp)):
        most_chance = MAX_CHANCE_IF_COUNTED
    elif np.mean(counts > 1) > RESAMPLED_SHARE or 1 - len(counts) / len(seen) > REPEATED_ROW_SHARE:
        most_chance = MAX_CHANCE_IF_RESAMPLED
    else:
        return None
    return keys if len(counts) * int(stride) * _chance_of_equality(sample, ignored) < most_chance else None


def _ever_more_columns(sample: RowSample, ignored: list[int]) -> Iterator[Array]:
    """The rows' keys, in the end from all columns. In most tables the first few tell every row from the others."""
    matrix, n_columns = sample.matrix, sample.schema.n_columns
    if isinstance(matrix, SparseMatrix):
        yield row_keys(matrix, ()) - sum(value_keys(matrix.column(column), column) for column in ignored)
    elif isinstance(matrix, StreamedMatrix):
        held = (value_keys(matrix.column(column), column) for column in sample.schema.types)
        yield sum(held, np.zeros(matrix.n_rows, np.uint64))
        yield sample.streamed_keys
    else:
        few = np.sort(sample.values(sample.columns, FEW_ROWS), axis=1)
        most_varied = np.array(sample.columns)[np.argsort(-np.sum(few[:, 1:] > few[:, :-1], axis=1), kind="stable")]
        columns = [*most_varied.tolist(), *np.delete(np.arange(n_columns), most_varied).tolist()]
        columns = [column for column in columns if column not in ignored]
        keys, start = np.zeros(matrix.n_rows, np.uint64), 0
        while start < len(columns):
            end = min(len(columns), max(FIRST_COLUMNS, GROWTH * start))
            keys, start = keys + row_keys(matrix, columns[start:end]), end
            yield keys


def _has_favoured_count(counts: Indices) -> bool:
    """Whether too many rows occur just k times, beside those that occur k - 1 and k + 1 times.

    Independent draws give a mixture of Poisson counts, for which N(k)² <= N(k - 1) N(k + 1) (k + 1) / k.
    """
    n = np.bincount(counts, minlength=counts.max() + 2).astype(float)
    k, margin = np.arange(2, len(n) - 1), 2 * np.sqrt(n) + 2
    most = np.sqrt((n + margin)[k - 1] * (n + margin)[k + 1] * (k + 1) / k)
    is_favoured = (n - margin)[k] > FAVOURED_RATIO * most
    return bool((k * n[k])[is_favoured].sum() > MIN_ROW_SHARE * counts.sum())


def _has_oversampled_class(counts: Indices, classes: Indices) -> bool:
    n_distinct, n_copied = np.bincount(classes), np.bincount(classes, counts > 1)
    shares = n_copied / np.maximum(n_distinct, 1)
    # The commonest class is seldom oversampled, and if it is, the others together are not.
    of_others = (n_copied.sum() - n_copied) / np.maximum(n_distinct.sum() - n_distinct, 1)
    usual = np.where(n_distinct == n_distinct.max(), of_others, shares[n_distinct.argmax()])
    is_oversampled = (n_copied >= MIN_COPIED) & (shares > np.maximum(OVERSAMPLED_SHARE, OVERSAMPLED_RATIO * usual))
    return len(shares) > 1 and bool(is_oversampled.any())


def _chance_of_equality(sample: RowSample, ignored: list[int]) -> float:
    """That two rows would be equal, if the columns were independent."""
    chance = 1.0
    for column in sample.values([column for column in sample.columns if column not in ignored], FEW_ROWS):
        values, counts = np.unique(column, return_counts=True)
        if len(values) >= MEASURED_VALUES and np.any(np.floor(values) < values):
            return 0.0
        chance *= int((counts**2).sum()) / len(column) ** 2
    return chance
