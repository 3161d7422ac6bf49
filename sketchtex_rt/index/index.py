"""The public face of an index."""

import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self, TypedDict, Unpack

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.hits import Hits, Item
from sketchtex_rt.image.decode import ImageSource
from sketchtex_rt.image.regions import MAX_SCALES
from sketchtex_rt.index import adding, directory
from sketchtex_rt.index.adding import Addition, Key, Tags
from sketchtex_rt.index.behind import is_behind
from sketchtex_rt.index.catalogue import AMONG, Catalogue, Settings
from sketchtex_rt.index.database import CATALOGUE
from sketchtex_rt.index.directory import Place
from sketchtex_rt.index.folder import require_folder
from sketchtex_rt.index.reading import FileReader
from sketchtex_rt.index.retrieval import Retrieval
from sketchtex_rt.index.update import Update, Updater, listing_to_index
from sketchtex_rt.index.writer import Writer
from sketchtex_rt.progress import Report
from sketchtex_rt.query import Kind, Prepared, Query
from sketchtex_rt.searching import Searcher, SearchOptions

if TYPE_CHECKING:
    from sketchtex_rt.cluster.cluster import Cluster

_QUERIES_AT_ONCE = 64


class Steering(TypedDict, total=False):
    """The keywords of a search; SearchOptions says what each does."""

    exact: bool
    kind: Kind
    colour: str | None
    any_angle: bool
    min_score: float | None
    path: str | None
    tags: str | Sequence[str]
    grouped: bool


