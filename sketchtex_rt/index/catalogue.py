"""The catalogue: which images an index holds, and which segments count."""

import fnmatch
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sketchtex_rt.hits import Item
from sketchtex_rt.index.database import CATALOGUE, Database
from sketchtex_rt.index.errors import damaged
from sketchtex_rt.index.folder import Stamp
from sketchtex_rt.index.groups import regroup
from sketchtex_rt.index.materials import parse

AMONG = "IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class Settings:
    folder: str  # absolute; empty if the index has none
    folder_from_index: str  # for when both have moved together
    model: str  # a shipped model's name, or the folder that the copy came from
    model_fingerprint: str
    scales: int
    complete: bool = False  # the last update ran to its end
    model_folder: str = "model"  # the copy, within the index
    decoders: str = ""  # the versions that could not read the skipped files

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def encodes_like(self, other: "Settings") -> bool:
        return (self.model_folder, self.scales) == (other.model_folder, other.scales)


class Entry(NamedTuple):
    """What is known of an indexed file."""

    id: int
    stamp: Stamp
    sha256: bytes
    side: int  # the longer one, in pixels; 0 if format 1 stored the file


class SegmentRecord(NamedTuple):
    file: str
    items: int
    size: int
    modified_ns: int
    sha256: str
    dead_ids: Sequence[int] = ()

    @property
    def live_items(self) -> int:
        return self.items - len(self.dead_ids)


