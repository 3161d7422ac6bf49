"""The C++ library against Python, on the same pixels and the 14,502 Flickr15k photos."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from bench.query import SKETCHES
from bench.timing import against
from bench.workspace import Row, Workspace
from sketchtex_export.data.public import unpacked
from sketchtex_rt import Index
from sketchtex_rt.index.folder import image_files
from sketchtex_rt.model.bundle import write_bundle

_PROGRAM = "build/library/embed_bench"
_ROUNDS, _QUERIES = 5, 40


def _start(index: Index, model: Path) -> "subprocess.Popen[str]":
    pipe = subprocess.PIPE
    return subprocess.Popen([_PROGRAM, index.directory, model], stdin=pipe, stdout=pipe, text=True)


def _ask(program: "subprocess.Popen[str]", line: str) -> float:
    assert program.stdin and program.stdout
    print(line, file=program.stdin, flush=True)
    return float(program.stdout.readline())


def run(workspace: Workspace) -> Iterator[Row]:
    subprocess.run(["make", "--silent", "library"], check=True, stdout=subprocess.DEVNULL)
    photos = unpacked(workspace.data / "flickr15k.tar.gz") / "photo"
    index = workspace.index(photos, workspace.model("default"))
    with tempfile.TemporaryDirectory() as scratch:
        write_bundle(index.model.folder, model := Path(scratch, "model"))
        for case, folder in (SKETCHES | {"a photo": "objects/photo"}).items():
            files = image_files(workspace.data / folder)
            chosen = np.random.default_rng(0).permutation(len(files))[:_QUERIES]
            pictures = [np.asarray(Image.open(files[n]).convert("RGB")) for n in chosen]
            lines = []
            for number, pixels in enumerate(pictures):
                pixels.tofile(file := Path(scratch, str(number)))
                lines.append(f"{file} {pixels.shape[1]} {pixels.shape[0]}")

            native, python = [], []
            with _start(index, model) as program:
                for _ in range(_ROUNDS):
                    native += [_ask(program, line) for line in lines]
                    for pixels in pictures:
                        start = time.perf_counter()
                        index.search(pixels)
                        python.append(1000 * (time.perf_counter() - start))
            peers = {"our Python API": statistics.median(python)}
            yield from against(f"C++, pixels to top 20, {case}", statistics.median(native), peers)

        starts = []
        for line in lines[:15]:
            start = time.perf_counter()
            with _start(index, model) as program:
                _ask(program, line)
                starts.append(1000 * (time.perf_counter() - start))
        yield {"case": "C++, process start to first hit", "ours_ms": statistics.median(starts)}
