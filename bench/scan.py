"""Coded queries to their top 20, among the real `alexnet` codes of 1,200 photos.

Peers get the same vectors and take one inner product, with no layers and no SimNet.
"""

from collections.abc import Callable, Iterator

import faiss
import numpy as np
import torch
from usearch.index import MetricKind
from usearch.index import search as usearch

from bench.timing import Contender, against, race
from bench.workspace import Row, Workspace
from sketchtex_export import reference
from sketchtex_rt import _core, layer_cosines
from sketchtex_rt.arrays import Floats
from sketchtex_rt.index.folder import image_files
from sketchtex_rt.searching import SearchOptions

K = 20
Search = Callable[[slice], object]


def _peers(gallery: Floats, queries: Floats) -> dict[str, Search]:
    threads = _core.thread_count()
    torch.set_num_threads(threads)
    faiss.omp_set_num_threads(threads)
    flat = faiss.IndexFlatIP(gallery.shape[1])
    flat.add(gallery)
    gallery8, queries8 = (np.rint(x * (127 / x.max())).astype(np.int8) for x in (gallery, queries))
    scalar = faiss.IndexScalarQuantizer(
        gallery.shape[1], faiss.ScalarQuantizer.QT_8bit_direct, faiss.METRIC_INNER_PRODUCT
    )
    scalar.add(gallery8.astype(np.float32))
    whole = queries8.astype(np.float32)
    g32, q32, g8, q8 = map(torch.from_numpy, (gallery, queries, gallery8, queries8))
    peers: dict[str, Search] = {
        "Faiss flat": lambda rows: flat.search(queries[rows], K),
        "Faiss 8-bit": lambda rows: scalar.search(whole[rows], K),
        "USearch int8": lambda rows: usearch(
            gallery8, queries8[rows], K, MetricKind.IP, exact=True, threads=threads
        ),
        "PyTorch fp32": lambda rows: (q32[rows] @ g32.T).topk(K),
    }
    # Without these instructions PyTorch emulates both types, many times slower than fp32.
    if "avx512vnni" in _core.instruction_sets():
        g16, q16 = g32.bfloat16(), q32.bfloat16()
        peers["PyTorch bf16"] = lambda rows: (q16[rows] @ g16.T).topk(K)
        peers["PyTorch int8"] = lambda rows: torch._int_mm(g8, q8[rows].T).topk(K, dim=0)
    return peers


def run(workspace: Workspace) -> Iterator[Row]:
    index = workspace.index(workspace.data / "textures", workspace.model("alexnet"))
    searcher, sketches = index.searcher, image_files(workspace.data / "sketches/patterns")
    order = np.random.default_rng(0).permutation(len(sketches))
    queries = searcher.vectors(searcher.prepare([sketches[i] for i in order], SearchOptions()), 1)[
        :, 0
    ]
    values, scales = index.model.layout.quantise(queries)
    gallery = np.stack([searcher.gallery.vector(item_id) for item_id in index.paths()])

    def ours(exact: bool) -> Callable[[slice], list[list[_core.Hit]]]:
        return lambda rows: searcher.rank(values[rows], scales[rows], True, SearchOptions(K, exact))

    def in_batches(search: Search, count: int) -> Contender:
        def call(number: int) -> object:
            first = number % (len(queries) - count + 1)
            return search(slice(first, first + count))

        return call

    pairs = zip(ours(False)(slice(None)), ours(True)(slice(None)), strict=True)
    recall = np.mean([len({h.id for h in a} & {h.id for h in b}) / K for a, b in pairs])
    searches = {"default": ours(False), "exact": ours(True), **_peers(gallery, queries)}
    for count in (1, 64):
        times = race({name: in_batches(search, count) for name, search in searches.items()})
        own = {
            f"default search (recall {recall:.3f})": times.pop("default"),
            "--exact": times.pop("exact"),
        }
        for name, ours_ms in own.items():
            yield from against(f"{count} x {len(gallery):,}, {name}", ours_ms, times)

    layout = index.model.layout
    maps = [
        [
            np.ascontiguousarray(x[:, layout.begin(n) : layout.begin(n + 1)]).reshape(
                len(x), layer.channels, -1
            )
            for n, layer in enumerate(index.model.manifest.layers)
        ]
        for x in (queries[:1], gallery[:256])
    ]
    tensors = [[torch.from_numpy(layer) for layer in side] for side in maps]
    times = race(
        {
            "ours": lambda _: layer_cosines(maps[0], maps[1]),
            "PyTorch cosine_similarity": lambda _: reference.layer_cosines(*tensors),
        }
    )
    yield from against("1 x 256, layer_cosines on floats", times.pop("ours"), times)
