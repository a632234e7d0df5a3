"""Run Python calls side by side. The engine lets go of the GIL, so calls that are mostly the engine's overlap."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any, Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class ThreadPool:
    """The calling thread and `size - 1` helpers, which last for a `with` block.

    Unlike an executor's, the caller works too, and is woken once per `map`: a round of small trees takes no longer
    than a few wakings.
    """

    def __init__(self, size: int) -> None:
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._done: SimpleQueue[None] = SimpleQueue()
        self._size = size
        self._helpers: list[Thread] = []
        self._errors: list[BaseException] = []

    def __enter__(self) -> Self:
        with suppress(RuntimeError):  # the system has no more threads to give, and fewer will do
            for _ in range(self._size - 1):
                helper = Thread(target=self._help, daemon=True)
                helper.start()
                self._helpers.append(helper)
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if error is not None:
            self._errors.append(error)
        for _ in self._helpers:
            self._tasks.put(None)
        for helper in self._helpers:
            helper.join()
        self._errors.clear()  # whose tracebacks would keep the fit's memory alive

    def has_failed(self) -> bool:
        """A long call should ask now and then, and give up: Ctrl-C reaches only the calling thread."""
        return bool(self._errors)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if not self._helpers:
            return list(map(function, items))
        results: list[Any] = [None] * len(items)
        waiting = iter(range(len(items)))

        def work() -> None:
            for index in waiting:
                if not self._errors:
                    results[index] = function(items[index])

        for _ in self._helpers:
            self._tasks.put(work)
        work()
        for _ in self._helpers:
            self._done.get()
        if self._errors:
            raise self._errors[0]
        return results

    def _help(self) -> None:
        while task := self._tasks.get():
            try:
                task()
            except BaseException as error:
                self._errors.append(error)
            self._done.put(None)
