"""Messages between the workers of a fit on Dask, over Dask's own connections."""

import asyncio
import pickle
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import distributed
import numpy as np
from distributed.protocol import to_serialize

from boost._peers import Peers

T = TypeVar("T")
GRACE_SECONDS = 1
# By fit and worker, since workers may share a process.
_boxes: dict[tuple[str, str], "Box"] = {}


class Box:
    """A worker's letters for one fit, by step and sender."""

    def __init__(self) -> None:
        self.letters: dict[tuple[int, int], Any] = {}
        self.changed, self.is_open = threading.Condition(), True

    def put(self, key: tuple[int, int], letter: Any) -> None:
        with self.changed:
            self.letters[key] = letter
            self.changed.notify()

    def take(self, key: tuple[int, int]) -> Any:
        with self.changed:
            self.changed.wait_for(lambda: key in self.letters or not self.is_open)
            self.check()
            return self.letters.pop(key)

    def check(self) -> None:
        if not self.is_open:
            raise RuntimeError("the fit was stopped")

    def close(self) -> None:
        with self.changed:
            self.is_open = False
            self.changed.notify()


def open_box(name: str, dask_worker: Any) -> None:
    def deliver(fit: str, step: int, sender: int, letter: Any) -> None:
        if box := _boxes.get((fit, dask_worker.address)):
            box.put((step, sender), letter)

    _boxes[name, dask_worker.address] = Box()
    dask_worker.handlers["boost_deliver"] = deliver


def close_box(name: str, dask_worker: Any) -> None:
    if box := _boxes.pop((name, dask_worker.address), None):
        box.close()


class WorkerPeers(Peers):
    """Made inside a task. `n_messages` and `n_bytes` count what this worker has sent."""

    def __init__(self, name: str, addresses: list[str]) -> None:
        self.name, self.addresses, self.worker = name, addresses, distributed.get_worker()
        self.rank, self.size = addresses.index(self.worker.address), len(addresses)
        self.box, self.threads = _boxes[name, self.worker.address], self.worker.state.nthreads
        self.step = self.n_messages = self.n_bytes = 0

    def reduce(self, value: T, combine: Callable[[T, T], T]) -> T:
        """Recursive doubling: log2(size) exchanges. Ranks past the largest power of two go through a partner."""
        self.box.check()
        self.step += 1
        core = 1 << self.size.bit_length() - 1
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
        # The letter leaves later, so it must be a copy, unless the value is an array that cannot change.
        is_frozen = isinstance(value, np.ndarray) and not value.flags.writeable and value.dtype.kind == "f"
        letter, step = value if is_frozen else pickle.dumps(value, protocol=5), self.step
        self.n_messages, self.n_bytes = self.n_messages + 1, self.n_bytes + memoryview(letter).nbytes

        async def post() -> None:
            try:
                deliver = self.worker.rpc(self.addresses[rank]).boost_deliver
                await deliver(fit=self.name, step=step, sender=self.rank, letter=to_serialize(letter), reply=False)
            except OSError:
                await asyncio.sleep(GRACE_SECONDS)  # time for the client to name the worker that was lost
                self.box.close()

        self.worker.loop.add_callback(post)

    def _receive(self, rank: int) -> Any:
        letter = self.box.take((self.step, rank))
        return letter if isinstance(letter, np.ndarray) else pickle.loads(letter)
