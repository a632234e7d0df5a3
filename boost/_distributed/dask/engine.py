"""Run one task on every Dask worker that holds rows, and end it everywhere if it fails anywhere."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import distributed

from boost._data.arguments import Arguments
from boost._distributed.dask import collections
from boost._distributed.dask.channel import ClientEnd, WorkerEnd
from boost._distributed.dask.communicator import DaskCommunicator, close_inbox, open_inbox
from boost._distributed.engine import LocalRows, Worker
from boost._utils.typing import Array

T = TypeVar("T")
POLL_SECONDS, CLOSING_SECONDS = 0.2, 5


class DaskEngine:
    """The `Engine` for Dask DataFrames and arrays."""

    map_partitions = staticmethod(collections.map_partitions)

    def run(
        self,
        task: Callable[[Worker, list[LocalRows]], T],
        datasets: Sequence[Arguments],
        key: Callable[[Arguments], Array] | None,
        answer: Callable[[Any], Any] | None,
    ) -> T:
        try:
            client = distributed.get_client()
        except ValueError:
            raise ValueError("X is a Dask collection, so fit needs a client: dask.distributed.Client()") from None
        delayed = [collections.delayed_rows(dataset) for dataset in datasets]
        if key is not None:
            delayed = [collections.shuffled_by_key(parts, key, len(client.nthreads())) for parts in delayed]
        held = _place(client, delayed)
        workers, name, futures = sorted(held), uuid.uuid4().hex, []
        channel = None if answer is None else ClientEnd(answer)
        try:
            client.run(open_inbox, name, workers=workers)
            on_worker = _WorkerTask(task, name, workers, None if channel is None else channel.queue_names)
            for worker in workers:
                futures.append(
                    client.submit(on_worker, *held[worker], workers=[worker], key=f"boost-{uuid.uuid4().hex}")
                )
            _watch(client, futures, workers, channel)
            result: T = futures[0].result()
            return result
        finally:
            _close(client, name, futures, workers)
            if channel is not None:
                channel.close()


class _WorkerTask:
    """Being an object keeps Dask from looking for tasks in its fields."""

    def __init__(
        self, task: Callable[..., Any], name: str, workers: list[str], queue_names: tuple[str, str] | None
    ) -> None:
        self.task, self.name, self.workers, self.queue_names = task, name, workers, queue_names

    def __call__(self, *datasets: list[LocalRows]) -> Any:
        communicator = DaskCommunicator(self.name, self.workers)
        distributed.secede()  # or two fits could each hold the thread that the other waits for
        is_first, ask = communicator.rank == 0, None
        if is_first and self.queue_names is not None:
            ask = WorkerEnd(self.queue_names, communicator.inbox).ask
        worker = Worker(communicator, distributed.get_worker().state.nthreads, ask)
        result = self.task(worker, [collections.joined(parts) for parts in datasets])
        return result if is_first else None


def _place(client: Any, datasets: list[list[Any]]) -> dict[str, list[list[Any]]]:
    """For each worker that holds partitions, those of each data set; an empty one where it has none."""
    computed = [client.compute(parts) for parts in datasets]
    everything = [future for futures in computed for future in futures]
    distributed.wait(everything)
    for future in everything:
        if future.status != "finished":
            future.result()
    holders = client.who_has(everything)
    held: dict[str, list[list[Any]]] = defaultdict(lambda: [[] for _ in datasets])
    for index, futures in enumerate(computed):
        for future in futures:
            held[min(holders[future.key])][index].append(future)
    blanks = [client.submit(collections.without_rows, futures[0], pure=False) for futures in computed]
    return {worker: [own or [blank] for own, blank in zip(sets, blanks, strict=True)] for worker, sets in held.items()}


def _watch(client: Any, futures: list[Any], workers: list[str], channel: ClientEnd | None) -> None:
    """Answer questions until the task ends, and raise as soon as any worker fails or is lost."""
    while not all(future.status == "finished" for future in futures):
        if channel is not None:
            channel.serve(POLL_SECONDS)
        else:
            with suppress(TimeoutError):
                distributed.wait([future for future in futures if not future.done()], POLL_SECONDS, "FIRST_COMPLETED")
        if lost := set(workers) - set(client.nthreads()):
            raise RuntimeError(f"the Dask worker {min(lost)} was lost, so the fit has been stopped everywhere")
        for future in futures:
            if future.status in ("error", "cancelled"):
                future.result()


def _close(client: Any, name: str, futures: list[Any], workers: list[str]) -> None:
    alive = [worker for worker in workers if worker in client.nthreads()]
    client.run(close_inbox, name, workers=alive, on_error="ignore")
    with suppress(TimeoutError):
        running = [future for future, worker in zip(futures, workers, strict=False) if worker in alive]
        distributed.wait(running, CLOSING_SECONDS)
    client.cancel(futures)
