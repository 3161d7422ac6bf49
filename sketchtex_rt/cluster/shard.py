"""The actor that scans some of an index's segments."""

from collections import OrderedDict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import ray
from numpy.typing import NDArray

from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats
from sketchtex_rt.gpu.availability import gpu_scanner
from sketchtex_rt.index.catalogue import SegmentRecord
from sketchtex_rt.index.segments import SegmentStore
from sketchtex_rt.model.model import Model

Found = tuple[NDArray[np.int64], Floats, Floats]  # as _core.best_rows gives it
_POOLS_KEPT = 16


class Share(NamedTuple):
    """A shard's part of one state of an index."""

    directory: Path
    model: Path
    fingerprint: str
    records: list[SegmentRecord]


class Pass(NamedTuple):
    """One of a search's scans, as _core.remote_scanner asks for it."""

    values: NDArray[np.int8]
    scales: Floats
    weights: list[float]
    uses_simnet: bool
    colour_share: float
    rows: int
    shortlist: int
    among: NDArray[np.int64] | None
    pool: tuple[int, int] | None  # its number within the search, and its longest shortlist


class Shard:
    """Every request names its share, so an actor that Ray has restarted needs no setting up.

    A share's reference comes in a list, or else Ray would fetch the share for every request.
    """

    def __init__(self, device: str) -> None:
        self._device = device
        self._share: ray.ObjectRef[Share] | None = None
        self._source: tuple[Path, Path, str] | None = None
        self._pools: OrderedDict[tuple[bytes, int], _core.Pool] = OrderedDict()

    def load(self, wanted: list["ray.ObjectRef[Share]"]) -> None:
        if wanted[0] == self._share:
            return
        self._share = None
        self._pools.clear()
        share = ray.get(wanted[0])
        if self._source != share[:3]:
            self._model = Model(share.model, "cpu")
            self._store, self._source = SegmentStore(share.directory, self._model.layout), share[:3]
        gallery = self._store.gallery(share.records)
        self._scanner = _core.Scanner(gallery)  # This frees the GPU for the new state.
        dimension = self._model.layout.dimension
        self._scanner = gpu_scanner(gallery, dimension, self._device) or self._scanner
        self._share = wanted[0]

    def scan(self, share: list["ray.ObjectRef[Share]"], search: bytes, asked: Pass) -> Found:
        self.load(share)
        pool = None
        if asked.pool:
            pool = self._pools.setdefault((search, asked.pool[0]), _core.Pool(asked.pool[1]))
            if len(self._pools) > _POOLS_KEPT:
                self._pools.popitem(last=False)
        return _core.best_rows(
            self._scanner,
            asked.values,
            asked.scales,
            asked.weights,
            self._model.simnet if asked.uses_simnet else None,
            asked.colour_share,
            asked.rows,
            asked.shortlist,
            asked.among,
            pool,
        )
