"""Runs the queries that are waiting as one batch. It never waits for more to come."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sketchtex_rt.hits import Hits
from sketchtex_rt.index.errors import ShardError
from sketchtex_rt.index.index import Index
from sketchtex_rt.query import Prepared
from sketchtex_rt.service.limits import MAX_BATCH, MAX_PAGE


@dataclass(eq=False)
class Job:
    index: Index
    queries: Sequence[Prepared]
    options: dict[str, Any]  # k and the other keywords of `search_batch`
    outcome: Future[Sequence[Hits]] = field(default_factory=Future)

    @cached_property
    def kind(self) -> object:
        """Jobs of one kind can share a batch.

        Parts may turn out to cancel, or to have left the index, only after the whole batch has been
        encoded. Such jobs go apart, so that the others are not encoded again.
        """
        parts = [part for query in self.queries for part in query.parts]
        may_fail = any(part.weight < 0 or part.stored_id is not None for part in parts)
        return self.index, self.options, may_fail


class Batcher:
    def __init__(self, count_batch: Callable[[int], None]) -> None:
        self._count_batch = count_batch
        self._waiting: list[Job] = []
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="batcher", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        with self._changed:
            self._waiting.append(job)
            self._changed.notify()

    def close(self) -> None:
        """Answers all that was submitted first."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if not self._waiting:
                    return
                batch = self._take()
            self._run([job for job in batch if job.outcome.set_running_or_notify_cancel()])

    def _take(self) -> list[Job]:
        """The oldest job, and those that one call can serve with it."""
        first = self._waiting[0]
        room = min(MAX_BATCH, MAX_BATCH * MAX_PAGE // first.options["k"]) - len(first.queries)
        batch = [first]
        for job in self._waiting[1:]:
            if job.kind == first.kind and len(job.queries) <= room:
                batch.append(job)
                room -= len(job.queries)
        self._waiting = [job for job in self._waiting if job not in batch]
        return batch

    def _run(self, batch: list[Job]) -> None:
        if not batch:
            return
        queries = [query for job in batch for query in job.queries]
        try:
            results = iter(batch[0].index.search_batch(queries, **batch[0].options))
        except Exception as error:
            # A silent shard would keep each half waiting again.
            if len(batch) == 1 or isinstance(error, ShardError):
                for job in batch:
                    job.outcome.set_exception(error)
                return
        else:
            self._count_batch(len(queries))
            for job in batch:
                job.outcome.set_result([next(results) for _ in job.queries])
            return
        # One job's fault must not be the others'.
        self._run(batch[: len(batch) // 2])
        self._run(batch[len(batch) // 2 :])
