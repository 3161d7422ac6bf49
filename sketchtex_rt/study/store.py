"""A study's folder: its design, and a record for each observer."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.image.decode import decode
from sketchtex_rt.study.json_files import Stored, files_in, person_file, person_name
from sketchtex_rt.study.names import folded, image_names
from sketchtex_rt.study.record import Record
from sketchtex_rt.study.similarity import MAX_ITEMS
from sketchtex_rt.study.sorts import MAX_OBSERVERS, MAX_PLACINGS, Sorts, check_size
from sketchtex_rt.threads import stream_map

RECORDS = "sketchtex-study"
FEWEST_ITEMS = 4
SET_SIZE = 47  # the paper's
_DESIGN, _OBSERVERS = "study.json", "observers"
_log = logging.getLogger("sketchtex")


class StaleError(SketchtexError):
    """The record has changed since the caller read it."""


class Design(Stored):
    items: list[str]
    seed: int
    set_size: int

    def sets(self, observer: str) -> list[list[str]]:
        """Shuffled for this observer, and as even in size as can be."""
        key = f"{self.seed}\n{folded(observer)}\n"
        order = sorted(self.items, key=lambda item: hashlib.sha256((key + item).encode()).digest())
        count = -(-len(order) // self.set_size)
        return [order[first::count] for first in range(count)]


def _readable(images: Path, names: list[str]) -> list[str]:
    def opens(name: str) -> bool:
        try:
            decode(images / name, 32)
        except SketchtexError as error:
            _log.warning("Left out of the study. %s", error)
            return False
        return True

    return [name for name, good in zip(names, stream_map(opens, names), strict=True) if good]


class Study:
    def __init__(
        self,
        images: Path,
        records: Path | None = None,
        seed: int | None = None,
        set_size: int | None = None,
    ) -> None:
        """Starts a study, or resumes one. Its images and settings are fixed by the first record."""
        self.images, self.folder = images, records or images / RECORDS
        names = image_names(images)
        if files_in(self.folder / _OBSERVERS):
            self.design = Design.read(self.folder / _DESIGN)
            self._check_resumed(names, seed, set_size)
        else:
            names = _readable(images, names) if len(names) <= MAX_ITEMS else names
            if not FEWEST_ITEMS <= len(names) <= MAX_ITEMS:
                raise SketchtexError(
                    f"A study takes {FEWEST_ITEMS} to {MAX_ITEMS:,} images, not {len(names):,}."
                )
            self.design = Design(items=names, seed=seed or 0, set_size=set_size or SET_SIZE)
            try:
                self.design.write(self.folder / _DESIGN)
            except OSError as error:
                raise SketchtexError(
                    f"Cannot write to {self.folder}: {error.strerror}; give --records a folder."
                ) from error
        self._lock = FileLock(self.folder / ".lock")

    def _check_resumed(self, names: list[str], seed: int | None, set_size: int | None) -> None:
        design = self.design
        if seed not in (None, design.seed) or set_size not in (None, design.set_size):
            raise SketchtexError(
                f"The study in {self.folder} began with seed {design.seed} and sets of "
                f"{design.set_size}; keep those, or give --records a new folder."
            )
        if lost := sorted(set(design.items) - set(names)):
            raise SketchtexError(
                f"{self.images} lacks {len(lost):,} of the study's images, such as {lost[0]}; put "
                "them back, or give --records a new folder."
            )
        if added := len(names) - len(design.items):
            _log.info("%d of the images were not part of this study at its start.", added)

    def open(self, observer: str) -> Record:
        """Their work so far. Nothing is stored before their first step."""
        path = person_file(self.folder / _OBSERVERS, observer)
        if path.exists():
            return Record.read(path)
        most = min(MAX_OBSERVERS, MAX_PLACINGS // len(self.design.items))
        if len(files_in(path.parent)) >= most:
            raise SketchtexError(f"The study is full, with {most:,} observers.")
        name = person_name(observer)
        return Record(observer=name, sets=self.design.sets(name))

    def step(self, observer: str, revision: int, change: Callable[[Record], Record]) -> Record:
        """Returns once the step is on disk."""
        with self._lock:
            record = self.open(observer)
            if record.revision != revision:
                raise StaleError("Your work has changed in another window; this is the latest.")
            record = change(record)
            record.write(person_file(self.folder / _OBSERVERS, observer))
            return record


def read_records(source: Path) -> Sorts:
    """From one record, a folder of them, a study's folder, or that of its images."""
    places = (source / RECORDS / _OBSERVERS, source / _OBSERVERS, source)
    paths = files_in(next(filter(Path.is_dir, places))) if source.is_dir() else [source]
    sorts = []
    for record in (Record.read(path) for path in paths if path.name != _DESIGN):
        # Before the end, two groups that are apart may only not have been merged yet.
        if record.stage == "finished":
            sorts.append(record.sort())
        else:
            _log.warning("Left out %s, who is still %s.", record.observer, record.stage)
    if not sorts:
        raise SketchtexError(f"{source} holds no finished record of an observer.")
    for name, count in Counter(folded(sort.observer) for sort in sorts).most_common(1):
        if count > 1:
            raise SketchtexError(f"{source} holds {count} records of {name}; keep one.")
    found = Sorts(sorts)
    check_size(source, len(sorts), len(found.items()))
    return found
