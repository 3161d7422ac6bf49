"""The search after encoding, on a million codes, against Faiss and USearch at equal recall.

Peers get the same vectors, and one inner product with the weighted query. Each is tuned to the
least effort at which it finds 99% of its own exact top 20, if it can. Ours is judged against
`--exact`, and is not tuned.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import faiss
import numpy as np
from matplotlib.figure import Figure
from usearch.index import Index as Hnsw

from bench.large_index import large_index
from bench.query import SKETCHES
from bench.timing import against, race
from bench.workspace import Row, Workspace
from sketchtex_rt import Index, _core
from sketchtex_rt.arrays import Floats
from sketchtex_rt.index.folder import image_files
from sketchtex_rt.searching import SearchOptions

K, RECALL = 20, 0.99
_PER_KIND, _TRAINING = 32, 40_000
_SKETCH, _ONE_PASS = "ours, a sketch: three passes and SimNet", "ours, one pass, as for a photo"
Search = Callable[[int], Sequence[int]]  # a query's number to its hits


@dataclass(frozen=True)
class Entrant:
    name: str
    search: Search
    recall: float
    build_seconds: float | None
    size: int


def _recall(search: Search, truth: Sequence[Sequence[int]]) -> float:
    return float(np.mean([len({*search(n)} & {*best}) / K for n, best in enumerate(truth)]))


def _ours(index: Index, vectors: Floats) -> Iterator[Entrant]:
    searcher, (values, scales) = index.searcher, index.model.layout.quantise(vectors)
    weights, size = index.model.manifest.scoring.sketch_weights, _disk_bytes(index)

    factor = index.model.manifest.scoring.shortlist_factor

    def sketch(rows: slice, exact: bool) -> list[list[_core.Hit]]:
        return searcher.rank(values[rows], scales[rows], True, SearchOptions(K, exact))

    def one_pass(rows: slice, exact: bool) -> list[list[_core.Hit]]:
        return searcher.scanner.search(
            values[rows], scales[rows], weights, k=K, exact=exact, shortlist_factor=factor
        )

    def ids(rank: Callable[[slice, bool], list[list[_core.Hit]]], number: int) -> list[int]:
        return [hit.id for hit in rank(slice(number, number + 1), False)[0]]

    for name, rank in ((_SKETCH, sketch), (_ONE_PASS, one_pass)):
        truth = [[hit.id for hit in hits] for hits in rank(slice(None), True)]
        yield Entrant(name, partial(ids, rank), _recall(partial(ids, rank), truth), None, size)


def _disk_bytes(index: Index) -> int:
    return sum(path.stat().st_size for path in index.directory.rglob("*") if path.is_file())


def _tuned(
    name: str, search: Search, truth: Any, setting: Callable[[int], object], efforts: Sequence[int]
) -> tuple[str, Search, float]:
    for effort in efforts:
        setting(effort)
        if (recall := _recall(search, truth)) >= RECALL:
            break
    return name.format(effort), search, recall


def _faiss_peers(gallery: Floats, queries: Floats, truth: Any) -> Iterator[Entrant]:
    fast_scan, efforts = (
        f"PQ{gallery.shape[1] // 4}x4fs,Refine(SQ8)",
        [4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 512],
    )
    kinds = (
        ("Faiss flat", "Flat", None),
        ("Faiss 8-bit", "SQ8", None),
        ("Faiss FastScan, refining {} x k", fast_scan, "k_factor_rf"),
        ("Faiss IVF 8-bit, {} of 1,024 lists", "IVF1024,SQ8", "nprobe"),
    )
    for name, factory, knob in kinds:
        started = time.perf_counter()
        peer = faiss.index_factory(gallery.shape[1], factory, faiss.METRIC_INNER_PRODUCT)
        peer.train(gallery[:_TRAINING])
        peer.add(gallery)
        seconds, sizes = time.perf_counter() - started, list[int]()

        def count(content: bytes, sizes: list[int] = sizes) -> int:
            sizes.append(len(content))
            return len(content)

        def search(number: int, peer: Any = peer) -> Sequence[int]:
            return peer.search(queries[number : number + 1], K)[1][0]

        faiss.write_index(peer, faiss.PyCallbackIOWriter(count))  # type: ignore[attr-defined]
        setting = partial(faiss.ParameterSpace().set_index_parameter, peer, knob) if knob else int
        yield Entrant(
            *_tuned(name, search, truth, setting, efforts if knob else [0]), seconds, sum(sizes)
        )


def _hnsw(gallery: Floats, queries: Floats, truth: Any) -> Entrant:
    started = time.perf_counter()
    graph = Hnsw(ndim=gallery.shape[1], metric="cos", dtype="f16")
    graph.add(np.arange(len(gallery)), gallery, threads=_core.thread_count())
    seconds = time.perf_counter() - started
    tuned = _tuned(
        "USearch HNSW, expanding {}",
        lambda number: graph.search(queries[number], K).keys.tolist(),
        truth,
        partial(setattr, graph, "expansion_search"),
        [64, 128, 256, 512, 1024, 2048, 4096, 8192],
    )
    return Entrant(*tuned, seconds, graph.memory_usage)


def _plot(rows: list[dict[str, Any]], workspace: Workspace) -> None:
    figure = Figure((8, 3), layout="constrained")
    axes = figure.subplots()
    names = [row["contender"] for row in rows]
    colours = ["#e4572e" if name.startswith("ours") else "#9a968d" for name in names]
    bars = axes.barh(names, [row["query_ms"] for row in rows], color=colours)
    axes.bar_label(
        bars, [f" {r['query_ms']:.1f} ms, recall {r['recall']:.3f}" for r in rows], fontsize="small"
    )
    axes.set(
        title="One query on a million codes", xlabel="ms", xlim=(0, 1.45 * rows[-1]["query_ms"])
    )
    axes.invert_yaxis()
    figure.savefig(workspace.plot_path("million"), dpi=110)


def run(workspace: Workspace) -> Iterator[Row]:
    faiss.omp_set_num_threads(_core.thread_count())
    index, rng = large_index(workspace), np.random.default_rng(0)
    files = [image_files(workspace.data / folder) for folder in SKETCHES.values()]
    sketches = [own[n] for own in files for n in rng.permutation(len(own))[:_PER_KIND]]
    searcher, manifest = index.searcher, index.model.manifest
    vectors = searcher.vectors(searcher.prepare(sketches, SearchOptions()), 1)[:, 0]

    weights = np.repeat(
        manifest.scoring.sketch_weights, [layer.channels for layer in manifest.layers]
    )
    queries = (vectors[:, : len(weights)] * weights).astype(np.float32)
    gallery = np.empty((len(index), len(weights)), np.float32)
    for rows in np.array_split(np.arange(len(gallery)), 50):
        gallery[rows] = _core.stored_vectors(searcher.gallery, rows.tolist())[:, : len(weights)]
    truth = faiss.knn(queries, gallery, K, faiss.METRIC_INNER_PRODUCT)[1]
    entrants = [
        *_ours(index, vectors),
        *_faiss_peers(gallery, queries, truth),
        _hnsw(gallery, queries, truth),
    ]

    def in_turn(search: Search, number: int) -> object:
        return search(number * 7 % len(queries))

    times = race({entrant.name: partial(in_turn, entrant.search) for entrant in entrants}, 4)
    table: list[dict[str, Any]] = [
        {
            "contender": e.name,
            "recall": e.recall,
            "query_ms": times[e.name],
            "build_s": e.build_seconds,
            "size_mb": e.size / 1e6,
        }
        for e in sorted(entrants, key=lambda entrant: times[entrant.name])
    ]
    _plot(table, workspace)
    yield from table
    for name in (_SKETCH, _ONE_PASS):
        yield from against(
            name.removeprefix("ours, "), times[name], {"Faiss 8-bit": times["Faiss 8-bit"]}
        )
    opening = race({"open": lambda _: Index.open(index.directory, device="cpu").close()})
    yield {"case": "opening the index", "ours_ms": opening["open"]}
