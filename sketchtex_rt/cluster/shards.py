"""Spreads an index's segments over actors, and gathers what they find."""

import heapq
import threading
import time
import uuid
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import ray
from numpy.typing import NDArray
from ray.exceptions import GetTimeoutError, RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sketchtex_rt import _core
from sketchtex_rt.cluster.connection import cause_of
from sketchtex_rt.cluster.shard import Found, Pass, Shard, Share
from sketchtex_rt.index.catalogue import SegmentRecord
from sketchtex_rt.index.errors import ShardError

_RETRIES = 3


def deal(records: Sequence[SegmentRecord], homes: dict[str, int], shards: int) -> dict[str, int]:
    """Each segment's shard. A segment stays at its home, whose memory holds it, and the new ones
    go to the shards that have least, largest first."""
    dealt = {record.file: homes[record.file] for record in records if record.file in homes}
    sizes = [0] * shards
    for record in records:
        if record.file in dealt:
            sizes[dealt[record.file]] += record.size
    lightest = sorted((size, shard) for shard, size in enumerate(sizes))
    for record in sorted(records, key=lambda record: -record.size):
        if record.file not in dealt:
            size, dealt[record.file] = lightest[0]
            heapq.heapreplace(lightest, (size + record.size, dealt[record.file]))
    return dealt


def _start_actors(device: str) -> list[Any]:
    """One for each GPU, or else for each node that runs work.

    They reserve no CPU, so that indexing can go on beside them.
    """
    resource = "CPU" if device == "cpu" else "GPU"
    nodes = [
        node["NodeID"]
        for node in ray.nodes()
        if node["Alive"] and (count := int(node["Resources"].get(resource, 0)))
        for _ in range(1 if device == "cpu" else count)
    ]
    if not nodes:
        raise ShardError(f"No node of the Ray cluster has a {resource} to scan with.")
    actor = ray.remote(Shard)
    return [
        actor.options(
            num_cpus=0,
            memory=1 << 20,  # Ray puts an actor that asks for nothing on any node, at random.
            num_gpus=int(device != "cpu"),
            max_restarts=-1,
            max_task_retries=_RETRIES,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=True),
        ).remote(device)
        for node in nodes
    ]


class _Part(NamedTuple):
    shard: int
    share: "ray.ObjectRef[Share]"
    segments: NDArray[np.int64]  # their numbers in the whole gallery


class Shards:
    """The actors. They start with the first search, and serve every later state."""

    def __init__(self, device: str, patience: float) -> None:
        self._device, self._patience = device, patience
        self.actors: list[Any] = []
        self._homes: dict[str, int] = {}
        self._sent: dict[int, tuple[Share, ray.ObjectRef[Share]]] = {}
        self._lock = threading.Lock()

    def parts_of(self, whole: Share) -> list[_Part]:
        with self._lock:
            self.actors = self.actors or _start_actors(self._device)
            self._homes = deal(whole.records, self._homes, len(self.actors))
            homes = np.array([self._homes[record.file] for record in whole.records])
            parts = []
            for shard in sorted(set(self._homes.values())):
                segments = np.flatnonzero(homes == shard)
                share = whole._replace(records=[whole.records[s] for s in segments])
                if shard not in self._sent or self._sent[shard][0] != share:
                    self._sent[shard] = share, ray.put(share)
                parts.append(_Part(shard, self._sent[shard][1], segments))
            return parts

    def ask(self, parts: Sequence[_Part], method: str, *arguments: object) -> list[Any]:
        """Every one's reply, or an error."""
        calls = [
            getattr(self.actors[part.shard], method).remote([part.share], *arguments)
            for part in parts
        ]
        deadline, replies = time.monotonic() + self._patience, []
        for part, call in zip(parts, calls, strict=True):
            try:
                replies.append(ray.get(call, timeout=max(0, deadline - time.monotonic())))
            except RayError as error:
                for unwanted in calls:
                    ray.cancel(unwanted)
                late = isinstance(error, GetTimeoutError)
                cause = f"no reply in {self._patience:g} s" if late else cause_of(error)
                raise ShardError(
                    f"Shard {part.shard + 1} of {len(self.actors)} cannot answer: {cause}."
                ) from error
        return replies

    def close(self) -> None:
        with self._lock:
            for actor in self.actors:
                ray.kill(actor)
            self.actors, self._homes, self._sent = [], {}, {}


class Spread:
    """One state of an index, on the shards."""

    def __init__(self, shards: Shards, whole: Share, gallery: _core.Gallery) -> None:
        self._shards, self._whole, self._gallery = shards, whole, gallery
        self._dealt: list[_Part] | None = None

    def _parts(self) -> list[_Part]:
        if self._dealt is None:
            self._dealt = self._shards.parts_of(self._whole)
        return self._dealt

    def check(self) -> None:
        self._shards.ask(self._parts(), "load")

    def scanner(self) -> _core.Scanner:
        """For one search, whose passes share a pool on each shard."""
        return _core.remote_scanner(self._gallery, partial(self._scan, uuid.uuid4().bytes))

    def _scan(self, search: bytes, *fields: Any) -> list[Found]:
        asked, parts = Pass(*fields), self._parts()
        # A long filter is then sent to each node once, and is not copied for each.
        sent = asked if asked.among is None or len(asked.among) < 10_000 else ray.put(asked)
        found = []
        for part, (own, scores, cosines) in zip(
            parts, self._shards.ask(parts, "scan", search, sent), strict=True
        ):
            places = own.copy()
            places[:, 1] = part.segments[own[:, 1]]
            found.append((places, scores, cosines))
        return found
