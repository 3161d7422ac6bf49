"""Threads for decoding uploads, in lanes, so that large images do not hold up sketches."""

import asyncio
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import HTTPException

from sketchtex_rt._core import thread_count
from sketchtex_rt.image.decode import image_size
from sketchtex_rt.service.asking import Upload
from sketchtex_rt.service.limits import MAX_UPLOAD_PIXELS

Result = TypeVar("Result")

_SMALL_BYTES = 2_000_000
_SMALL_PIXELS = 5_000_000


def _pixels_within_limit(upload: Upload) -> int:
    name = upload.name or "the image"
    width, height = image_size(upload.content, name)
    if width * height > MAX_UPLOAD_PIXELS:
        raise HTTPException(
            413, f"Cannot take {name}: {width} x {height} is over {MAX_UPLOAD_PIXELS:,} pixels."
        )
    return width * height


class Workers:
    def __init__(self) -> None:
        self.quick = ThreadPoolExecutor(max(2, thread_count()), "quick")
        # Each of these may hold a gigabyte of pixels.
        self.slow = ThreadPoolExecutor(min(4, max(1, thread_count() // 2)), "slow")
        self.writer = ThreadPoolExecutor(1, "writer")

    async def run(
        self,
        work: Callable[[], Result],
        uploads: Sequence[Upload] = (),
        lane: ThreadPoolExecutor | None = None,
    ) -> Result:
        """`work` may decode `uploads`: their sizes are checked first, from their headers."""
        run_in = asyncio.get_running_loop().run_in_executor

        def work_within(pixels: float) -> list[Result]:
            return [work()] if sum(map(_pixels_within_limit, uploads)) <= pixels else []

        done: list[Result] = []
        if lane is None and sum(len(upload.content) for upload in uploads) <= _SMALL_BYTES:
            done = await run_in(self.quick, work_within, _SMALL_PIXELS)
        return (done or await run_in(lane or self.slow, work_within, math.inf))[0]

    def close(self) -> None:
        for lane in (self.quick, self.slow, self.writer):
            lane.shutdown()
