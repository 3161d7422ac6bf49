"""A study's analysis: Isomap beside scikit-learn's, and each command as a new process."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.manifold import Isomap

from bench.timing import against, race
from bench.workspace import Row, Workspace
from sketchtex_rt.study.similarity import read_similarity
from sketchtex_rt.study.space import MAX_DIMENSIONS, isomap

_OBSERVERS, _KINDS = 20, 47


def _write_sorts(path: Path, items: int) -> None:
    """Observers who misplace a quarter of the items, and merge each kind with its neighbours."""
    rng, lines = np.random.default_rng(0), ["observer,item,group,merged_group,confidence"]
    for observer in range(_OBSERVERS):
        slips = rng.integers(_KINDS, size=items) * (rng.random(items) < 0.25)
        for item, group in enumerate(((np.arange(items) + slips) % _KINDS).tolist()):
            merged = (group + observer) // 6
            lines.append(f"{observer},{item % _KINDS}/{item}.jpg,{group},{merged},0.{merged + 1}")
    path.write_text("\n".join(lines))


def _seconds(*arguments: str | Path) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "sketchtex_rt", "study", *arguments]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def _beside_scikit_learn(matrix: Path) -> Iterator[Row]:
    similarity = read_similarity(matrix)
    epsilon, distances = isomap(similarity).epsilon, 1 - similarity.values
    peer = Isomap(
        n_neighbors=None, radius=epsilon, n_components=MAX_DIMENSIONS, metric="precomputed"
    )
    times = race({"ours": lambda _: isomap(similarity), "peer": lambda _: peer.fit(distances)})
    peers = {"scikit-learn, with no residual variances": times["peer"]}
    yield from against(f"Isomap, {len(distances):,} items", times["ours"], peers)


def run(workspace: Workspace) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        sorts, matrix = Path(scratch, "sorts.csv"), Path(scratch, "similarity.csv")
        for items in (470, 1500, 4700):
            _write_sorts(sorts, items)
            yield {
                "case": f"{items:,} items, {_OBSERVERS} observers",
                "matrix_s": _seconds("matrix", sorts, "-o", scratch),
                "space_s": _seconds("space", matrix, "-o", scratch),
            }
            if items < 2000:  # Beyond that, the peer takes minutes a run.
                yield from _beside_scikit_learn(matrix)
