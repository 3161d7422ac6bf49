"""The public face of a Ray cluster."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError
from sketchtex_rt.cluster.connection import LOCAL, connected, count_of
from sketchtex_rt.cluster.shard import Share
from sketchtex_rt.cluster.shards import Shards, Spread
from sketchtex_rt.gpu.availability import check_device
from sketchtex_rt.index.catalogue import SegmentRecord, Settings
from sketchtex_rt.index.folder import Stamp
from sketchtex_rt.index.reading import FileReader, Outcome
from sketchtex_rt.service.limits import SHARD_SECONDS


class Cluster:
    """An `Index` that is given one encodes its folder and scans its codes there.

    `device` is where the workers run; auto takes GPUs if the cluster has any. A shard that has not
    answered in `patience` seconds fails the search. An update of under `fewest_files` files is
    encoded by the caller, which is sooner than starting workers.
    """

    def __init__(
        self,
        address: str = LOCAL,
        device: str = "auto",
        *,
        patience: float = SHARD_SECONDS,
        fewest_files: int = 1,
    ) -> None:
        check_device(device)
        self.fewest_files = fewest_files
        with ExitStack() as stack:
            stack.enter_context(connected(address))
            if device == "cuda" and not count_of("GPU"):
                raise SketchtexError("The Ray cluster has no GPU; add one, or pass --device cpu.")
            self.device = device if count_of("GPU") else "cpu"
            self.shards = Shards(self.device, patience)
            stack.callback(self.shards.close)
            self._exits = stack.pop_all()

    def read_all(self, reader: FileReader, stamps: dict[str, Stamp]) -> Iterator[Outcome]:
        if len(stamps) < self.fewest_files:
            return reader.read_all(stamps)
        from sketchtex_rt.cluster.encoding import read_on_workers

        # Once shards run, they hold the GPUs.
        return read_on_workers(reader, stamps, "cpu" if self.shards.actors else self.device)

    def spread(
        self, index: Path, settings: Settings, records: list[SegmentRecord], gallery: _core.Gallery
    ) -> Spread:
        index = index.resolve()
        whole = Share(index, index / settings.model_folder, settings.model_fingerprint, records)
        return Spread(self.shards, whole, gallery)

    def close(self) -> None:
        """Stops the shards, and a local cluster."""
        self._exits.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
