"""A parallel map that streams, and a bound on what its threads hold."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from sketchtex_rt._core import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")


def stream_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, with a thread per CPU, and only a few results held ahead of the reader."""
    pool = ThreadPoolExecutor(thread_count())
    ahead: deque[Future[Result]] = deque()
    try:
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > 8 * thread_count():
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class Budget:
    """Threads wait their turn for a share. One that asks for more than all gets all."""

    def __init__(self, total: int) -> None:
        self._total = self._free = total
        self._turn, self._freed = threading.Lock(), threading.Condition()

    @contextmanager
    def holding(self, amount: int) -> Iterator[None]:
        if 32 * amount < self._total:  # Too little to wait for.
            yield
            return
        amount = min(amount, self._total)
        with self._turn, self._freed:
            self._freed.wait_for(lambda: self._free >= amount)
            self._free -= amount
        try:
            yield
        finally:
            with self._freed:
                self._free += amount
                self._freed.notify()
