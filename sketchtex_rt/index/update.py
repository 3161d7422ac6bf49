"""Brings an index up to date with its folder, committing as it goes."""

import hashlib
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats
from sketchtex_rt.image.decode import UnreadableImageError, decode, read_file
from sketchtex_rt.image.regions import least_side, regions_of
from sketchtex_rt.index.catalogue import Catalogue
from sketchtex_rt.index.folder import Listing
from sketchtex_rt.index.segments import SegmentStore
from sketchtex_rt.model.model import Model
from sketchtex_rt.model.views import View
from sketchtex_rt.progress import Report
from sketchtex_rt.threads import stream_map

# A crash loses at most this much work, and codes in memory stay under this size.
_COMMIT_SECONDS = 5
_COMMIT_BYTES = 60_000_000


class Skipped(NamedTuple):
    path: Path
    reason: str


@dataclass
class Update:
    """What one run of indexing did."""

    images: int = 0
    encoded: int = 0
    removed: int = 0
    skipped: list[Skipped] = field(default_factory=list)


class _Rows(NamedTuple):
    values: NDArray[np.int8]
    scales: Floats
    boxes: list[list[float]]


class _Read(NamedTuple):
    name: str
    sha256: bytes = b""
    rows: _Rows | None = None  # None if the index already has this content
    failure: OSError | UnreadableImageError | None = None


def encode_image(content: bytes, model: Model, scales: int) -> _Rows:
    size = model.manifest.preparation.size
    pixels = decode(content, least_side(size, scales))
    height, width = pixels.shape[:2]
    regions = regions_of(width, height, scales)
    views = (View(_core.encoder_input(pixels, edges, size), is_sketch=False) for edges in regions)
    codes = [model.layout.quantise(model.vector(view, alone=False)) for view in views]
    boxes = np.array(regions) / (width, height, width, height)
    return _Rows(np.vstack([c[0] for c in codes]), np.vstack([c[1] for c in codes]), boxes.tolist())


class Updater:
    """The caller holds the index's writer lock."""

    def __init__(self, catalogue: Catalogue, model: Model, folder: Path, listing: Listing) -> None:
        self._catalogue, self._model, self._folder, self._listing = (
            catalogue,
            model,
            folder,
            listing,
        )
        self._store = SegmentStore(catalogue.index, model.layout)
        with catalogue.reading():
            self._settings = catalogue.settings()
            self._known = catalogue.items()
            self._segments = catalogue.segments()
        # What lies under a folder that cannot be listed just now is not gone.
        hidden = tuple(f"{name}/" for name in listing.unreadable)
        self._gone = {
            name: item
            for name, item in self._known.items()
            if name not in listing.images and not f"{name}/".startswith(hidden)
        }
        self._gone_by_content: dict[bytes, list[str]] = {}
        for name, item in self._gone.items():
            self._gone_by_content.setdefault(item.sha256, []).append(name)
        self._encoded: list[tuple[str, bytes, _Rows]] = []
        self._restamped: list[tuple[int, str]] = []
        self._result = Update()

    def run(self, report: Report | None) -> Update:
        self._result.skipped = [
            Skipped(self._folder / name, reason)
            for name, reason in self._listing.unreadable.items()
        ]
        changed = [
            name
            for name, stamp in self._listing.images.items()
            if name not in self._known or self._known[name].stamp != stamp
        ]
        touched = [now for old in self._segments if (now := self._store.checked(old)) != old]
        if changed or self._gone or touched or not self._settings.complete:
            with self._catalogue.writing():
                self._catalogue.set_settings(replace(self._settings, complete=False))
                for record in touched:
                    self._catalogue.put_segment(record)
            try:
                self._read_all(changed, report)
            except KeyboardInterrupt:
                self._commit()
                raise
            self._commit()
            with self._catalogue.writing():
                for item in self._gone.values():
                    self._catalogue.remove_item(item.id)
                self._catalogue.set_settings(replace(self._settings, complete=True))
            self._result.removed = len(self._gone)
        self._store.compact(self._catalogue)
        with self._catalogue.reading():
            self._result.images = sum(record.live_items for record in self._catalogue.segments())
        return self._result

    def _read_all(self, names: list[str], report: Report | None) -> None:
        due, waiting_bytes = time.monotonic() + _COMMIT_SECONDS, 0
        for done, read in enumerate(stream_map(self._read, names), 1):
            waiting_bytes += self._take(read)
            # Whole blocks of rows scan fastest, so a large model commits in those.
            full = waiting_bytes >= max(_COMMIT_BYTES, 128 * self._model.layout.dimension)
            if full or time.monotonic() >= due:
                self._commit()
                due, waiting_bytes = time.monotonic() + _COMMIT_SECONDS, 0
            if report:
                report(done, len(names))

    def _read(self, name: str, may_be_renamed: bool = True) -> _Read:
        """Runs on many threads, so that one image decodes while another is encoded."""
        try:
            content = read_file(self._folder / name)
            sha256 = hashlib.sha256(content).digest()
            if name in self._known:
                if self._known[name].sha256 == sha256:
                    return _Read(name, sha256)
            elif may_be_renamed and self._gone_by_content.get(sha256):
                return _Read(name, sha256)
            return _Read(name, sha256, encode_image(content, self._model, self._settings.scales))
        except (OSError, UnreadableImageError) as error:
            return _Read(name, failure=error.with_traceback(None))

    def _take(self, read: _Read) -> int:
        """Queues one file's outcome, and returns the bytes that this holds."""
        name, path = read.name, self._folder / read.name
        if isinstance(read.failure, OSError):  # Perhaps only for now, so any old codes stay.
            self._result.skipped.append(Skipped(path, (read.failure.strerror or "").lower()))
        elif read.failure:
            self._result.skipped.append(Skipped(path, read.failure.reason))
            if name in self._known:
                self._gone[name] = self._known[name]
        elif read.rows:
            self._encoded.append((name, read.sha256, read.rows))
            return read.rows.values.nbytes
        elif name in self._known:
            self._restamped.append((self._known[name].id, name))
        elif old_names := self._gone_by_content[read.sha256]:
            self._restamped.append((self._gone.pop(old_names.pop(0)).id, name))
        else:  # Another copy has just taken over the old entry.
            return self._take(self._read(name, may_be_renamed=False))
        return 0

    def _commit(self) -> None:
        encoded, restamped, stamps = self._encoded, self._restamped, self._listing.images
        self._encoded, self._restamped = [], []
        if not encoded and not restamped:
            return
        with self._catalogue.writing():
            for item_id, name in restamped:
                self._catalogue.restamp_item(item_id, name, stamps[name])
            if encoded:
                path = self._store.new_path()
                ids = []
                for name, sha256, rows in encoded:
                    item_id = self._catalogue.put_item(name, stamps[name], sha256, path.name)
                    ids += [item_id] * len(rows.boxes)
                _core.write_segment(
                    path,
                    self._model.layout,
                    np.vstack([rows.values for _, _, rows in encoded]),
                    np.vstack([rows.scales for _, _, rows in encoded]),
                    ids,
                    [box for _, _, rows in encoded for box in rows.boxes],
                )
                self._catalogue.put_segment(self._store.seal(path, len(encoded)))
        self._result.encoded += len(encoded)
