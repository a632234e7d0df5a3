"""Decide which rows validation, and the cross-fitting of categories, must keep together."""

from typing import NamedTuple

import numpy as np

from boost._data.columns.types import FIRST_LEVEL, Category, Number
from boost._data.matrix import Matrix, StreamedMatrix
from boost._data.target import Target
from boost._distributed.communicator import Communicator
from boost._train.audit.copies import find_copies
from boost._train.audit.entities import find_entity_columns
from boost._train.audit.keys import groups_of, row_keys, value_keys
from boost._train.audit.sample import FEW_ROWS, RowSample
from boost._train.folds import HELD_OUT_SHARE, max_by_group
from boost._utils.typing import Array, Indices

# Of an evaluation set's rows.
MISLEADING_SHARE = 0.05
MAX_SERIAL_SPREAD = 10
RARE_ROWS = 50


class Grouping(NamedTuple):
    """Each row's group, if rows are kept together.

    Attributes:
        is_found: Whether the groups were found in the columns, rather than given.
        id_columns: The columns that name entities, whose levels no feature is made from.
        entity_column: The one whose values are the groups, if it holds ids rather than measurements.
        warnings: What the user is to be told.
    """

    group: Indices | None = None
    is_found: bool = False
    id_columns: tuple[int, ...] = ()
    entity_column: int | None = None
    warnings: tuple[str, ...] = ()


def choose_grouping(
    sample: RowSample, is_automatic: bool, is_validated: bool, has_users_cv: bool, stopping_rows: Matrix | None
) -> Grouping:
    """The given groups, else the entities, else the copies. The user's own `cv` rules out entities.

    `stopping_rows` are those of the evaluation set that stops the fit.
    """
    target = sample.target
    if target.group is not None:
        return Grouping(None if _are_series(target, target.group, sample.communicator) else target.group)
    # Without validation, groups matter only to the statistics of rare levels.
    has_effect = is_validated or any(_may_have_rare_levels(sample, column) for column in sample.schema.types)

    columns = [] if has_users_cv else find_entity_columns(sample, is_thorough=is_validated)
    grouping = _by_entity(sample, columns, is_automatic) if columns else Grouping()
    if grouping.group is not None or not (has_effect or stopping_rows is not None):
        return grouping
    if not has_effect and isinstance(sample.matrix, StreamedMatrix):
        return grouping  # a warning alone is not worth a pass
    if (keys := find_copies(sample, _serial_columns(sample) if is_automatic else [])) is None:
        return grouping
    warnings = (*grouping.warnings, *_copies_among(stopping_rows, keys, sample))
    return Grouping(groups_of(keys, sample.n_rows) if has_effect else None, has_effect, warnings=warnings)


def _serial_columns(sample: RowSample) -> list[int]:
    """Row numbers and the like, in which even copies differ. A stream's are not known before its keys are made."""
    if isinstance(sample.matrix, StreamedMatrix):
        return []
    values = np.sort(sample.values(sample.columns, FEW_ROWS), axis=1)
    is_serial = np.all(values[:, 1:] > values[:, :-1], axis=1) & np.all(values == np.floor(values), axis=1)
    # Amounts can be as distinct, but only if they are spread far wider than the rows.
    is_serial &= values[:, -1] - values[:, 0] < MAX_SERIAL_SPREAD * sample.n_rows
    return np.array(sample.columns)[is_serial].tolist()[: sample.schema.n_columns - 1]


def _may_have_rare_levels(sample: RowSample, column: int) -> bool:
    """Whether half the rows could be in levels so small that a row's copies would sway their statistic."""
    column_type, most_levels = sample.schema.type_of(column), sample.n_rows / (2 * RARE_ROWS)
    if isinstance(column_type, Category):
        return len(column_type.levels) > most_levels
    if isinstance(column_type, Number) and column_type.may_be_codes:
        return len(np.unique(sample.values([column]))) > min(most_levels, sample.size / 2)
    return False


def _copies_among(rows: Matrix | None, keys: Array, sample: RowSample) -> list[str]:
    """A warning if rows were copied before the table was split. On a cluster, each worker compares its own."""
    if rows is None or isinstance(rows, StreamedMatrix):
        return []
    is_copy = np.isin(row_keys(rows, range(sample.schema.n_columns)), keys)
    n_copies, n_rows = sample.communicator.sum(np.array([is_copy.sum(), len(is_copy)]))
    if n_copies < MISLEADING_SHARE * n_rows:
        return []
    return [
        f"eval_set has {n_copies:,} copies of training rows among its {n_rows:,}, so it flatters the model and stops "
        "it too late. Split the table before oversampling it, or drop the copies"
    ]


def _by_entity(sample: RowSample, columns: list[int], is_automatic: bool) -> Grouping:
    schema, column = sample.schema, columns[0]
    name = schema.name(column)
    fault = (
        f"rows that share a value of column {name!r} share their target too, as the rows of one customer or "
        "patient would, and a model can learn them by heart"
    )
    reported = Grouping(warnings=(f"{fault}. If it is for new ones, pass their id as groups; if not, set cv",))
    # A streamed source does not hold its plain numbers, and the fixed mode's model must not depend on that.
    if not sample.is_held(column) or not (is_automatic or column in schema.types):
        return reported
    group = groups_of(_entity_keys(sample, column), sample.n_rows)
    if _are_series(sample.target, group, sample.communicator):
        return reported  # the latest rows are of the same entities, and so may the next be
    id_columns = tuple(c for c in columns if c in schema.types)
    values = sample.matrix.column(column)
    is_id = not sample.communicator.any(bool(np.any(np.floor(values) < values)))
    warning = (
        f"{fault}. The fit has kept such rows together, so that it is right for new ones too. Pass their id as groups "
        "if the model is only for new ones, or set cv if it is for the same ones"
    )
    return Grouping(group, True, id_columns, column if is_id else None, (warning,))


def _entity_keys(sample: RowSample, column: int) -> Array:
    """A row without an id is an entity of its own."""
    values, ids = sample.matrix.column(column), sample.target.ids
    is_alone = values < FIRST_LEVEL if isinstance(sample.schema.type_of(column), Category) else np.isnan(values)
    return np.where(is_alone, value_keys(np.arange(len(values)) if ids is None else ids), value_keys(values, column))


def _are_series(target: Target, group: Indices, communicator: Communicator) -> bool:
    """Whether most rows are in groups that last too long to be held out whole among the latest rows."""
    if target.time is None or target.task == "ranking":
        return False
    last, first = max_by_group(group, target.time, communicator), -max_by_group(group, -target.time, communicator)
    is_long = (last - first)[group] > HELD_OUT_SHARE * (last.max() - first.min())
    return bool(communicator.sum(2 * np.count_nonzero(is_long) - len(group)) > 0)
