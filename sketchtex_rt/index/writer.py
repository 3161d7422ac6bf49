"""What every change to an index goes through."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sketchtex_rt.index.catalogue import Catalogue, Settings
from sketchtex_rt.index.encoding import Encoder, Rows
from sketchtex_rt.index.errors import StorageError, replaced, unwritable
from sketchtex_rt.index.segments import MERGE_BYTES, SegmentStore
from sketchtex_rt.model.model import Model

_CATALOGUE_BYTES_PER_IMAGE = 400


class Writer:
    """It has a connection of its own, so that searches go on while it writes."""

    def __init__(self, index: Path, settings: Settings, model: Model) -> None:
        self.index, self._settings = index, settings
        self.catalogue = Catalogue(index)
        self.encoder = Encoder(model, settings.scales)
        self.store = SegmentStore(index, model.layout)

    def close(self) -> None:
        self.catalogue.close()

    @contextmanager
    def writing(self) -> Iterator[Catalogue]:
        try:
            with self.catalogue.writing():
                if not self.catalogue.settings().encodes_like(self._settings):
                    raise replaced(self.index)
                yield self.catalogue
        except OSError as error:
            raise unwritable(self.index, error.strerror) from error

    def put_rows(self, segment: str, ids: Sequence[int], images: Sequence[Rows]) -> None:
        """Within `writing`, for items that have just been put in `segment`."""
        self.catalogue.put_segment(
            self.store.write(segment, len(ids), lambda path: self.encoder.write(path, ids, images))
        )

    def compact(self, patient: bool = False) -> None:
        """Merges small and partly dead segments, letting other writers in between merges."""
        merging = True
        while merging:
            with self.writing() as catalogue:
                merging = self.store.compact(catalogue, patient)

    def require_room(self, images: int) -> None:
        """For their codes, and for a merge, during which some exist twice."""
        codes = self.encoder.bytes_for(images)
        needed = codes + min(codes, MERGE_BYTES) + images * _CATALOGUE_BYTES_PER_IMAGE
        disk = shutil.disk_usage(self.store.folder)
        if needed > disk.free and disk.total:  # Some network drives report no size at all.
            raise StorageError(
                f"Indexing {images:,} images needs about {needed / 1e6:,.1f} MB in {self.index}, "
                f"and {disk.free / 1e6:,.1f} MB is free; make room, or put the index elsewhere "
                "with --index."
            )
