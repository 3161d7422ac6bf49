"""Keeping the 14,502 Flickr15k photos indexed: memory, updates, and writes by key."""

import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.timing import race
from bench.workspace import KEPT, Row, Workspace
from sketchtex_export.data.public import unpacked
from sketchtex_rt import Index
from sketchtex_rt.index.duplicates import find_duplicates
from sketchtex_rt.index.folder import image_files
from sketchtex_rt.index.inspection import verify
from sketchtex_rt.index.vectors import export_vectors

_BATCH = 100
# The command, and then its peak. The peak that a parent is told includes the parent's own memory.
_MEASURED = """
from sketchtex_rt.cli import main
try:
    main()
finally:
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def _index_command(folder: Path) -> float:
    """Returns its peak resident memory, in MB."""
    command = [sys.executable, "-c", _MEASURED, "index", str(folder), "--device", "cpu"]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return int(output.split()[-1]) * 1024 / 1e6


def _first_builds(source: Path, scratch: Path) -> Iterator[Row]:
    photos = image_files(source)
    # The first, of one photo, binds the model's weights if this machine has not yet.
    for name, chosen in (("one", photos[:1]), ("tenth", photos[::10]), ("all", photos)):
        for photo in chosen:
            copy = scratch / name / photo.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(photo, copy)
        started = time.perf_counter()
        peak, seconds = _index_command(scratch / name), time.perf_counter() - started
        if name != "one":
            case = f"first build of {len(chosen):,} photos"
            yield {"case": case, "ours_ms": 1000 * seconds, "peak_mb": peak}


def _updates(index: Index, folder: Path, contents: list[bytes]) -> Iterator[Row]:
    def one_new_file(number: int) -> None:
        (folder / f"new {number}.jpg").write_bytes(
            contents[number % len(contents)] + b"%d" % number
        )
        assert index.update().encoded == 1

    jobs = {
        "update with no changes, the whole command": lambda _: _index_command(folder),
        "update with no changes, in process": lambda _: index.update(),
        "update with one new file, in process": one_new_file,
        "looking whether the index is behind": lambda _: index.is_behind(),
        "verify": lambda _: verify(folder),
        "export": lambda _: export_vectors(index, folder.with_suffix(".npy")),
    }
    for case, milliseconds in race(jobs).items():
        yield {"case": case, "ours_ms": milliseconds}
    started = time.perf_counter()
    find_duplicates(index)
    yield {"case": "duplicates", "ours_ms": 1000 * (time.perf_counter() - started)}


def _writes(index: Index, contents: list[bytes]) -> Iterator[Row]:
    """Means, since now and then a write pays for a merge."""
    images = (content + b"key %d" % n for n, content in enumerate(itertools.cycle(contents)))
    for size, calls in ((1, 200), (_BATCH, 5)):
        batches = [[f"{call} {n}" for n in range(size)] for call in range(calls)]
        actions = {
            "add": lambda keys: index.add_batch([(key, next(images)) for key in keys]),
            "get": index.get_batch,
            "remove": index.remove_batch,
        }
        for name, action in actions.items():
            started = time.perf_counter()
            for keys in batches:
                action(keys)
            each = (time.perf_counter() - started) / (size * calls)
            case = f"{name}, {'singly' if size == 1 else f'in batches of {size}'}"
            yield {"case": case, "ours_ms": 1000 * each, "per_second": 1 / each}


def run(workspace: Workspace) -> Iterator[Row]:
    source = unpacked(workspace.data / "flickr15k.tar.gz") / "photo"
    contents = [photo.read_bytes() for photo in image_files(source)[::50]]
    # Beside the other benchmarks' files, since a temporary folder may be in memory, where a sync
    # costs nothing.
    KEPT.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=KEPT) as scratch:
        yield from _first_builds(source, Path(scratch))
        with Index.open(folder := Path(scratch, "all"), device="cpu") as index:
            yield from _updates(index, folder, contents)
            yield from _writes(index, contents)
