"""Questions from the first worker to the user's process, and their answers, through Dask's queues."""

import pickle
import time
from collections.abc import Callable
from typing import Any

import distributed

from boost._distributed.dask.communicator import Inbox

LOOK_SECONDS = 0.002


class ClientEnd:
    def __init__(self, answer: Callable[[Any], Any]) -> None:
        self.answer, self.questions, self.answers = answer, distributed.Queue(), distributed.Queue()

    @property
    def queue_names(self) -> tuple[str, str]:
        return self.questions.name, self.answers.name

    def serve(self, seconds: float) -> None:
        """Answer a question if one comes in time."""
        end = time.monotonic() + seconds
        if _has_item(self.questions, lambda: time.monotonic() > end):
            self.answers.put(self.answer(pickle.loads(self.questions.get())))

    def close(self) -> None:
        self.questions.close()
        self.answers.close()


class WorkerEnd:
    def __init__(self, queue_names: tuple[str, str], inbox: Inbox) -> None:
        self.questions, self.answers = map(distributed.Queue, queue_names)
        self.inbox = inbox

    def ask(self, question: Any) -> Any:
        self.questions.put(pickle.dumps(question))
        _has_item(self.answers, lambda: not self.inbox.is_open)
        self.inbox.check()
        return self.answers.get()


def _has_item(queue: Any, should_give_up: Callable[[], bool]) -> bool:
    """Wait by looking, since the scheduler logs every `get` that times out as an error."""
    while not queue.qsize():
        if should_give_up():
            return False
        time.sleep(LOOK_SECONDS)
    return True
