"""Makes batches out of calls that come one at a time."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Joins the calls of many threads: whichever gets its turn does all that are waiting."""

    def __init__(self, work: Callable[[list[Item]], Sequence[Result]]) -> None:
        self._work = work
        self._waiting: deque[tuple[Item, Future[Result]]] = deque()
        self._turn = threading.Lock()

    def __call__(self, item: Item) -> Result:
        own: Future[Result] = Future()
        self._waiting.append((item, own))
        with self._turn:
            if not own.done():
                taken = [self._waiting.popleft() for _ in range(len(self._waiting))]
                try:
                    results = self._work([item for item, _ in taken])
                except BaseException as error:
                    for _, future in taken:
                        future.set_exception(error)
                else:
                    for (_, future), result in zip(taken, results, strict=True):
                        future.set_result(result)
        return own.result()
