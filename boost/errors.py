"""The error and the warning for faults in data."""

import inspect
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Self

__all__ = ["DataError", "DataWarning"]

_collected: ContextVar[list[str] | None] = ContextVar("collected_warnings", default=None)


class DataError(ValueError):
    """A table or a per-row argument holds something that cannot be used.

    Attributes:
        column: The name of the column at fault, or its position if it has no name. It is None for an argument
            that was given as values.
        row: The position of the first row at fault, counted from 0, or None if no single row is.
        argument: The per-row argument at fault, such as "y" or "sample_weight", or None for a feature's column.
        dataset: The entry of `eval_set` at fault, such as "eval_set[0]", or None.
        partition: On a cluster, the partition within which `row` is counted.
        problem: The message without any of the above.
    """

    def __init__(
        self,
        problem: str,
        *,
        column: str | int | None = None,
        row: int | None = None,
        argument: str | None = None,
        dataset: str | None = None,
        partition: int | None = None,
    ) -> None:
        self.problem, self.column, self.row = problem, column, row
        self.argument, self.dataset, self.partition = argument, dataset, partition
        message = problem
        if argument is not None:
            message = f"{argument} {message}"
        elif column is not None:
            message = f"column {column!r} {message}"
        if row is not None:
            place = f"row {row}" if partition is None else f"row {row} of partition {partition}"
            message += f" ({place})" if argument is None else f" at {place}"
        super().__init__(message if dataset is None else f"{dataset}: {message}")

    def replace(self, **attributes: Any) -> Self:
        """The same error with some attributes changed, for a caller that knows more of where it arose."""
        return type(self)(**self._attributes() | attributes)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._attributes()), ()

    def _attributes(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("problem", "column", "row", "argument", "dataset", "partition")}


class DataTypeError(DataError, TypeError):
    """A DataError about the type of a column's values, which scikit-learn expects to be a TypeError."""


class DataWarning(UserWarning):
    """The input is ambiguous or very likely a mistake. The message names the column and says what to do."""


def warn(message: str) -> None:
    """Give a DataWarning at the nearest line outside this package."""
    if (collected := _collected.get()) is not None:
        collected.append(message)
        return
    frame, depth = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("boost."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, DataWarning, stacklevel=depth)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Keep this thread's messages instead of giving them, as a worker must: the user is in another process."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


@contextmanager
def counting_from(first_row: int) -> Iterator[None]:
    """Make the row of a DataError about a batch that of the whole table."""
    try:
        yield
    except DataError as error:
        raise error.replace(row=None if error.row is None else first_row + error.row) from None


@contextmanager
def naming_columns(arguments: Mapping[str, object], dataset: str | None = None) -> Iterator[None]:
    """Give a DataError about a per-row argument of this data set its `column`, if the argument named one."""
    try:
        yield
    except DataError as error:
        column = arguments.get(error.argument or "")
        if not isinstance(column, str) or error.dataset != dataset:
            raise
        raise error.replace(column=column) from None
