"""From a file of the folder to its rows, or to the reason why it has none."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from sketchtex_rt import _core
from sketchtex_rt.image.decode import UnreadableImageError, read_file
from sketchtex_rt.index.encoding import Rows, stored_rows
from sketchtex_rt.index.folder import Stamp
from sketchtex_rt.index.survey import Refusal
from sketchtex_rt.index.writer import Writer
from sketchtex_rt.threads import Budget

_open_bytes = Budget(500_000_000)


class Read(NamedTuple):
    name: str
    sha256: bytes
    side: int
    rows: Rows
    is_copy: bool  # of a file that was already indexed, whose rows these are


class FileReader:
    """Runs on many threads, so that one image decodes while another is encoded."""

    def __init__(self, writer: Writer, folder: Path, stamps: dict[str, Stamp]) -> None:
        self._encoder, self._folder, self._stamps = writer.encoder, folder, stamps
        sizes = {stamp.size for stamp in stamps.values()}
        with writer.catalogue.reading():
            alike = [
                entry for entry in writer.catalogue.files().values() if entry.stamp.size in sizes
            ]
            self._gallery = writer.store.snapshot(writer.catalogue.segments() if alike else [])
        spans = _core.rows_of(self._gallery, [entry.id for entry in alike])
        self._known = {e.sha256: (e.side, span) for e, span in zip(alike, spans, strict=True)}

    def read(self, name: str) -> Read | Refusal:
        try:
            with _open_bytes.holding(self._stamps[name].size):
                content = read_file(self._folder / name)
                if (sha256 := hashlib.sha256(content).digest()) in self._known:
                    side, span = self._known[sha256]
                    return Read(name, sha256, side, stored_rows(self._gallery, span), True)
                pixels, side = self._encoder.decode(content)
                del content
        except OSError as error:  # Perhaps only for now, so any old codes stay.
            return Refusal((error.strerror or "it cannot be read").lower())
        except MemoryError:
            return Refusal("there is not enough memory to read it")
        except UnreadableImageError as error:
            return Refusal(error.reason, self._stamps[name])
        return Read(name, sha256, side, self._encoder.encode(pixels), False)