class Catalogue(Database):
    def __init__(self, index: Path) -> None:
        super().__init__(index)
        # Groups are worked out again around these contents and families.
        self._touched: set[tuple[bytes, int | None]] = set()

    def settings(self) -> Settings:
        try:
            return Settings(**json.loads(self.value("SELECT settings FROM state")))
        except (TypeError, ValueError) as error:
            raise damaged(self.index, "its settings cannot be read") from error

    def set_settings(self, settings: Settings) -> None:
        self.sql.execute(
            "UPDATE state SET settings = ?1 WHERE settings != ?1", [settings.to_json()]
        )

    def segments(self) -> list[SegmentRecord]:
        query = """
            SELECT *, (SELECT json_group_array(CAST(id AS INTEGER)) FROM dead WHERE segment = file)
            FROM segments ORDER BY rowid"""
        rows = self.sql.execute(query)
        return [SegmentRecord._make((*row, json.loads(dead))) for *row, dead in rows]

    def put_segment(self, record: SegmentRecord) -> None:
        query = """
            INSERT INTO segments VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (file) DO UPDATE SET modified_ns = excluded.modified_ns"""
        self.sql.execute(query, record[:5])

    def replace_segments(self, old: Sequence[str], new: SegmentRecord | None) -> None:
        """`new` holds the live items of all of `old`, if they have any."""
        files = json.dumps(list(old))
        if new:
            self.put_segment(new)
            query = f"UPDATE items SET segment = ? WHERE segment {AMONG}"
            self.sql.execute(query, [new.file, files])
        self.sql.execute(f"DELETE FROM dead WHERE segment {AMONG}", [files])
        self.sql.execute(f"DELETE FROM segments WHERE file {AMONG}", [files])

    def move_items(self, ids: Sequence[int], segment: str) -> None:
        query = f"UPDATE items SET segment = ? WHERE id {AMONG}"
        self.sql.execute(query, [segment, json.dumps(ids)])

    def faults(self) -> list[str]:
        """Reads every page, and checks each table against its indexes."""
        self.check_seal()
        found = [line for (line,) in self.sql.execute("PRAGMA main.integrity_check(5)")]
        return [f"{CATALOGUE}: {' '.join(line.split())}" for line in found if line != "ok"]

    def files(self) -> dict[str, Entry]:
        query = """
            SELECT name, id, size, modified_ns, changed_ns, sha256, side FROM items
            WHERE key IS NULL ORDER BY id"""
        return {
            os.fsdecode(name): Entry(item_id, Stamp(size, modified, changed), sha256, side)
            for name, item_id, size, modified, changed, sha256, side in self.sql.execute(query)
        }

    def items(self, ids: Iterable[int], folder: Path | None) -> dict[int, Item]:
        """Those that exist."""
        return {item_id: Item(**own) for item_id, own in self.fields(ids, folder).items()}

    def fields(self, ids: Iterable[int], folder: Path | None) -> dict[int, dict[str, Any]]:
        """What an Item or a Hit is made from."""
        query = f"""
            SELECT id, name, key, sha256, coalesce(group_id, id),
                CASE WHEN group_id IS NULL THEN 1 ELSE
                    (SELECT nullif(count(*), 1) FROM items WHERE group_id = own.group_id) END,
                CASE WHEN key IS NOT NULL THEN
                    (SELECT json_group_array(tag) FROM tags WHERE id = own.id) END,
                id IN (SELECT id FROM items WHERE name = own.name)
                    OR id IN (SELECT id FROM items WHERE key = own.key)
            FROM items AS own WHERE id {AMONG}"""
        rows = self.sql.execute(query, [json.dumps(list(ids))]).fetchall()
        # Names and groups are stored twice, in the table and in an index, which must agree.
        if not all(row[-1] and row[-3] and isinstance(row[3], bytes) for row in rows):
            raise damaged(self.index, "an item has been altered")
        return {
            item_id: {
                "id": item_id,
                "path": folder / os.fsdecode(name) if folder and key is None else None,
                "key": key,
                "tags": tuple(sorted(json.loads(tags))) if tags else (),
                "sha256": sha256.hex(),
                "group": group,
                "group_size": group_size,
                "index": self.absolute,
            }
            for item_id, name, key, sha256, group, group_size, tags, _ in rows
        }

    def groups(self, ids: Iterable[int]) -> dict[int, int]:
        """For those that are not alone."""
        query = f"SELECT id, group_id FROM items WHERE id {AMONG} AND +group_id IS NOT NULL"
        return dict(self.sql.execute(query, [json.dumps(list(ids))]))

    def ids(self, condition: str = "true", *parameters: object) -> list[int]:
        query = f"SELECT id FROM items WHERE {condition} ORDER BY id"
        return [item_id for (item_id,) in self.sql.execute(query, parameters)]

    def ids_under(self, name: str) -> list[int]:
        """The file of this name, or the files in this subfolder; with no name, every file."""
        own = os.fsencode(name)
        inside = "name = ? OR name > ? AND name < ?"  # "0" is the byte after "/".
        return self.ids(inside, own, own + b"/", own + b"0") if own else self.ids("key IS NULL")

    def ids_like(self, pattern: str) -> list[int]:
        # SQLite narrows them down quickly, but it reads brackets differently.
        start, bracket, _ = pattern.partition("[")
        query = "SELECT name, id FROM items WHERE CAST(name AS TEXT) GLOB CAST(? AS TEXT)"
        rows = self.sql.execute(query, [os.fsencode(start + "*" * len(bracket))])
        return [item_id for name, item_id in rows if fnmatch.fnmatch(os.fsdecode(name), pattern)]

    def ids_with_tags(self, tags: Sequence[str]) -> list[int]:
        """`tags` are distinct."""
        query = f"SELECT id FROM tags WHERE tag {AMONG} GROUP BY id HAVING count(*) = ?"
        return [item_id for (item_id,) in self.sql.execute(query, [json.dumps(tags), len(tags)])]

    def tags(self) -> dict[str, int]:
        return dict(self.sql.execute("SELECT tag, count(*) FROM tags GROUP BY tag"))

    def id_of_key(self, key: str) -> int | None:
        return self.value("SELECT id FROM items WHERE key = ?", key)

    def picture(self, item_id: int) -> bytes | None:
        return self.value("SELECT content FROM pictures WHERE id = ?", item_id)

    def put_file(self, name: str, stamp: Stamp, sha256: bytes, side: int, segment: str) -> int:
        family = parse(name, side).family
        return self._put("name", os.fsencode(name), stamp, sha256, side, family, segment)

    def put_added(
        self, key: str, tags: Sequence[str], sha256: bytes, picture: bytes, segment: str
    ) -> int:
        item_id = self._put("key", key, Stamp(0, 0, 0), sha256, 0, None, segment)
        self.sql.execute("REPLACE INTO pictures VALUES (?, ?)", [item_id, picture])
        self.sql.execute("DELETE FROM tags WHERE id = ?", [item_id])
        self.sql.executemany("INSERT INTO tags VALUES (?, ?)", [(tag, item_id) for tag in tags])
        return item_id

    def _put(
        self,
        column: str,
        label: bytes | str,
        stamp: Stamp,
        sha256: bytes,
        side: int,
        family: int | None,
        segment: str,
    ) -> int:
        """A name or key that is already there keeps its id, and its old rows die."""
        item_id = self.value(f"SELECT id FROM items WHERE {column} = ?", label)
        if item_id is not None:
            self._drop(item_id)
        self._touched.add((sha256, family))
        query = f"""
            INSERT INTO items (id, {column}, size, modified_ns, changed_ns, sha256, side, family,
                segment) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        row = [item_id, label, *stamp, sha256, side, family, segment]
        return self.sql.execute(query, row).lastrowid or 0

    def restamp_files(self, entries: dict[str, Entry]) -> None:
        """Gives items these names, which they may take from each other."""
        self.sql.executemany(
            "UPDATE items SET name = NULL WHERE id = ? AND name != ?",
            [(entry.id, os.fsencode(name)) for name, entry in entries.items()],
        )
        query = """
            UPDATE items SET name = ?, size = ?, modified_ns = ?, changed_ns = ?, side = ?,
                family = ? WHERE id = ?"""
        for name, (item_id, stamp, sha256, side) in entries.items():
            self._touch(item_id)
            self._touched.add((sha256, family := parse(name, side).family))
            self.sql.execute(query, [os.fsencode(name), *stamp, side, family, item_id])

    def remove_item(self, item_id: int) -> None:
        self._drop(item_id)
        self.sql.execute("DELETE FROM pictures WHERE id = ?", [item_id])
        self.sql.execute("DELETE FROM tags WHERE id = ?", [item_id])

    def _drop(self, item_id: int) -> None:
        self._touch(item_id)
        self.sql.execute("INSERT INTO dead SELECT segment, id FROM items WHERE id = ?", [item_id])
        self.sql.execute("DELETE FROM items WHERE id = ?", [item_id])

    def _touch(self, item_id: int) -> None:
        self._touched.update(
            self.sql.execute("SELECT sha256, family FROM items WHERE id = ?", [item_id])
        )

    def before_commit(self) -> None:
        touched, self._touched = self._touched, set()
        regroup(self.sql, touched)

    def after_migration(self) -> None:
        self.restamp_files(self.files())
