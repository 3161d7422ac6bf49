"""Each command as a new process, and its call in a warm one, on small and awkward inputs."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

import sketchtex_rt as api
from bench.large_index import FOLDER_SIZE, large_index, real_indexes
from bench.timing import p50_and_p99
from bench.workspace import Row, Workspace
from sketchtex_rt import Index
from sketchtex_rt.index.folder import image_files
from sketchtex_rt.index.inspection import verify

_SECONDS = 1.5


def _median_ms(call: Callable[[], object]) -> float:
    return p50_and_p99(call, _SECONDS)[0]


def _row(case: str, arguments: list[object], call: Callable[[], object] | None = None) -> Row:
    command = [str(Path(sys.executable).with_name("sketchtex")), *map(str, arguments)]
    cold = (
        _median_ms(partial(subprocess.run, command, check=True, capture_output=True))
        if arguments
        else None
    )
    return {"case": case, "command_ms": cold, "warm call_ms": call and _median_ms(call)}


def _large_files(data: Path, folder: Path) -> dict[str, Path]:
    """Enlarged, and given a camera's grain, so that they compress as real ones do."""
    rng, photo = np.random.default_rng(0), Image.open(image_files(data / "saliency/images")[7])
    drawing = Image.open(image_files(data / "sketches/on-paper")[3]).convert("RGB")
    made = {}
    for name, source, size, file in (
        ("a 24-megapixel JPEG", photo, (6000, 4000), "photo.jpg"),
        ("an 8K PNG", photo, (7680, 4320), "render.png"),
        ("a 4,000 px scan", drawing.filter(ImageFilter.SMOOTH), (4000, 4000), "scan.jpg"),
    ):
        pixels = np.asarray(source.resize(size)).clip(0, 250)
        grain = rng.integers(0, 5, (*pixels.shape[:2], 1), np.uint8)
        Image.fromarray(pixels + grain).save(folder / file, quality=92, compress_level=1)
        made[name] = folder / file
    return made


def _searches(indexes: list[Index], sketch: Path, large: dict[str, Path]) -> Iterator[Row]:
    def search(index: Index, what: str, query: Path = sketch, **options: Any) -> Row:
        flags = [
            part
            for name, value in options.items()
            for part in ("-k" if name == "k" else f"--{name}", value)
            if part is not True
        ]
        arguments = ["search", query, "--in", index.directory, *flags]
        return _row(
            f"search {len(index):,}, {what}", arguments, partial(index.search, query, **options)
        )

    for index in indexes:
        yield search(index, "a sketch")
    for index in indexes[1:]:
        folder = Path(index.search(sketch)[0].label).parent.name
        yield search(index, "k = 1,000", k=1000)
        yield search(
            index, f"one folder{f' of {FOLDER_SIZE}' if index is indexes[-1] else ''}", path=folder
        )
        yield search(index, "a path pattern", path="*777*")
        yield search(index, "a colour", colour="teal")
        yield search(index, "exact", exact=True)
    for name, file in large.items():
        yield search(indexes[1], name, file)
    for index in indexes[1:]:
        batch = partial(index.search_batch, [sketch] * 64)
        yield _row(
            f"search {len(index):,}, 64 sketches",
            ["search", *[sketch] * 64, "--in", index.directory],
            batch,
        )


def run(workspace: Workspace) -> Iterator[Row]:
    data, sketch = workspace.data, image_files(workspace.data / "sketches/patterns/web")[0]
    with tempfile.TemporaryDirectory() as name:
        scratch, photos = Path(name), image_files(data / "saliency/images")[:10]
        for folder in ("ten", "large"):
            (scratch / folder).mkdir()
        for photo in photos:
            shutil.copy(photo, scratch / "ten")
        large = _large_files(data, scratch / "large")
        indexes = [Index.build(scratch / "ten"), real_indexes(workspace)[0], large_index(workspace)]

        yield _row("--help", ["--help"])
        yield _row("doctor", ["doctor"])
        yield from _searches(indexes, sketch, large)
        for case, folder in (("10 photos", "ten"), ("those three large files", "large")):
            place = scratch / "index"
            rebuild = partial(Index.build, scratch / folder, place, rebuild=True)
            yield _row(
                f"index {case}", ["index", scratch / folder, "--index", place, "--rebuild"], rebuild
            )
        for index in indexes[1:]:
            place = index.directory
            yield _row(f"info, {len(index):,}", ["info", "--in", place])
            yield _row(f"verify {len(index):,}", ["verify", "--in", place], partial(verify, place))
        hits = indexes[1].search(sketch)
        for flag, draw in (
            ("sheet", partial(api.contact_sheet, [(sketch, hits)])),
            ("explain", partial(api.explain, indexes[1], sketch, hits)),
        ):
            arguments = [
                "search",
                sketch,
                "--in",
                indexes[1].directory,
                f"--{flag}",
                scratch / "hits.png",
            ]
            yield _row(f"search --{flag}; its picture alone", arguments, draw)
        motifs, textures = data / "sketches/patterns", real_indexes(workspace)[1]
        table = data / "sketches/relevant.json"
        yield _row(
            "evaluate 100 sketches",
            ["evaluate", motifs, "--in", textures.directory, "--relevant", table],
        )
        for case, file in (
            ("a 400 px photo", photos[0]),
            ("a 24-megapixel JPEG", large["a 24-megapixel JPEG"]),
        ):
            for command, call in (("saliency", api.saliency), ("sketch", api.pseudo_sketch)):
                yield _row(
                    f"{command} of {case}",
                    [command, file, "-o", scratch / command],
                    partial(call, file),
                )
