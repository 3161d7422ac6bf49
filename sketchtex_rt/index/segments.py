"""An index's segment files: opening, sealing and merging them."""

import uuid
from collections.abc import Sequence
from pathlib import Path

from sketchtex_rt import _core
from sketchtex_rt.files import flush_to_disk, sha256_of
from sketchtex_rt.index.catalogue import Catalogue, SegmentRecord, damaged
from sketchtex_rt.index.folder import Stamp

SEGMENTS = "segments"
# Merging a larger segment would gain nothing, unless this share of it is dead.
_FULL_BYTES = 64 << 20
_DEAD_SHARE = 0.2
_MERGE_BYTES = 256 << 20


def _stamp(path: Path) -> Stamp:
    status = path.stat()
    return Stamp(status.st_size, status.st_mtime_ns)


class SegmentStore:
    def __init__(self, index: Path, layout: _core.Layout) -> None:
        self._index, self._layout = index, layout
        self.folder = index.resolve() / SEGMENTS
        self._mapped: dict[str, _core.Segment] = {}

    def gallery(self, records: Sequence[SegmentRecord]) -> _core.Gallery:
        self._mapped = {r.file: self._mapped.get(r.file) or self._open(r) for r in records}
        return _core.Gallery(self._layout, [(self._mapped[r.file], r.dead_ids) for r in records])

    def _open(self, record: SegmentRecord) -> _core.Segment:
        try:
            segment = _core.Segment(self.folder / record.file, self._layout)
        except _core.SketchtexError as error:
            raise damaged(self._index, error) from error
        self.checked(record)
        return segment

    def checked(self, record: SegmentRecord) -> SegmentRecord:
        """With its present stamp. A file that has been touched is read in full against its hash."""
        path = self.folder / record.file
        if not path.is_file():
            raise damaged(self._index, f"{record.file} is missing")
        if _stamp(path) != record.stamp and sha256_of(path) != record.sha256:
            raise damaged(self._index, f"{record.file} has been altered")
        return record._replace(stamp=_stamp(path))

    def new_path(self) -> Path:
        return self.folder / f"{uuid.uuid4().hex[:12]}.seg"

    def seal(self, path: Path, items: int) -> SegmentRecord:
        """Makes a written segment durable, ready for the commit that makes it count."""
        flush_to_disk(path)
        flush_to_disk(self.folder)
        return SegmentRecord(path.name, items, _stamp(path), sha256_of(path))

    def compact(self, catalogue: Catalogue) -> None:
        """Merges small and partly dead segments, and deletes files that no longer count."""
        while True:
            with catalogue.reading():
                records = catalogue.segments()
            for path in {*self.folder.glob("*.seg")} - {self.folder / r.file for r in records}:
                path.unlink()
            if not (chosen := _worth_merging(records)):
                return
            merged = None
            if live := sum(record.live_items for record in chosen):
                path = self.new_path()
                self.gallery(chosen).write_merged(path)
                merged = self.seal(path, live)
            with catalogue.writing():
                catalogue.replace_segments([record.file for record in chosen], merged)
            self._mapped.clear()


def _worth_merging(records: Sequence[SegmentRecord]) -> list[SegmentRecord]:
    """A segment merges once the smaller ones add up to half of it, so an item is rewritten only
    a logarithmic number of times."""

    def wasteful(record: SegmentRecord) -> bool:
        return len(record.dead_ids) > _DEAD_SHARE * record.items

    small = [record for record in records if record.stamp.size < _FULL_BYTES or wasteful(record)]
    small.sort(key=lambda record: record.live_items)
    smaller_items = smaller_bytes = count = 0
    for position, record in enumerate(small, 1):
        if position > 2 and smaller_bytes + record.stamp.size > _MERGE_BYTES:
            break
        if wasteful(record) or 2 * smaller_items >= record.live_items:
            count = position
        smaller_items += record.live_items
        smaller_bytes += record.stamp.size
    if count == 0:
        return [record for record in records if wasteful(record)][:1]
    return sorted(small[:count], key=records.index)
