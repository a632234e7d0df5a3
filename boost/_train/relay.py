"""Run the user's callbacks in the user's process during a fit on Dask, while the first worker waits for them."""

import pickle
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import distributed

from boost._train.callbacks import Callback, Checkpoint
from boost._train.mail import WorkerPeers
from boost.model import Model

LOOK_SECONDS = 0.002


class Relay:
    """The user's end. A call has the place of a Checkpoint among the callbacks, or None for all the others."""

    def __init__(self, callbacks: list[Any]) -> None:
        self.callbacks = callbacks
        self.queues = [distributed.Queue(), distributed.Queue()] if callbacks else []

    def far_end(self) -> "FarEnd":
        periods = {place: c.every for place, c in enumerate(self.callbacks) if isinstance(c, Checkpoint)}
        return FarEnd([queue.name for queue in self.queues], periods)

    def serve(self, seconds: float) -> bool:
        """Answer a call if one comes in time. Returns False at once if none can."""
        if not self.queues:
            return False
        calls, answers = self.queues
        end = time.monotonic() + seconds
        if _has_item(calls, lambda: time.monotonic() > end):
            place, *arguments = pickle.loads(calls.get())
            if place is None:
                stops = [call(*arguments) for call in self.callbacks if not isinstance(call, Checkpoint)]
                answers.put(any(stops))
            else:
                answers.put(bool(self.callbacks[place].save(*arguments)))
        return True

    def close(self) -> None:
        for queue in self.queues:
            queue.close()


class FarEnd:
    """The workers' stand-ins for the callbacks. `periods` has each Checkpoint's, by its place among them."""

    def __init__(self, queue_names: list[str], periods: dict[int, int]) -> None:
        self.queue_names, self.periods = queue_names, periods

    def callbacks(self, peers: WorkerPeers) -> list[Callback | Checkpoint]:
        if not self.queue_names:
            return []
        queues = [distributed.Queue(name) for name in self.queue_names] if peers.rank == 0 else []

        def ask(*call: Any) -> bool:
            if not queues:
                return False
            calls, answers = queues
            calls.put(pickle.dumps(call))
            _has_item(answers, lambda: not peers.box.is_open)
            peers.box.check()
            return answers.get()

        checkpoints = [RelayedCheckpoint(partial(ask, place), every) for place, every in self.periods.items()]
        return [*checkpoints, partial(ask, None)]


class RelayedCheckpoint(Checkpoint):
    def __init__(self, send: Callable[[Model], Any], every: int) -> None:
        self.send, self.every = send, every

    def save(self, model: Model) -> None:
        self.send(model)


def _has_item(queue: Any, should_give_up: Callable[[], bool]) -> bool:
    """Wait by looking, since the scheduler logs every `get` that times out as an error."""
    while not queue.qsize():
        if should_give_up():
            return False
        time.sleep(LOOK_SECONDS)
    return True
