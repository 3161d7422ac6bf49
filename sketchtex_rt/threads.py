"""A parallel map that streams."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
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
