"""Allreduce among the workers of a fit, over Dask's own connections."""

import asyncio
import pickle
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import distributed
import numpy as np
from distributed.protocol import to_serialize

from boost._distributed.communicator import Communicator

T = TypeVar("T")
GRACE_SECONDS = 1
# By fit and worker, since workers may share a process.
_inboxes: dict[tuple[str, str], "Inbox"] = {}


class Inbox:
    """A worker's messages for one fit, by step and sender."""

    def __init__(self) -> None:
        self.messages: dict[tuple[int, int], Any] = {}
        self.changed, self.is_open = threading.Condition(), True

    def put(self, key: tuple[int, int], message: Any) -> None:
        with self.changed:
            self.messages[key] = message
            self.changed.notify()

    def take(self, key: tuple[int, int]) -> Any:
        with self.changed:
            self.changed.wait_for(lambda: key in self.messages or not self.is_open)
            self.check()
            return self.messages.pop(key)

    def check(self) -> None:
        if not self.is_open:
            raise RuntimeError("the fit was stopped")

    def close(self) -> None:
        with self.changed:
            self.is_open = False
            self.changed.notify()


def open_inbox(name: str, dask_worker: Any) -> None:
    def deliver(fit: str, step: int, sender: int, message: Any) -> None:
        if inbox := _inboxes.get((fit, dask_worker.address)):
            inbox.put((step, sender), message)

    _inboxes[name, dask_worker.address] = Inbox()
    dask_worker.handlers["boost_deliver"] = deliver


def close_inbox(name: str, dask_worker: Any) -> None:
    if inbox := _inboxes.pop((name, dask_worker.address), None):
        inbox.close()


class DaskCommunicator(Communicator):
    """Made inside a task. `n_messages` and `n_bytes` count what this worker has sent."""

    def __init__(self, name: str, addresses: list[str]) -> None:
        self.name, self.addresses, self.worker = name, addresses, distributed.get_worker()
        self.rank, self.size = addresses.index(self.worker.address), len(addresses)
        self.inbox = _inboxes[name, self.worker.address]
        self.step = self.n_messages = self.n_bytes = 0

    def allreduce(self, value: T, combine: Callable[[T, T], T]) -> T:
        """Recursive doubling: log2(size) exchanges. Ranks past the largest power of two go through a partner."""
        self.inbox.check()
        self.step += 1
        core = 2 ** (self.size.bit_length() - 1)
        partner = self.rank ^ core
        if self.rank >= core:
            self._send(partner, value)
            return self._receive(partner)
        if partner < self.size:
            value = combine(value, self._receive(partner))
        for bit in range(core.bit_length() - 1):
            other = self.rank ^ (1 << bit)
            self._send(other, value)
            theirs = self._receive(other)
            value = combine(value, theirs) if self.rank < other else combine(theirs, value)
        if partner < self.size:
            self._send(partner, value)
        return value

    def _send(self, rank: int, value: Any) -> None:
        # The message leaves later, so it must be a copy, unless the value is an array that cannot change.
        is_frozen = isinstance(value, np.ndarray) and not value.flags.writeable and value.dtype.kind == "f"
        message, step = value if is_frozen else pickle.dumps(value, protocol=5), self.step
        self.n_messages, self.n_bytes = self.n_messages + 1, self.n_bytes + memoryview(message).nbytes

        async def send() -> None:
            try:
                deliver = self.worker.rpc(self.addresses[rank]).boost_deliver
                await deliver(fit=self.name, step=step, sender=self.rank, message=to_serialize(message), reply=False)
            except OSError:
                await asyncio.sleep(GRACE_SECONDS)  # time for the client to name the worker that was lost
                self.inbox.close()

        self.worker.loop.add_callback(send)

    def _receive(self, rank: int) -> Any:
        message = self.inbox.take((self.step, rank))
        return message if isinstance(message, np.ndarray) else pickle.loads(message)
