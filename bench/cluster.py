"""What Ray adds: a local cluster against one process, on the same CPUs."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.query import SKETCHES
from bench.serve import flickr_index, sketch_files
from bench.timing import against, race
from bench.workspace import Row, Workspace
from sketchtex_rt import Index
from sketchtex_rt.cluster.cluster import Cluster

_PEER = "sketchtex in process"


def _ms_per_image(folder: Path, cluster: Cluster | None) -> float:
    with tempfile.TemporaryDirectory() as place:
        started = time.perf_counter()
        with Index.build(folder, place, device="cpu", cluster=cluster) as built:
            return 1000 * (time.perf_counter() - started) / len(built)


def _search(case: str, spread: Index, alone: Index, sketches: list[bytes]) -> Iterator[Row]:
    times = race(
        {
            "ours": lambda call: spread.search(sketches[call % len(sketches)]),
            _PEER: lambda call: alone.search(sketches[call % len(sketches)]),
        }
    )
    same = spread.search_batch(sketches, exact=True) == alone.search_batch(sketches, exact=True)
    for row in against(f"a search, {case}", times.pop("ours"), times):
        yield row | {"same_exact_hits": same}


def run(workspace: Workspace) -> Iterator[Row]:
    with flickr_index(workspace) as alone, Cluster("local", "cpu") as cluster:
        photos = workspace.data / "textures"
        ours, own = _ms_per_image(photos, cluster), _ms_per_image(photos, None)
        yield from against("indexing, per photo", ours, {_PEER: own})
        with Index.open(alone.directory, device="cpu", cluster=cluster) as spread:
            for case, folder in SKETCHES.items():
                yield from _search(case, spread, alone, sketch_files(workspace, folder))
