"""Overloads `sketchtex serve` while writing to it: `python -m bench.soak [--seconds N]`.

It fails on any unexpected reply, any lost write, or memory that grows.
"""

import io
import json
import random
import shutil
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, cycle
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from bench.load import Call, Reply, per_second, send_once, server, upload
from bench.query import SKETCHES
from bench.serve import CLIENTS, flickr_index, search_calls, sketch_files
from bench.workspace import Workspace
from sketchtex_rt import Index, SketchtexError
from sketchtex_rt.cli.console import new_app, run

_WRITERS = 2
_BAD_PER_SECOND = 10
_GROWTH = 1.05  # the last fifth's median memory, over the second fifth's

app = new_app(__doc__ or "")


def _png(size: tuple[int, int]) -> bytes:
    file = io.BytesIO()
    Image.new("1", size, 1).save(file, "PNG")
    return file.getvalue()


def _bad_calls(photo: bytes) -> list[Call]:
    files = [
        b"",
        b"words",
        photo[: len(photo) // 2],
        _png((12_000, 12_000)),
        random.randbytes(2**21),
    ]
    return [
        *(upload("/v1/search", "query", file) for file in (*files, _png((64, 64)), b"[[[1,")),
        *(upload("/v1/images", "image", file, key="bad") for file in files),
        upload("/v1/search", "query", photo, k="0"),
        Call("POST", "/v1/search", b'{"query": {"id": 999999999}}'),
        Call("POST", "/v1/search", b'{"query": [{"id": 1}, {"id": 1, "weight": -1}]}'),
        Call("POST", "/v1/search", b"{"),
        Call("POST", "/v1/search", b"--x", "multipart/form-data; boundary=y"),
    ]


class Soak:
    def __init__(self, port: int, seconds: float, photos: list[bytes]) -> None:
        self.port, self.photos, self.until = port, photos, time.monotonic() + seconds
        self.times: defaultdict[tuple[str, int], list[float]] = defaultdict(list)
        self.faults: Counter[str] = Counter()
        self.held: dict[str, bool] = {}  # whether each acknowledged key should be there
        self.megabytes: list[float] = []

    def ticks(self, per_second: float) -> Iterator[None]:
        """On a fixed timetable, however slow the replies."""
        started = time.monotonic()
        for number in count():
            time.sleep(max(0, started + number / per_second - time.monotonic()))
            if time.monotonic() >= self.until:
                return
            yield

    def ask(self, kind: str, call: Call, expected: range) -> int:
        started = time.perf_counter()
        try:
            reply = send_once(self.port, call)
        except OSError as error:
            reply = Reply(0, repr(error).encode(), None)
        self.times[kind, reply.status].append(1000 * (time.perf_counter() - started))
        full = reply.status == 503 and reply.retry_after and b"queue is full" in reply.body
        if reply.status not in expected and not full:
            self.faults[f"{kind}: {reply.status} {reply.body[:200]!r}"] += 1
        return reply.status

    def flood(self, kind: str, calls: list[Call], rate: float, expected: range) -> None:
        with ThreadPoolExecutor(512) as pool:
            for call, _ in zip(cycle(calls), self.ticks(rate)):
                pool.submit(self.ask, kind, call, expected)

    def write(
        self, name: str, add: Callable[[str, bytes], bool], drop: Callable[[str], bool]
    ) -> None:
        """Adds images, and removes every third again."""
        for number, _ in enumerate(self.ticks(4)):
            key = f"{name}-{number}"
            if add(key, random.choice(self.photos)):
                self.held[key] = not (number % 3 == 0 and drop(key))

    def write_by_http(self, name: str) -> None:
        def add(key: str, photo: bytes) -> bool:
            call = upload("/v1/images", "image", photo, key=key)
            return self.ask("add", call, range(200, 201)) == 200

        def drop(key: str) -> bool:
            return self.ask("remove", Call("DELETE", f"/v1/keys?key={key}"), range(204, 205)) == 204

        self.write(name, add, drop)

    def write_directly(self, place: Path) -> None:
        with Index.open(place) as index:
            self.write("direct", lambda key, photo: bool(index.add(key, photo)), index.remove)

    def watch_memory(self) -> None:
        for _ in self.ticks(2):
            text = send_once(self.port, Call("GET", "/metrics")).body.decode()
            samples = {f.name: f.samples for f in text_string_to_metric_families(text)}
            self.megabytes.append(samples["process_resident_memory_bytes"][0].value / 1e6)

    def served_wrongly(self) -> int:
        def is_served(key: str) -> bool:
            query = json.dumps({"query": {"key": key}, "k": 1}).encode()
            return send_once(self.port, Call("POST", "/v1/search", query)).status == 200

        return sum(is_served(key) != held for key, held in self.held.items())


def _report(soak: Soak, lost: int) -> None:
    print("| request | status | count | p50_ms | p99_ms |\n|---|---|---|---|---|")
    for (kind, status), times in sorted(soak.times.items()):
        middle, tail = (sorted(times)[int(share * len(times))] for share in (0.5, 0.99))
        print(f"| {kind} | {status} | {len(times):,} | {middle:,.1f} | {tail:,.1f} |")
    step = len(soak.megabytes) // 5
    fifths = [statistics.median(soak.megabytes[i * step : (i + 1) * step]) for i in range(5)]
    print(f"\nMedian resident MB in each fifth: {', '.join(f'{mb:.0f}' for mb in fifths)}")
    print(f"Keys written: {len(soak.held):,}; lost or wrongly kept: {lost}")
    faults = [f"{times} x {fault}" for fault, times in soak.faults.items()]
    faults += ["writes were lost"] if lost else []
    faults += ["memory grew"] if fifths[4] > _GROWTH * fifths[1] else []
    if faults:
        raise SketchtexError(f"The soak failed: {'; '.join(faults)}.")


@app.command()
def main(
    seconds: Annotated[float, typer.Option(min=10)] = 300,
    data: Annotated[Path, typer.Option(help="See docs/training.md.")] = Path("../shared/data"),
) -> None:
    workspace = Workspace(data)
    searches = search_calls([s for f in SKETCHES.values() for s in sketch_files(workspace, f)])
    random.Random(0).shuffle(searches)
    photos = sketch_files(workspace, "textures/train")
    with flickr_index(workspace) as original, tempfile.TemporaryDirectory() as scratch:
        place = Path(shutil.copytree(original.directory, Path(scratch, "index")))
        with server("sketchtex_rt", "serve", "--in", place) as port:
            capacity = max(per_second(port, searches, CLIENTS, 3) for _ in range(2))
            print(f"Capacity: {capacity:.0f} searches a second; offering {2 * capacity:.0f}.\n")
            soak = Soak(port, seconds, photos)
            jobs: list[Callable[[], None]] = [
                partial(soak.flood, "search", searches, 2 * capacity, range(200, 201)),
                partial(soak.flood, "bad", _bad_calls(photos[0]), _BAD_PER_SECOND, range(400, 500)),
                *(partial(soak.write_by_http, f"http{number}") for number in range(_WRITERS)),
                partial(soak.write_directly, place),
                soak.watch_memory,
            ]
            with ThreadPoolExecutor(len(jobs)) as pool:
                list(pool.map(lambda job: job(), jobs))
            lost = soak.served_wrongly()
        with Index.open(place) as stored:
            lost += sum((stored.get(key) is not None) != held for key, held in soak.held.items())
    _report(soak, lost)


if __name__ == "__main__":
    run(app)
