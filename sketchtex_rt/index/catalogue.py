"""The SQLite catalogue: which images an index holds, and which segments count."""

import json
import os
import sqlite3
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.index.folder import Stamp

FORMAT_VERSION = 1
CATALOGUE = "catalogue.sqlite"
_APPLICATION_ID = int.from_bytes(b"SKTX")
# The default rollback journal, since WAL does not work on network drives.
_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE state (settings TEXT NOT NULL, version TEXT NOT NULL);
CREATE TABLE segments (
    file TEXT PRIMARY KEY, items INTEGER NOT NULL,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, sha256 TEXT NOT NULL);
CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB NOT NULL UNIQUE,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, sha256 BLOB NOT NULL,
    segment TEXT NOT NULL);
CREATE INDEX items_by_content ON items (sha256);
CREATE TABLE dead (segment TEXT NOT NULL, id INTEGER NOT NULL, PRIMARY KEY (segment, id));
"""


@dataclass(frozen=True)
class Settings:
    folder: str  # absolute
    folder_from_index: str  # for when both have moved together
    model: str  # a shipped model's name, or the folder that the copy came from
    model_fingerprint: str
    scales: int
    complete: bool = False  # the last update ran to its end


class Item(NamedTuple):
    id: int
    stamp: Stamp
    sha256: bytes


class SegmentRecord(NamedTuple):
    file: str
    items: int
    stamp: Stamp
    sha256: str
    dead_ids: Sequence[int] = ()

    @property
    def live_items(self) -> int:
        return self.items - len(self.dead_ids)


def damaged(index: Path, reason: object) -> SketchtexError:
    return SketchtexError(
        f"The index in {index} is damaged ({reason}); build it again with: "
        f"sketchtex index FOLDER --index {index} --rebuild"
    )


class Catalogue:
    """All other methods must be called within `reading` or `writing`."""

    def __init__(self, index: Path, settings: Settings | None = None) -> None:
        """Given `settings`, it makes a new catalogue, which appears whole or not at all."""
        self.index = index
        self._lock = threading.RLock()
        self._path = path = index.resolve() / CATALOGUE
        with self._clear_errors():
            if settings:
                draft = path.with_suffix(".new")
                for leftover in index.glob(f"{draft.name}*"):
                    leftover.unlink()
                new = sqlite3.connect(draft)
                new.executescript(_SCHEMA)
                new.execute("INSERT INTO state VALUES (?, '')", [json.dumps(asdict(settings))])
                new.commit()
                new.close()
                draft.replace(path)
            self._sql = sqlite3.connect(
                f"{path.as_uri()}?mode=rw",
                60,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
            self._opened = path.stat()
            if self._value("PRAGMA application_id") != _APPLICATION_ID:
                raise damaged(index, f"{CATALOGUE} is not a catalogue")
            if (version := self._value("PRAGMA user_version")) != FORMAT_VERSION:
                raise SketchtexError(
                    f"The index in {index} has format {version}, and this release reads "
                    f"{FORMAT_VERSION}; upgrade sketchtex."
                )

    def close(self) -> None:
        with self._lock:
            self._sql.close()

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise SketchtexError(f"The index in {self.index} has been closed.") from error
        except sqlite3.OperationalError as error:
            raise SketchtexError(f"Cannot use the index in {self.index}: {error}.") from error
        except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
            raise damaged(self.index, error) from error

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Holds one state still: no writer can commit, so no segment can be deleted."""
        with self._lock, self._clear_errors(), self._sql:
            self._sql.execute("BEGIN")
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._lock, self._clear_errors(), self._sql:
            self._sql.execute("BEGIN IMMEDIATE")
            yield
            self._sql.execute("UPDATE state SET version = ?", [uuid.uuid4().hex])

    def _value(self, query: str, *parameters: object) -> int | str | None:
        row = self._sql.execute(query, parameters).fetchone()
        return row[0] if row else None

    def version(self) -> str:
        """Changes with every commit."""
        if not self._path.exists() or not os.path.samestat(self._opened, self._path.stat()):
            raise SketchtexError(f"The index in {self.index} was rebuilt or moved; open it again.")
        return str(self._value("SELECT version FROM state"))

    def settings(self) -> Settings:
        return Settings(**json.loads(str(self._value("SELECT settings FROM state"))))

    def set_settings(self, settings: Settings) -> None:
        self._sql.execute("UPDATE state SET settings = ?", [json.dumps(asdict(settings))])

    def segments(self) -> list[SegmentRecord]:
        dead: dict[str, list[int]] = {}
        for segment, item_id in self._sql.execute("SELECT segment, id FROM dead"):
            dead.setdefault(segment, []).append(item_id)
        rows = self._sql.execute("SELECT * FROM segments ORDER BY rowid")
        return [
            SegmentRecord(file, items, Stamp(size, modified), sha256, dead.get(file, ()))
            for file, items, size, modified, sha256 in rows
        ]

    def items(self) -> dict[str, Item]:
        rows = self._sql.execute("SELECT name, id, size, modified_ns, sha256 FROM items")
        return {
            os.fsdecode(name): Item(item_id, Stamp(size, modified), sha256)
            for name, item_id, size, modified, sha256 in rows
        }

    def names(self, ids: Iterable[int]) -> dict[int, str]:
        query = "SELECT id, name FROM items WHERE id IN (SELECT value FROM json_each(?))"
        rows = self._sql.execute(query, [json.dumps(list(ids))])
        return {item_id: os.fsdecode(name) for item_id, name in rows}

    def id_of_content(self, sha256: bytes) -> int | None:
        found = self._value("SELECT min(id) FROM items WHERE sha256 = ?", sha256)
        return None if found is None else int(found)

    def put_item(self, name: str, stamp: Stamp, sha256: bytes, segment: str) -> int:
        """A name that is already there keeps its id, and its old rows die."""
        key = os.fsencode(name)
        self._sql.execute("INSERT INTO dead SELECT segment, id FROM items WHERE name = ?", [key])
        query = """
            INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET
                size = excluded.size, modified_ns = excluded.modified_ns,
                sha256 = excluded.sha256, segment = excluded.segment"""
        self._sql.execute(query, [key, *stamp, sha256, segment])
        return int(self._value("SELECT id FROM items WHERE name = ?", key) or 0)

    def restamp_item(self, item_id: int, name: str, stamp: Stamp) -> None:
        query = "UPDATE items SET name = ?, size = ?, modified_ns = ? WHERE id = ?"
        self._sql.execute(query, [os.fsencode(name), *stamp, item_id])

    def remove_item(self, item_id: int) -> None:
        self._sql.execute("INSERT INTO dead SELECT segment, id FROM items WHERE id = ?", [item_id])
        self._sql.execute("DELETE FROM items WHERE id = ?", [item_id])

    def put_segment(self, record: SegmentRecord) -> None:
        query = """
            INSERT INTO segments VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (file) DO UPDATE SET modified_ns = excluded.modified_ns"""
        self._sql.execute(query, [record.file, record.items, *record.stamp, record.sha256])

    def replace_segments(self, old: Sequence[str], new: SegmentRecord | None) -> None:
        """`new` holds the live items of all of `old`, if they have any."""
        among = "IN (SELECT value FROM json_each(?))"
        files = json.dumps(list(old))
        if new:
            self.put_segment(new)
            self._sql.execute(
                f"UPDATE items SET segment = ? WHERE segment {among}", [new.file, files]
            )
        self._sql.execute(f"DELETE FROM dead WHERE segment {among}", [files])
        self._sql.execute(f"DELETE FROM segments WHERE file {among}", [files])
