"""The public face of an index."""

import fnmatch
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Self, TypedDict, Unpack

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError
from sketchtex_rt.hits import Hit
from sketchtex_rt.image.regions import MAX_SCALES
from sketchtex_rt.index import directory
from sketchtex_rt.index.catalogue import CATALOGUE, Catalogue, damaged
from sketchtex_rt.index.folder import list_folder
from sketchtex_rt.index.segments import SegmentStore
from sketchtex_rt.index.update import Update, Updater
from sketchtex_rt.model.locate import shipped_names
from sketchtex_rt.model.model import Model
from sketchtex_rt.progress import Report
from sketchtex_rt.query import ANGLES, Kind, Query
from sketchtex_rt.searching import Searcher, SearchOptions

Place = str | os.PathLike[str]
_QUERIES_AT_ONCE = 64


class Steering(TypedDict, total=False):
    """The keywords of a search; SearchOptions says what each does."""

    exact: bool
    kind: Kind
    colour: str | None
    any_angle: bool
    min_score: float | None
    path: str | None


@dataclass(frozen=True)
class _State:
    version: str
    images: int
    searcher: Searcher
    last_filter: dict[str, list[int]] = field(default_factory=dict)


class Index:
    """A searchable library of images. Threads may share one, and it follows updates by itself."""

    def __init__(self, place: Place, device: str = "auto") -> None:
        found = directory.find_index(Path(place))
        if found is None:
            problem = "has no index" if Path(place).exists() else "does not exist"
            raise SketchtexError(f"{place} {problem}; make an index with: sketchtex index FOLDER")
        self.directory = found
        self._catalogue = Catalogue(found)
        with self._catalogue.reading():
            self.settings = self._catalogue.settings()
        self.folder = directory.folder_of(found, self.settings)
        self.model = directory.own_model(found, self.settings, device)
        self.last_update = Update()
        self._store = SegmentStore(found, self.model.layout)
        self._known_state: _State | None = None
        self._state()

    @classmethod
    def open(cls, place: Place, *, model: Place | None = None, device: str = "auto") -> Self:
        """Opens an index, or a folder that has one. If `model` is given, it must be the index's."""
        index = cls(place, device)
        directory.require_match(index.directory, index.settings, _model_name(model), None)
        return index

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
    ) -> Self:
        """Indexes a folder, or updates its index; `last_update` then says what was done.

        With `scales` above 1, smaller regions of each image are stored too. An index keeps its
        model and scales, also through a rebuild, unless others are given.
        """
        if scales is not None and not 1 <= scales <= MAX_SCALES:
            raise SketchtexError(f"The number of scales must be from 1 to {MAX_SCALES}.")
        place = Path(folder, directory.HIDDEN_INDEX) if index is None else Path(index)
        name, listing = _model_name(model), list_folder(Path(folder))
        if not listing.images:
            raise SketchtexError(
                f"{folder} holds no images, so its index is left as it is; is its drive mounted?"
                if (place / CATALOGUE).exists()
                else f"{folder} holds no images; give a folder that does."
            )
        root = Path(folder).resolve()
        with directory.writer_lock(place):
            if rebuild or not (place / CATALOGUE).exists():
                former_name, former_source, former_scales = directory.former_choices(place)
                source = Model(name or former_source, device)
                source.trunk.runnable_graph()  # A failed download must not cost the old index.
                directory.create(place, root, source, name or former_name, scales or former_scales)
            else:
                directory.adopt(place, root, listing, name, scales)
            built = cls(place, device)
            built.last_update = Updater(built._catalogue, built.model, root, listing).run(progress)
        built._state()
        return built

    def search(self, query: Query, k: int = 20, **steering: Unpack[Steering]) -> list[Hit]:
        """The k best hits, best first.

        A query is a path, bytes, an array, a PIL image, `Strokes` or an earlier hit; or a list of
        those, each perhaps wrapped in `Like` to weight it.
        """
        return self.search_batch([query], k, **steering)[0]

    def search_batch(
        self, queries: Sequence[Query], k: int = 20, **steering: Unpack[Steering]
    ) -> list[list[Hit]]:
        """The hits that `search` gives for each query, in less time."""
        if isinstance(queries, str | bytes | os.PathLike):
            raise SketchtexError("search_batch takes a list of queries; for one, call search.")
        options = SearchOptions(k, **steering)
        results: list[list[Hit]] = []
        while len(results) < len(queries):
            state = self._state()
            batch = queries[len(results) : len(results) + _QUERIES_AT_ONCE]
            found = state.searcher.search(batch, options, self._matching(state, options.path))
            ids = {hit.id for hits in found for hit in hits}
            with self._catalogue.reading():
                names, overtaken = (
                    self._catalogue.names(ids),
                    self._catalogue.version() != state.version,
                )
            if len(names) == len(ids):
                results += [self._named(hits, names, options.min_score) for hits in found]
            elif not overtaken:  # Otherwise an update has just removed a hit: search again.
                raise damaged(self.directory, "its codes and catalogue disagree")
        return results

    def _named(
        self, found: list[_core.Hit], names: dict[int, str], least: float | None
    ) -> list[Hit]:
        hits = [
            Hit(
                hit.id,
                self.folder / names[hit.id],
                min(max(hit.score, 0.0), 1.0),
                tuple(hit.cosines),
                tuple(hit.box),
                hit.alternative * 360 / ANGLES,
            )
            for hit in found
        ]
        return hits if least is None else [hit for hit in hits if hit.score >= least]

    def _matching(self, state: _State, pattern: str | None) -> list[int] | None:
        if pattern is None:
            return None
        if (ids := state.last_filter.get(pattern)) is None:
            with self._catalogue.reading():
                items = self._catalogue.items()
            own = Path(pattern.removeprefix(f"{self.folder}{os.sep}")).as_posix()
            inside = "" if own == "." else f"{own}/"
            names = {name for name in items if f"{name}/".startswith(inside)}
            ids = [items[name].id for name in names or fnmatch.filter(items, own)]
            if not ids:
                raise SketchtexError(
                    f"No indexed path matches '{pattern}'; give a subfolder of {self.folder}, or a "
                    "pattern such as '*wood*'."
                )
            state.last_filter.clear()
            state.last_filter[pattern] = ids
        return ids

    def _state(self) -> _State:
        with self._catalogue.reading():
            version = self._catalogue.version()
            if self._known_state is None or self._known_state.version != version:
                self.settings = self._catalogue.settings()
                records = self._catalogue.segments()
                self._known_state = _State(
                    version,
                    sum(record.live_items for record in records),
                    Searcher(self.model, self._store.gallery(records), self._id_of_content),
                )
            return self._known_state

    def _id_of_content(self, sha256: bytes) -> int | None:
        with self._catalogue.reading():
            return self._catalogue.id_of_content(sha256)

    @property
    def searcher(self) -> Searcher:
        """The present state's search, from vectors and codes."""
        return self._state().searcher

    def paths(self) -> dict[int, Path]:
        """Every indexed image, by id."""
        with self._catalogue.reading():
            return {item.id: self.folder / name for name, item in self._catalogue.items().items()}

    def __len__(self) -> int:
        return self._state().images

    def close(self) -> None:
        self._catalogue.close()
        self._known_state = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self.close()


def _model_name(model: Place | None) -> str | None:
    """A shipped model's name, or a folder's absolute path."""
    if model is None or (isinstance(model, str) and model in shipped_names()):
        return model
    return str(Path(model).resolve() if Path(model).exists() else model)
