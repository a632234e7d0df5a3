"""What boost needs from a cluster engine. An engine moves rows and messages, and knows nothing of boosting."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from boost._data.arguments import Arguments
from boost._distributed.communicator import Communicator
from boost._utils.typing import Array

T = TypeVar("T")


class Worker(NamedTuple):
    """`ask_client` has the user's process answer a message. Only rank 0 has it, and only if there is an `answer`."""

    communicator: Communicator
    threads: int
    ask_client: Callable[[Any], Any] | None


class LocalRows(NamedTuple):
    """One worker's rows of a data set, in memory: its partitions one after another, with their numbers and sizes."""

    arguments: Arguments
    partitions: list[int]
    sizes: list[int]

    def locate(self, row: int) -> tuple[int, int]:
        """The partition that one of these rows came from, and its position there."""
        for partition, size in zip(self.partitions, self.sizes, strict=True):
            if row < size:
                return partition, row
            row -= size
        raise IndexError(row)


class Engine(Protocol):
    def run(
        self,
        task: Callable[[Worker, list[LocalRows]], T],
        datasets: Sequence[Arguments],
        key: Callable[[Arguments], Array] | None,
        answer: Callable[[Any], Any] | None,
    ) -> T:
        """Run the task on every worker that holds rows, and return its result on the first.

        If any worker fails or is lost, or the user interrupts, the task must end on all of them.

        Args:
            task: Gets its rows of each data set, which may be none.
            datasets: Each has a distributed "X". The other values are distributed alike, or are names of columns.
            key: If given, it has a value for each row of a partition, and rows with equal values must reach the
                same worker, in their order.
            answer: Serves `Worker.ask_client`.
        """

    def map_partitions(
        self, function: Callable[..., T], shared: Any, X: Any, per_row: Mapping[str, Any], options: Mapping[str, Any]
    ) -> T:
        """What `function(shared, X, **per_row, **options)` gives, with its arrays left lazy and distributed."""
