"""The `--ray` option."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from sketchtex_rt.service.limits import SHARD_SECONDS

if TYPE_CHECKING:
    from sketchtex_rt.cluster.cluster import Cluster

RayAddress = Annotated[
    str | None,
    typer.Option(
        "--ray",
        metavar="local|auto|HOST:PORT",
        help="Work on this Ray cluster; local starts one. --device is then its workers'.",
    ),
]
# Whoever saves a few files into a watched folder should not wait for workers to start.
_FEWEST_WATCHED_FILES = 200


def cluster_at(
    address: str | None, device: str, watching: bool, patience: float = SHARD_SECONDS
) -> AbstractContextManager["Cluster | None"]:
    if address is None:
        return nullcontext()
    from sketchtex_rt.cluster.cluster import Cluster

    fewest = _FEWEST_WATCHED_FILES if watching else 1
    return Cluster(address, device, patience=patience, fewest_files=fewest)


def own_device(address: str | None, device: str) -> str:
    """The workers may have GPUs where this machine has none."""
    return "auto" if address is not None and device == "cuda" else device
