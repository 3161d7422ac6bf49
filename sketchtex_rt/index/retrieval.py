"""Searching an index that others may be changing: its states, filters and groups."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError
from sketchtex_rt.hits import Hit, Hits
from sketchtex_rt.index.adding import Tags, checked_tags
from sketchtex_rt.index.catalogue import Catalogue, Settings
from sketchtex_rt.index.directory import folder_of
from sketchtex_rt.index.errors import ShardError, damaged, replaced
from sketchtex_rt.index.segments import SegmentStore
from sketchtex_rt.model.model import Model
from sketchtex_rt.query import Prepared, Query
from sketchtex_rt.searching import Searcher, SearchOptions

if TYPE_CHECKING:
    from sketchtex_rt.cluster.cluster import Cluster
    from sketchtex_rt.cluster.shards import Spread

_FILTERS_KEPT = 8
_DISAGREE = "its codes and catalogue disagree"


@dataclass(frozen=True)
class State:
    """What one commit holds."""

    version: str
    settings: Settings
    folder: Path | None
    images: int
    files: frozenset[str]  # its segments
    has_groups: bool
    searcher: Searcher
    spread: "Spread | None"
    filters: dict[tuple[str | None, ...], list[int]] = field(default_factory=dict)


class _OvertakenError(Exception):
    """A commit has changed an item that this search needs."""


class Retrieval:
    def __init__(
        self, catalogue: Catalogue, settings: Settings, model: Model, cluster: "Cluster | None"
    ) -> None:
        self._cluster = cluster
        self._catalogue, self._settings, self._model = catalogue, settings, model
        self._store = SegmentStore(catalogue.index, model.layout)
        self._state: State | None = None

    def close(self) -> None:
        self._catalogue.close()
        self._state = None
        self._store.release()

    def state(self) -> State:
        catalogue = self._catalogue
        with catalogue.reading():
            version = catalogue.version()
            if self._state is None or self._state.version != version:
                catalogue.check_seal()
                settings, records = catalogue.settings(), catalogue.segments()
                if not settings.encodes_like(self._settings):
                    raise replaced(catalogue.index)
                images = sum(record.live_items for record in records)
                if self._state is None and images != catalogue.value("SELECT count(*) FROM items"):
                    raise damaged(catalogue.index, _DISAGREE)
                files = frozenset(record.file for record in records)
                find_content = partial(self._id_of_content, files)
                gallery, spread = self._store.gallery(records), None
                if self._cluster:
                    spread = self._cluster.spread(catalogue.index, settings, records, gallery)
                self._state = State(
                    version,
                    settings,
                    folder_of(catalogue.index, settings),
                    images,
                    files,
                    bool(catalogue.value("SELECT 1 FROM items WHERE group_id IS NOT NULL")),
                    Searcher(
                        self._model,
                        gallery,
                        find_content,
                        spread.scanner if spread else None,
                        catalogue.absolute,
                    ),
                    spread,
                )
            return self._state

    def check(self) -> None:
        while spread := (state := self.state()).spread:
            try:
                return spread.check()
            except ShardError as error:
                self._require_overtaken(state, error)
        return None

    def _require_overtaken(self, state: State, error: ShardError) -> None:
        """A merge may have deleted a segment before its shard opened it."""
        if state.files <= self.state().files:
            raise error

    def _id_of_content(self, segments: frozenset[str], sha256: bytes) -> int | None:
        with self._catalogue.reading():
            query = "SELECT id, segment FROM items WHERE sha256 = ? ORDER BY id LIMIT 1"
            found = self._catalogue.sql.execute(query, [sha256]).fetchone()
        if found and found[1] not in segments:
            raise _OvertakenError
        return found[0] if found else None

    def prepare(self, query: Query, options: SearchOptions) -> Prepared:
        while True:
            state = self.state()
            try:
                return Prepared(state.searcher.prepare([query], options)[0])
            except _OvertakenError:
                self._require_newer(state)

    def _require_newer(self, state: State) -> None:
        if self.state().version == state.version:
            raise damaged(self._catalogue.index, _DISAGREE) from None

    def search(self, queries: Sequence[Query], options: SearchOptions) -> list[Hits]:
        encoded = None
        while True:
            state = self.state()
            try:
                among = self.among(state, options.path, options.tags)
                encoded = encoded or state.searcher.encode(queries, options)
                groups = self._groups if options.grouped and state.has_groups else None
                found = state.searcher.find(encoded, options, among, groups=groups)
                items = self._items(state, {hit.id for hits in found for hit in hits})
            except _OvertakenError:
                self._require_newer(state)
                continue
            except ShardError as error:
                self._require_overtaken(state, error)
                continue
            return [
                Hits(_named(hits, items, options), query, "sketch" if own.is_sketch else "photo")
                for hits, query, own in zip(found, queries, encoded, strict=True)
            ]

    def _groups(self, ids: Sequence[int]) -> dict[int, int]:
        with self._catalogue.reading():
            return self._catalogue.groups(ids)

    def _items(self, state: State, ids: set[int]) -> dict[int, dict[str, Any]]:
        with self._catalogue.reading():
            items = self._catalogue.fields(ids, state.folder)
        if len(items) < len(ids):
            raise _OvertakenError
        return items

    def among(self, state: State, path: str | None, wanted: Tags) -> list[int] | None:
        """The ids that pass a filter; None if there is none."""
        tags = checked_tags(wanted) if wanted else []
        if path is None and not tags:
            return None
        if (ids := state.filters.get(key := (path, *tags))) is None:
            with self._catalogue.reading():
                chosen = [set(self._catalogue.ids_with_tags(tags))] if tags else []
                if path is not None:
                    chosen.append(self._under(state.folder, path))
            if len(state.filters) >= _FILTERS_KEPT:
                state.filters.clear()
            ids = state.filters[key] = sorted(set.intersection(*chosen))
        return ids

    def _under(self, folder: Path | None, pattern: str) -> set[int]:
        if folder is None:
            raise SketchtexError("This index has no folder, and so no paths; filter it by tags.")
        own = Path(pattern.removeprefix(f"{folder}{os.sep}")).as_posix()
        ids = self._catalogue.ids_under("" if own in (".", folder.as_posix()) else own)
        if not (ids := ids or self._catalogue.ids_like(own)):
            raise SketchtexError(
                f"No indexed path matches '{pattern}'; give a subfolder of {folder}, or a "
                "pattern such as '*wood*'."
            )
        return set(ids)


def _named(
    found: list[_core.Hit], items: dict[int, dict[str, Any]], options: SearchOptions
) -> list[Hit]:
    hits = [
        Hit(
            **items[hit.id],
            score=hit.shown_score,
            layers=tuple(hit.cosines),
            box=tuple(hit.box),
            angle=hit.degrees,
        )
        for hit in found
    ]
    return [hit for hit in hits if hit.score >= (options.min_score or 0)]