class Index:
    """A searchable library of images. Threads may share one, and it follows updates by itself."""

    def __init__(
        self, place: Place, device: str = "auto", cluster: "Cluster | None" = None
    ) -> None:
        self.cluster = cluster
        self.directory = directory.require_index(Path(place))
        self.catalogue = Catalogue(self.directory)
        with self.catalogue.reading():
            settings = self.catalogue.settings()
        self.model = directory.own_model(self.directory, settings, device)
        self.last_update = Update()
        self._retrieval = Retrieval(self.catalogue, settings, self.model, cluster)
        self._writer = Writer(self.directory, settings, self.model)
        self._retrieval.state()

    @classmethod
    def open(
        cls,
        place: Place,
        *,
        model: Place | None = None,
        device: str = "auto",
        cluster: "Cluster | None" = None,
    ) -> Self:
        """Opens an index, or a folder that has one. If `model` is given, it must be the index's."""
        directory.take_bundle(name := directory.model_name(model))
        index = cls(place, device, cluster)
        directory.require_match(index.directory, index.settings, name, None)
        return index

    @classmethod
    def create(
        cls,
        place: Place | None = None,
        *,
        folder: Place | None = None,
        model: Place | None = None,
        device: str = "auto",
        scales: int | None = None,
        rebuild: bool = False,
        progress: Report | None = None,
        cluster: "Cluster | None" = None,
    ) -> Self:
        """Opens the index in `place`, or makes an empty one there. It needs no folder.

        With `scales` above 1, smaller regions of each image are stored too. An index keeps its
        model and scales, also through a rebuild, unless others are given. A rebuild forgets the
        folder's files, and keeps the added items.
        """
        if scales is not None and not 1 <= scales <= MAX_SCALES:
            raise SketchtexError(f"The number of scales must be from 1 to {MAX_SCALES}.")
        index, name = directory.place_for(place, folder), directory.model_name(model)
        if folder is not None:
            require_folder(Path(folder))
        root = None if folder is None else Path(folder).resolve()
        if rebuild or not (index / CATALOGUE).exists():
            from sketchtex_rt.index.creation import start_afresh

            with directory.update_lock(index):
                if rebuild or not (index / CATALOGUE).exists():
                    start_afresh(index, root, name, scales, device, progress)
        directory.adopt(index, root, name, scales)
        directory.take_bundle(name)
        return cls(index, device, cluster)

    @classmethod
    def build(
        cls,
        folder: Place,
        index: Place | None = None,
        *,
        model: Place | None = None,
        device: str = "auto",
        scales: int | None = None,
        rebuild: bool = False,
        progress: Report | None = None,
        cluster: "Cluster | None" = None,
    ) -> Self:
        """`create` and then `update`: indexes a folder, or brings its index up to date."""
        if not (directory.place_for(index, folder) / CATALOGUE).exists():
            listing_to_index(Path(folder), is_indexed=False)
        built = cls.create(
            index,
            folder=folder,
            model=model,
            device=device,
            scales=scales,
            rebuild=rebuild,
            progress=progress,
            cluster=cluster,
        )
        built.update(progress)
        return built

    @property
    def settings(self) -> Settings:
        return self._retrieval.state().settings

    @property
    def version(self) -> str:
        """Changes with every commit."""
        return self._retrieval.state().version

    @property
    def folder(self) -> Path | None:
        return self._retrieval.state().folder

    def _own_folder(self) -> Path:
        if (folder := self.folder) is None:
            raise SketchtexError(f"The index in {self.directory} has no folder; name one.")
        return folder

    def update(self, progress: Report | None = None, stop: threading.Event | None = None) -> Update:
        """Encodes what is new in the folder, and drops what is gone; `stop` ends it early."""
        read_all = self.cluster.read_all if self.cluster else FileReader.read_all
        with directory.update_lock(self.directory):
            updater = Updater(self._writer, self._own_folder(), read_all, progress, stop)
            self.last_update = updater.run()
        return self.last_update

    def is_behind(self) -> bool:
        """Whether a look of a few milliseconds finds the folder changed; it may miss a change."""
        folder = self.folder
        return folder is not None and is_behind(self.catalogue, folder)

    def watch(
        self,
        progress: Report | None = None,
        stop: threading.Event | None = None,
        on_problem: Callable[[str | None], None] = lambda _: None,
    ) -> Iterator[Update]:
        """Updates now, and after every change to the folder, until `stop` is set.

        After each attempt, `on_problem` gets why it failed, or None.
        """
        from sketchtex_rt.index.watching import watch

        return watch(
            self._own_folder(),
            self.catalogue.absolute,
            lambda: self.update(progress, stop),
            stop or threading.Event(),
            on_problem,
        )

    def add(self, key: Key, image: ImageSource, tags: Tags = ()) -> Item:
        """Stores an image under the caller's own id, in place of any that has it."""
        return self.add_batch([(key, image, tags)])[0]

    def add_batch(self, additions: Iterable[Addition]) -> list[Item]:
        """Each is (key, image) or (key, image, tags). All are stored, or none."""
        return adding.add(self._writer, list(additions))

    def remove(self, key: Key) -> bool:
        """Whether it was there."""
        return self.remove_batch([key]) > 0

    def remove_batch(self, keys: Iterable[Key]) -> int:
        """How many were there."""
        return adding.remove(self._writer, keys)

    def get(self, key: Key) -> Item | None:
        return self.get_batch([key])[0]

    def get_batch(self, keys: Iterable[Key]) -> list[Item | None]:
        checked = adding.checked_keys(keys)
        with self.catalogue.reading():
            ids = [self.catalogue.id_of_key(key) or 0 for key in checked]
            return list(map(self.catalogue.items(ids, None).get, ids))

    def _items(self, condition: str = "true", *parameters: object) -> list[Item]:
        folder = self.folder
        with self.catalogue.reading():
            ids = self.catalogue.ids(condition, *parameters)
            return list(map(self.catalogue.items(ids, folder).__getitem__, ids))

    def item(self, item_id: int) -> Item | None:
        """A file or an added item, by the id that hits carry."""
        return next(iter(self._items("id = ?", str(item_id))), None)

    def items(self, path: str | None = None, tags: Tags = (), grouped: bool = False) -> list[Item]:
        """By id, filtered as in a search. If `grouped`, only the first of each group."""
        among = self._retrieval.among(self._retrieval.state(), path, tags)
        found = self._items() if among is None else self._items(f"id {AMONG}", json.dumps(among))
        firsts = {item.group if grouped else item.id: item for item in reversed(found)}
        return sorted(firsts.values(), key=lambda item: item.id)

    def members(self, item: Item) -> list[Item]:
        """Its whole group: the maps and resolutions of its material, and exact copies."""
        return self._items(
            "id = ?1 OR group_id = (SELECT group_id FROM items WHERE id = ?1)", item.id
        )

    def paths(self) -> dict[int, Path]:
        """Every indexed file, by id."""
        folder = self.folder or Path()
        with self.catalogue.reading():
            return {entry.id: folder / name for name, entry in self.catalogue.files().items()}

    def tags(self) -> dict[str, int]:
        """How many items have each tag."""
        with self.catalogue.reading():
            return self.catalogue.tags()

    def search(self, query: Query, k: int = 20, **steering: Unpack[Steering]) -> Hits:
        """The k best hits, best first.

        A query is a path, bytes, an array, a PIL image, `Strokes` or an earlier hit; or a list of
        those, each perhaps wrapped in `Like` to weight it.
        """
        return self.search_batch([query], k, **steering)[0]

    def search_batch(
        self, queries: Sequence[Query], k: int = 20, **steering: Unpack[Steering]
    ) -> list[Hits]:
        """The hits that `search` gives for each query, in less time."""
        if isinstance(queries, str | bytes | os.PathLike):
            raise SketchtexError("search_batch takes a list of queries; for one, call search.")
        options = SearchOptions(k, **steering)
        return [
            hits
            for first in range(0, len(queries), _QUERIES_AT_ONCE)
            for hits in self._retrieval.search(queries[first : first + _QUERIES_AT_ONCE], options)
        ]

    def prepare(self, query: Query, options: SearchOptions) -> Prepared:
        """Decodes and checks a query now, for a later search with the same options."""
        return self._retrieval.prepare(query, options)

    @property
    def searcher(self) -> Searcher:
        """The present state's search, from vectors and codes."""
        return self._retrieval.state().searcher

    def snapshot(self) -> tuple[Searcher, list[Item]]:
        """One state's search, and its items."""
        with self.catalogue.reading():
            return self.searcher, self.items()

    def check(self) -> None:
        """Raises StorageError if the index cannot be read, or one of its shards cannot answer."""
        self._retrieval.check()

    def __len__(self) -> int:
        return self._retrieval.state().images

    def close(self) -> None:
        self._retrieval.close()
        self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self.close()
