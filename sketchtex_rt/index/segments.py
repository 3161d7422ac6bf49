"""An index's segment files: opening, sealing and merging them."""

import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from sketchtex_rt import _core
from sketchtex_rt.files import flush_to_disk, sha256_of
from sketchtex_rt.index.catalogue import Catalogue, SegmentRecord
from sketchtex_rt.index.errors import StorageError, damaged

SEGMENTS = "segments"
# Merging a larger segment would gain nothing, unless this share of it is dead.
_FULL_BYTES = 64 << 20
_DEAD_SHARE = 0.2
MERGE_BYTES = 256 << 20
_MANY_SEGMENTS = 8
_MANY_DEAD = 256


def fault_of(index: Path, record: SegmentRecord, in_full: bool = True) -> str | None:
    """Unless `in_full`, only a file whose size or time has changed is read against its hash."""
    path = index / SEGMENTS / record.file
    try:
        status = path.stat()
        touched = (status.st_size, status.st_mtime_ns) != (record.size, record.modified_ns)
        altered = (in_full or touched) and sha256_of(path) != record.sha256
    except FileNotFoundError:
        return f"{record.file} is missing"
    return f"{record.file} has been altered" if altered else None


class SegmentStore:
    """Files are written and deleted only within the catalogue's `writing`."""

    def __init__(self, index: Path, layout: _core.Layout) -> None:
        self._index, self._layout = index, layout
        self.folder = index.resolve() / SEGMENTS
        self._mapped: dict[str, _core.Segment] = {}

    def gallery(self, records: Sequence[SegmentRecord]) -> _core.Gallery:
        """Keeps its segments mapped, for the next state."""
        self._mapped = {r.file: self._mapped.get(r.file) or self._open(r) for r in records}
        return _core.Gallery(self._layout, [(self._mapped[r.file], r.dead_ids) for r in records])

    def release(self) -> None:
        self._mapped = {}

    def _open(self, record: SegmentRecord) -> _core.Segment:
        try:
            segment = _core.Segment(self.folder / record.file, self._layout)
        except _core.SketchtexError as error:
            raise damaged(self._index, error) from error
        self.checked(record)
        return segment

    def checked(self, record: SegmentRecord, in_full: bool = False) -> SegmentRecord:
        """With its present time."""
        if fault := fault_of(self.folder.parent, record, in_full):
            raise damaged(self._index, fault)
        return record._replace(modified_ns=(self.folder / record.file).stat().st_mtime_ns)

    def new_name(self) -> str:
        return f"{uuid.uuid4().hex[:12]}.seg"

    def write(self, name: str, items: int, writer: Callable[[Path], None]) -> SegmentRecord:
        """Makes a segment durable, ready for the commit that makes it count."""
        path = self.folder / name
        try:
            writer(path)
            flush_to_disk(path)
            flush_to_disk(self.folder)
        except (OSError, _core.SketchtexError) as error:
            path.unlink(missing_ok=True)  # On a full disk, its space is wanted.
            raise StorageError(
                f"Cannot write {path}: {error.strerror}." if isinstance(error, OSError) else error
            ) from error
        status = path.stat()
        return SegmentRecord(name, items, status.st_size, status.st_mtime_ns, sha256_of(path))

    def sweep(self, catalogue: Catalogue) -> list[SegmentRecord]:
        """Deletes the files that do not count, and returns those that do."""
        records = catalogue.segments()
        for path in {*self.folder.glob("*.seg")} - {self.folder / r.file for r in records}:
            path.unlink()
        return records

    def snapshot(self, records: Sequence[SegmentRecord]) -> _core.Gallery:
        return _core.Gallery(self._layout, [(self._open(r), r.dead_ids) for r in records])

    def compact(self, catalogue: Catalogue, patient: bool) -> bool:
        """Does one merge; false if none was due. A `patient` one waits until it gains much."""
        chosen = _worth_merging(records := self.sweep(catalogue))
        dead = sum(len(record.dead_ids) for record in chosen)
        few_dead = dead < min(_MANY_DEAD, _DEAD_SHARE * sum(record.items for record in records))
        if not chosen or (patient and len(chosen) < _MANY_SEGMENTS and few_dead):
            return False
        merged = None
        if live := sum(record.live_items for record in chosen):
            for record in chosen:  # Or decay would be copied under a new, valid hash.
                self.checked(record, in_full=record.live_items > 0)
            merged = self.write(self.new_name(), live, self.snapshot(chosen).write_merged)
        catalogue.replace_segments([record.file for record in chosen], merged)
        return True


def _worth_merging(records: Sequence[SegmentRecord]) -> list[SegmentRecord]:
    """A segment merges once the smaller ones add up to half of it, so an item is rewritten only
    a logarithmic number of times."""

    def wasteful(record: SegmentRecord) -> bool:
        return len(record.dead_ids) > _DEAD_SHARE * record.items

    small = [record for record in records if record.size < _FULL_BYTES or wasteful(record)]
    small.sort(key=lambda record: record.live_items)
    smaller_items = smaller_bytes = count = 0
    for position, record in enumerate(small, 1):
        if position > 2 and smaller_bytes + record.size > MERGE_BYTES:
            break
        if wasteful(record) or 2 * smaller_items >= record.live_items:
            count = position
        smaller_items += record.live_items
        smaller_bytes += record.size
    if count == 0:
        return [record for record in records if wasteful(record)][:1]
    return sorted(small[:count], key=records.index)
