"""From a file of the folder to its rows, or to the reason why it has none."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from sketchtex_rt import _core
from sketchtex_rt.image.decode import UnreadableImageError, read_file
from sketchtex_rt.index.encoding import Encoder, Rows, stored_rows
from sketchtex_rt.index.folder import Stamp
from sketchtex_rt.index.survey import Refusal
from sketchtex_rt.index.writer import Writer
from sketchtex_rt.threads import Budget, stream_map

NO_MEMORY = Refusal("there is not enough memory to read it")

_open_bytes = Budget(500_000_000)


class Read(NamedTuple):
    name: str
    sha256: bytes
    side: int
    rows: Rows
    is_copy: bool  # of a file that was already indexed, whose rows these are


class Known(NamedTuple):
    """A file whose content is already indexed."""

    sha256: bytes


Outcome = Read | Known | Refusal


class FileReader(NamedTuple):
    """It needs nothing of the index, and so can run on any machine that has the folder."""

    encoder: Encoder
    folder: Path
    known: frozenset[bytes]

    def read_all(self, stamps: dict[str, Stamp]) -> Iterator[Outcome]:
        """In order, on many threads, so that one image decodes while another is encoded."""
        return stream_map(self.read, stamps.items())

    def read(self, file: tuple[str, Stamp]) -> Outcome:
        name, stamp = file
        try:
            with _open_bytes.holding(stamp.size):
                content = read_file(self.folder / name)
                if (sha256 := hashlib.sha256(content).digest()) in self.known:
                    return Known(sha256)
                pixels, side = self.encoder.decode(content)
                del content
        except OSError as error:  # Perhaps only for now, so any old codes stay.
            return Refusal((error.strerror or "it cannot be read").lower())
        except MemoryError:
            return NO_MEMORY
        except UnreadableImageError as error:
            return Refusal(error.reason, stamp)
        return Read(name, sha256, side, self.encoder.encode(pixels), False)


ReadAll = Callable[[FileReader, dict[str, Stamp]], Iterator[Outcome]]


def read_files(
    writer: Writer, folder: Path, stamps: dict[str, Stamp], read_all: ReadAll
) -> Iterator[tuple[str, Read | Refusal]]:
    """A copy of an indexed file takes that one's rows."""
    sizes = {stamp.size for stamp in stamps.values()}
    with writer.catalogue.reading():
        alike = [entry for entry in writer.catalogue.files().values() if entry.stamp.size in sizes]
        gallery = writer.store.snapshot(writer.catalogue.segments() if alike else [])
    spans = _core.rows_of(gallery, [entry.id for entry in alike])
    known = {entry.sha256: (entry.side, span) for entry, span in zip(alike, spans, strict=True)}
    outcomes = read_all(FileReader(writer.encoder, folder, frozenset(known)), stamps)
    for name, outcome in zip(stamps, outcomes, strict=True):
        if isinstance(outcome, Known):
            side, span = known[outcome.sha256]
            outcome = Read(name, outcome.sha256, side, stored_rows(gallery, span), True)
        yield name, outcome
