"""Brings an index up to date with its folder, committing as it goes."""

import threading
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.hits import shown_path
from sketchtex_rt.image.formats import DECODERS
from sketchtex_rt.index import survey
from sketchtex_rt.index.catalogue import Entry
from sketchtex_rt.index.changes import Changes, out_of_reach
from sketchtex_rt.index.folder import FolderStamp, Listing, list_folder
from sketchtex_rt.index.reading import Read, ReadAll, read_files
from sketchtex_rt.index.survey import Refusal
from sketchtex_rt.index.writer import Writer
from sketchtex_rt.progress import Report

# A crash loses at most this much work, and codes in memory stay under this size. The first
# commits come sooner, so that there is soon something to search.
_COMMIT_SECONDS = 5.0
_FIRST_COMMIT_SECONDS = 0.5
_COMMIT_BYTES = 60_000_000


class Skipped(NamedTuple):
    path: Path
    reason: str

    def as_json(self) -> dict[str, str]:
        return {"path": shown_path(self.path), "reason": self.reason}


@dataclass
class Update:
    """What one run of indexing did."""

    images: int = 0
    encoded: int = 0
    removed: int = 0
    skipped: list[Skipped] = field(default_factory=list)


class _StoppedError(Exception):
    pass


def listing_to_index(folder: Path, is_indexed: bool) -> Listing:
    listing = list_folder(folder)
    if not listing.images:
        raise SketchtexError(
            f"{folder} holds no images, so its index is left as it is; is its drive mounted?"
            if is_indexed
            else f"{folder} holds no images; give a folder that does."
        )
    return listing


class Updater:
    """The caller holds the index's update lock."""

    def __init__(
        self,
        writer: Writer,
        folder: Path,
        read_all: ReadAll,
        report: Report | None,
        stop: threading.Event | None,
    ) -> None:
        self._read_all = read_all
        self._writer, self._folder, self._report, self._stop = writer, folder, report, stop
        with writer.writing() as catalogue:
            self._settings, self._known = catalogue.settings(), catalogue.files()
            self._folders, self._refused_before = (
                survey.folders(catalogue),
                survey.refusals(catalogue),
            )
            for record in catalogue.segments():
                if (now := writer.store.checked(record)) != record:
                    catalogue.put_segment(now)
        self._listing = listing_to_index(folder, True) if self._known else list_folder(folder)
        self._encoded: list[Read] = []
        self._restamped: dict[str, Entry] = {}
        self._gone: list[int] = []
        self._refused: dict[str, Refusal] = {}
        self._result = Update()
        self._pause = min(_FIRST_COMMIT_SECONDS, _COMMIT_SECONDS)
        self._due, self._waiting_bytes = time.monotonic() + self._pause, 0

    def run(self) -> Update:
        hidden = out_of_reach(self._listing, self._known, self._folders)
        self._refused = {name: Refusal(reason) for name, reason in hidden.items()}
        with self._writer.writing() as catalogue:  # A killed run may have left files.
            self._writer.store.sweep(catalogue)
        try:
            if names := self._settle(Changes(self._folder, self._listing, self._known, hidden)):
                self._encode(names)
            self._finish(hidden)
        except _StoppedError:
            self._commit()
        except KeyboardInterrupt:
            self._commit()
            raise
        with self._writer.catalogue.reading():
            self._result.images = sum(r.live_items for r in self._writer.catalogue.segments())
        self._result.skipped = [
            Skipped(self._folder / name, self._refused[name].reason)
            for name in sorted(self._refused)
        ]
        return self._result

    def _settle(self, changes: Changes) -> list[str]:
        """Queues all that needs no encoding, and returns the names that do."""
        for done, touched in enumerate(changes.touched(), 1):
            self._restamped |= touched
            self._step(done, len(changes.suspects))
        moved, self._gone = changes.moves()
        self._restamped |= moved
        left = {entry.id for entry in moved.values()}
        self._known = {name: entry for name, entry in self._known.items() if entry.id not in left}
        for name, refusal in self._refused_before.items():
            futile = name in changes.unsettled and refusal.stamp == self._listing.images[name]
            if futile and self._settings.decoders == DECODERS:
                self._refused[name] = refusal
        return [name for name in changes.unsettled if name not in self._refused]

    def _encode(self, names: list[str]) -> None:
        self._writer.require_room(len(names))
        stamps = {name: self._listing.images[name] for name in names}
        outcomes = read_files(self._writer, self._folder, stamps, self._read_all)
        for done, (name, outcome) in enumerate(outcomes, 1):
            if isinstance(outcome, Read):
                self._encoded.append(outcome)
                self._waiting_bytes += outcome.rows.values.nbytes
            else:
                self._refused[name] = outcome
                if outcome.stamp and name in self._known:
                    self._gone.append(self._known[name].id)
            self._step(done, len(names))

    def _step(self, done: int, total: int) -> None:
        # Whole blocks of rows scan fastest, so a large model commits in those.
        enough = max(_COMMIT_BYTES, 128 * self._writer.encoder.model.layout.dimension)
        if self._waiting_bytes >= enough or time.monotonic() >= self._due:
            self._commit()
            self._pause = min(2 * self._pause, _COMMIT_SECONDS)
            self._due = time.monotonic() + self._pause
        if self._report:
            self._report(done, total)
        if self._stop and self._stop.is_set():
            raise _StoppedError

    def _commit(self, folders: dict[str, FolderStamp] | None = None) -> None:
        """The last one of a run is given the folders."""
        encoded, restamped, gone = self._encoded, self._restamped, self._gone
        self._encoded, self._restamped, self._gone, self._waiting_bytes = [], {}, [], 0
        with self._writer.writing() as catalogue:
            for item_id in gone:
                catalogue.remove_item(item_id)
            catalogue.restamp_files(restamped)
            if encoded:
                segment, stamps = self._writer.store.new_name(), self._listing.images
                ids = [
                    catalogue.put_file(name, stamps[name], sha256, side, segment)
                    for name, sha256, side, *_ in encoded
                ]
                self._writer.put_rows(segment, ids, [read.rows for read in encoded])
            if folders is None:
                catalogue.set_settings(replace(self._settings, complete=False))
            else:
                survey.set_folders(catalogue, folders)
                survey.set_refusals(catalogue, self._refused)
                decoders = DECODERS if self._refused else ""
                catalogue.set_settings(replace(self._settings, complete=True, decoders=decoders))
        self._result.encoded += sum(not read.is_copy for read in encoded)
        self._result.removed += len(gone)

    def _finish(self, hidden: dict[str, str]) -> None:
        # An unmounted folder keeps its drive's stamp, or the next run would take it for emptied.
        folders = {n: stamp for n, stamp in self._listing.folders.items() if n not in hidden}
        folders |= {name: self._folders[name] for name in hidden if name in self._folders}
        self._commit(folders)
        self._writer.compact()
