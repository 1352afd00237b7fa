"""Threads that work for as long as the process lives.

The standard pool refuses work once the main thread has returned, though other threads go on.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")
_Task = tuple[Future[Any], Callable[[], Any]]


class Pool(Executor):
    """Starts a thread whenever a task finds none free, up to `most`."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._tasks: SimpleQueue[_Task | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._unfinished: set[Future[Any]] = set()

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future: Future[Result] = Future()
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        if len(self._threads) < min(len(self._unfinished), self._most):
            self._start_thread()
        run = self._tasks.put if self._threads else _run
        run((future, partial(fn, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        for future in self._unfinished.copy() if cancel_futures else ():
            future.cancel()
        for _ in self._threads:
            self._tasks.put(None)
        for thread in self._threads if wait else ():
            thread.join()

    def _start_thread(self) -> None:
        thread = threading.Thread(target=self._serve, name="stumpc", daemon=True)
        try:
            thread.start()
        except RuntimeError:  # Python is exiting, or the system allows no more
            return
        self._threads.append(thread)

    def _serve(self) -> None:
        while task := self._tasks.get():
            _run(task)
            del task  # an idle thread must not keep its last image alive


def _run(task: _Task) -> None:
    future, work = task
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
