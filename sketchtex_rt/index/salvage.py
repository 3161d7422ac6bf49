"""A catalogue too damaged to use may still hold the only copy of the added items."""

import json
import logging
import sqlite3
import uuid
from contextlib import closing, suppress
from pathlib import Path

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.image.regions import MAX_SCALES
from sketchtex_rt.index.adding import add
from sketchtex_rt.index.database import CATALOGUE
from sketchtex_rt.index.errors import StorageError
from sketchtex_rt.index.writer import Writer

_ADDED = """
    SELECT key, content, (SELECT json_group_array(tag) FROM tags WHERE id = items.id)
    FROM items JOIN pictures USING (id) ORDER BY id"""

_log = logging.getLogger("sketchtex")


def scales(index: Path) -> int:
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(index / CATALOGUE)) as old:
        stated = old.execute("SELECT json_extract(settings, '$.scales') FROM state").fetchone()
        if stated and stated[0] in range(1, MAX_SCALES + 1):
            return int(stated[0])
    _log.warning("The old catalogue's --scales cannot be read, so it is taken to be 1.")
    return 1


def set_aside(index: Path) -> Path | None:
    """Moves the catalogue, if there is one, and its journal."""
    kept = index / f"unreadable-{uuid.uuid4().hex[:8]}.sqlite"
    for path in sorted(index.glob(f"{CATALOGUE}*")):
        path.rename(f"{kept}{path.name.removeprefix(CATALOGUE)}")
    return kept if kept.exists() else None


def recover(kept: Path, writer: Writer) -> None:
    recovered = 0
    try:
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(kept)) as old:
            for key, picture, tags in old.execute(_ADDED):
                try:
                    recovered += len(add(writer, [(key, picture, json.loads(tags))]))
                except StorageError:
                    raise
                except SketchtexError:
                    continue  # The damage lies in this one.
    finally:
        _log.warning(
            "The old catalogue could not be used, and is kept as %s. Of any items that were added "
            "by key, %s were recovered; add any others again.",
            kept,
            f"{recovered:,}",
        )
