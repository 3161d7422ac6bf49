"""The GPU against the CPU and against PyTorch, on generated codes and seeded weights.

Queries start as codes on the device that scans them, and end as hits on the host. PyTorch gets a
matrix of the same shape and takes one inner product, with no layers and no rescoring. With no GPU,
only the CPU's rows are given, on the smaller galleries.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bench.generated import GeneratedCodes
from bench.gpu_plot import plot
from bench.timing import against, p50_and_p99
from bench.workspace import Row, Workspace
from sketchtex_export import reference
from sketchtex_export.seeded import seeded_model
from sketchtex_rt import Model, _core, layer_cosines
from sketchtex_rt.cli.console import say
from sketchtex_rt.gpu.arrays import on_gpu, on_host
from sketchtex_rt.gpu.availability import has_gpu
from sketchtex_rt.model.views import View
from sketchtex_rt.searching import Searcher, SearchOptions
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.motifs import MOTIFS

K = 20
BATCHES = (1, 8, 64)
GALLERIES = {"default": (10_000, 100_000, 1_000_000, 10_000_000), "alexnet": (640, 5_640)}
MAPS = 256
_PEER = "cuda" if torch.cuda.is_available() else "cpu"
_times = partial(p50_and_p99, seconds=1.0)


def _latency(
    job: str, device: str, rows: int | None, batch: int, call: Callable[[], object]
) -> Row:
    p50, p99 = _times(call)
    facts = {"job": job, "device": device, "gallery": rows, "batch": batch}
    return facts | {"p50_ms": p50, "p99_ms": p99, "per_second": 1000 * batch / p50}


def _copy_bandwidth() -> float:
    """Bytes read and written in a millisecond."""
    source = torch.randint(255, (1 << 30,), dtype=torch.uint8, device=_PEER)
    target = torch.empty_like(source)

    def copy_ten_times() -> object:
        for _ in range(10):
            target.copy_(source)
        return target[0].item()

    return 20 * source.numel() / _times(copy_ten_times)[0]


def _peer_times(rows: int, values: int, batch: int) -> dict[str, float]:
    gallery, queries = (
        torch.randint(-127, 128, (n, values), dtype=torch.int8, device=_PEER) for n in (rows, batch)
    )
    half_gallery, half_queries = gallery.half().div_(512), queries.half().div_(512)
    peers = {"PyTorch fp16": lambda: (half_queries @ half_gallery.T).topk(K).indices.cpu()}
    if batch > 16:  # It takes no fewer.
        peers["PyTorch int8"] = lambda: torch._int_mm(queries, gallery.T).topk(K).indices.cpu()
    return {name: _times(call)[0] for name, call in peers.items()}


def _scans(name: str, rows: int, devices: list[str]) -> Iterator[Row]:
    made = GeneratedCodes.like(name)
    scoring, codes = made.manifest.scoring, made.codes(max(BATCHES), 1)
    with tempfile.TemporaryDirectory() as folder:
        gallery = made.gallery(rows, Path(folder))
        ours: dict[int, Any] = {}
        for device in devices:
            scanner = _core.Scanner(gallery, device)
            for batch in BATCHES:
                place: Any = on_gpu if device == "cuda" else np.asarray
                values, scales = (place(part[:batch]) for part in codes)
                search = partial(
                    scanner.search,
                    values,
                    scales,
                    scoring.sketch_weights,
                    k=K,
                    shortlist_factor=scoring.shortlist_factor,
                )
                yield (row := _latency(f"{name} scan", device, rows, batch, search))
                ours[batch] = row["p50_ms"]
    if "cuda" not in devices or rows != max(GALLERIES[name]):
        return
    for batch in (1, max(BATCHES)):
        yield from against(
            f"{batch} x {rows:,} {name}", ours[batch], _peer_times(rows, made.own_values, batch)
        )
    # The time of a whole search, against the 4-bit values that its scan cannot skip.
    read = (
        np.count_nonzero(codes[0][0, : made.own_values])
        if made.manifest.sparse
        else made.own_values
    )
    copying = {"copying its bytes": rows * read / 2 / _copy_bandwidth()}
    yield from against(f"1 x {rows:,} {name}, bandwidth", ours[1], copying)


def _float_kernel() -> Iterator[Row]:
    layers = GeneratedCodes.like("alexnet").manifest.layers
    compiled = torch.compile(reference.layer_cosines)
    contenders: dict[str, Callable[..., object]] = {
        "ours": lambda a, b: on_host(layer_cosines(a, b)),
        "PyTorch eager": lambda a, b: reference.layer_cosines(a, b).cpu(),
        "torch.compile": lambda a, b: compiled(a, b).cpu(),
    }
    for kind, count in ((torch.float32, 1), (torch.float16, 1), (torch.float32, 16)):
        maps = [
            [
                torch.randn(n, s.channels, s.height, s.width, dtype=kind, device=_PEER).relu()
                for s in layers
            ]
            for n in (count, MAPS)
        ]
        times = {name: _times(partial(call, *maps))[0] for name, call in contenders.items()}
        yield from against(f"{count} x {MAPS} alexnet maps, {kind}", times.pop("ours"), times)


def _search(searcher: Searcher, sketches: list[Any]) -> object:
    return searcher.find(searcher.encode(sketches, SearchOptions(K)), SearchOptions(K), None)


def _whole_queries(devices: list[str]) -> Iterator[Row]:
    """With clean-up, the encoder, query expansion and SimNet."""
    rng, rows = np.random.default_rng(0), GALLERIES["default"][-2]
    sketch = np.asarray(render.sketch(MOTIFS["web"](rng).marks, rng))
    with tempfile.TemporaryDirectory() as folder:
        seeded = seeded_model("default", Path(folder, "model"))
        gallery = GeneratedCodes.like("default").gallery(rows, Path(folder))
        for device in devices:
            model = Model(seeded, "cpu" if device == "cpu" else "auto")
            searcher = Searcher(model, gallery, lambda _: None)
            size = model.manifest.preparation.size
            view = View(rng.integers(0, 256, (size, size, 3), np.uint8), False)

            where = (
                device
                if model.device == searcher.device == device
                else f"{model.device} encoder, {searcher.device} scan"
            )
            for batch in BATCHES:
                yield _latency(
                    "decoded sketch to hits",
                    where,
                    rows,
                    batch,
                    partial(_search, searcher, [sketch] * batch),
                )
            for batch in BATCHES if model.device == device else ():
                yield _latency(
                    "encoder", device, None, batch, partial(model.vectors, [view] * batch)
                )


def _rows() -> Iterator[Row]:
    devices = ["cpu", "cuda"] if has_gpu() else ["cpu"]
    say(_core.cuda_device()[0] if has_gpu() else "There is no GPU, so only the CPU is timed.")
    for name, sizes in GALLERIES.items():
        for rows in sizes if has_gpu() else sizes[:-1]:
            yield from _scans(name, rows, devices)
    yield from _whole_queries(devices)
    if has_gpu():
        yield from _float_kernel()


def run(workspace: Workspace) -> Iterator[Row]:
    latencies = []
    for row in _rows():
        latencies += [row] if "p50_ms" in row else []
        yield row
    plot(latencies, path := workspace.plot_path("gpu"))
    say(f"Wrote {path}.")
