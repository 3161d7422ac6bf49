"""Small JPEGs of the user's images, made once and kept in the cache folder."""

import hashlib
import io
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException, Request, Response
from PIL import Image

from sketchtex_rt._core import SketchtexError, thread_count
from sketchtex_rt.image.decode import ImageSource, decode
from sketchtex_rt.model.locate import cache_folder
from sketchtex_rt.web.app import REVALIDATE

_CACHE_BYTES = 2**30
_JPEG_END = b"\xff\xd9"
_LONGEST = 4  # times the short side


def small_jpeg(source: ImageSource, side: int) -> bytes:
    """The whole image, upright and in sRGB, with a short side of `side` at most."""
    image = Image.fromarray(decode(source, side))
    scale = min(1, side / min(image.size), _LONGEST * side / max(image.size))
    width, height = (max(1, round(span * scale)) for span in image.size)
    file = io.BytesIO()
    image.resize((width, height)).save(file, "JPEG", quality=86)
    return file.getvalue()


class Thumbnails:
    def __init__(self, folder: Path | None = None, max_bytes: int = _CACHE_BYTES) -> None:
        self._folder, self._max_bytes = folder or cache_folder() / "thumbnails", max_bytes
        self._room = 0  # bytes that may be written before the folder is measured again
        # A large image takes a gigabyte to decode, so only a few are open at once.
        self._decoders = CapacityLimiter(thread_count())

    async def of_file(self, request: Request, path: Path, side: int) -> Response:
        """404 if the file has gone or cannot be read. The path must not come from the request."""
        try:
            status = await to_thread.run_sync(path.stat)
        except OSError:
            raise HTTPException(404, "That image's file is no longer there.") from None
        version = repr((path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        return await self.of(request, version, lambda: path, side)

    async def of(
        self, request: Request, version: str, source: Callable[[], ImageSource], side: int
    ) -> Response:
        """`version` must change whenever the image does."""
        file, content = self._file(version, side), b""
        headers = {"ETag": f'"{file.stem}"', **REVALIDATE}
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        with suppress(OSError):
            content = file.read_bytes()
        # Writes are not flushed, which would take longer than making them; a crash can cut one off.
        if not content.endswith(_JPEG_END):
            content = await to_thread.run_sync(
                self._make, source, side, file, limiter=self._decoders
            )
        return Response(content, media_type="image/jpeg", headers=headers)

    def forget(self, version: str, side: int) -> None:
        with suppress(OSError):
            self._file(version, side).unlink()

    def _file(self, version: str, side: int) -> Path:
        return self._folder / f"{hashlib.sha256(f'{side} {version}'.encode()).hexdigest()[:32]}.jpg"

    def _make(self, source: Callable[[], ImageSource], side: int, file: Path) -> bytes:
        try:
            content = small_jpeg(source(), side)
        except SketchtexError:
            raise HTTPException(404, "That image can no longer be read.") from None
        with suppress(OSError):  # A cache that is full or read-only costs only time.
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            self._room -= len(content)
            if self._room < 0:
                self._room = self._max_bytes // 10
                self._drop_oldest(self._max_bytes - self._room - len(content))
            file.write_bytes(content)
        return content

    def _drop_oldest(self, kept_bytes: int) -> None:
        for entry in sorted(os.scandir(self._folder), key=lambda entry: -entry.stat().st_mtime):
            kept_bytes -= entry.stat().st_size
            if kept_bytes < 0:
                Path(entry).unlink(missing_ok=True)
