"""What the catalogue remembers of a folder besides its images: subfolders, and skipped files."""

import os
from typing import NamedTuple

from sketchtex_rt.index.database import Database
from sketchtex_rt.index.folder import FolderStamp, Stamp


class Refusal(NamedTuple):
    reason: str
    stamp: Stamp | None = None  # given if the content is at fault, so that a retry is futile


def folders(catalogue: Database) -> dict[str, FolderStamp]:
    rows = catalogue.sql.execute("SELECT * FROM folders")
    return {os.fsdecode(name): FolderStamp(*stamp) for name, *stamp in rows}


def set_folders(catalogue: Database, stamps: dict[str, FolderStamp]) -> None:
    former = folders(catalogue)
    gone = [[os.fsencode(name)] for name in former.keys() - stamps]
    new = [(os.fsencode(name), *stamp) for name, stamp in stamps.items() - former.items()]
    catalogue.sql.executemany("DELETE FROM folders WHERE name = ?", gone)
    catalogue.sql.executemany("REPLACE INTO folders VALUES (?, ?, ?)", new)


def refusals(catalogue: Database) -> dict[str, Refusal]:
    return {
        os.fsdecode(name): Refusal(reason, None if None in stamp else Stamp(*stamp))
        for name, reason, *stamp in catalogue.sql.execute("SELECT * FROM skipped ORDER BY name")
    }


def set_refusals(catalogue: Database, refused: dict[str, Refusal]) -> None:
    if refused != refusals(catalogue):
        catalogue.sql.execute("DELETE FROM skipped")
        catalogue.sql.executemany(
            "INSERT INTO skipped VALUES (?, ?, ?, ?, ?)",
            [(os.fsencode(n), r.reason, *(r.stamp or [None] * 3)) for n, r in refused.items()],
        )
