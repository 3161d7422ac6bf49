"""`sketchtex serve` on 14,502 images: what HTTP adds, and throughput against a CLIP service."""

import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

from bench.load import Call, connect, per_second, send_for_hits, server, upload
from bench.query import SKETCHES
from bench.timing import against
from bench.workspace import Row, Workspace
from sketchtex_export.data.public import unpacked
from sketchtex_rt import Index
from sketchtex_rt.index.folder import image_files

CLIENTS = 16
_PAIRS = 200
_ROUNDS, _SECONDS = 3, 3
_PEERS = {"FastAPI + CLIP fp32 + Faiss": (), "FastAPI + CLIP int8 + Faiss": ("--int8",)}


def flickr_index(workspace: Workspace) -> Index:
    photos = unpacked(workspace.data / "flickr15k.tar.gz") / "photo"
    return workspace.index(photos, workspace.model("default"))


def sketch_files(workspace: Workspace, folder: str) -> list[bytes]:
    return [file.read_bytes() for file in image_files(workspace.data / folder)]


def search_calls(sketches: list[bytes]) -> list[Call]:
    return [upload("/v1/search", "query", sketch, k="20") for sketch in sketches]


def _one_client(case: str, index: Index, port: int, sketches: list[bytes]) -> Row:
    """Each sketch goes both ways in turn, so that a slow spell hits both."""
    direct, served, calls = [], [], search_calls(sketches)
    with closing(connect(port)) as connection:
        for number in range(_PAIRS):
            started = time.perf_counter()
            index.search(sketches[number % len(calls)], 20)
            between = time.perf_counter()
            send_for_hits(connection, calls[number % len(calls)])
            served.append(1000 * (time.perf_counter() - between))
            direct.append(1000 * (between - started))
    ours, in_process = statistics.median(served), statistics.median(direct)
    [row] = against(f"one client, p50, {case}", ours, {"sketchtex in process": in_process})
    return row | {"added_ms": ours - in_process}


def run(workspace: Workspace) -> Iterator[Row]:
    sketches = {case: sketch_files(workspace, folder) for case, folder in SKETCHES.items()}
    with flickr_index(workspace) as index, ExitStack() as servers:
        ports = {
            "ours": servers.enter_context(server("sketchtex_rt", "serve", "--in", index.directory))
        }
        for name, options in _PEERS.items():
            peer = server("bench.clip_service", str(len(index)), *options)
            ports[name] = servers.enter_context(peer)
        for port in ports.values():
            per_second(port, search_calls(next(iter(sketches.values()))), CLIENTS, 0.5)

        for case, files in sketches.items():
            yield _one_client(case, index, ports["ours"], files)
        for case, files in sketches.items():
            calls = search_calls(files)
            rounds = [
                {name: per_second(port, calls, CLIENTS, _SECONDS) for name, port in ports.items()}
                for _ in range(_ROUNDS)
            ]
            each = {name: 1000 / statistics.median(r[name] for r in rounds) for name in ports}
            yield from against(f"{CLIENTS} clients, per query, {case}", each.pop("ours"), each)
