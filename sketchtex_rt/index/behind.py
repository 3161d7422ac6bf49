"""A quick look at whether a folder has changed since its index was updated."""

import os
import time
from contextlib import closing, suppress
from pathlib import Path

from sketchtex_rt.image.formats import SUFFIXES
from sketchtex_rt.index import survey
from sketchtex_rt.index.catalogue import Catalogue
from sketchtex_rt.index.folder import Stamp, is_clutter, suffix_of

_SECONDS = 0.02
# An edit in place leaves its folder's date alone. Up to this many files, each one is looked at.
_FEW_FILES = 500


class _OutOfTimeError(Exception):
    pass


class _Look:
    def __init__(self, catalogue: Catalogue, root: Path) -> None:
        self._catalogue, self._root = catalogue, root
        self._deadline = time.monotonic() + _SECONDS
        with catalogue.reading():
            self._folders, self._skipped = survey.folders(catalogue), survey.refusals(catalogue)
            query = "SELECT 1 FROM items WHERE name > x'' LIMIT 1 OFFSET ?"
            self._few = not catalogue.value(query, _FEW_FILES)

    def _hurry(self) -> None:
        if time.monotonic() > self._deadline:
            raise _OutOfTimeError

    def finds_change(self) -> bool:
        for name, stamp in self._folders.items():
            self._hurry()
            if name in self._skipped:
                continue
            try:
                touched = Stamp.of((self._root / name).stat()).modified_ns != stamp.modified_ns
                if (touched or self._few) and self._differs(name):
                    return True
            except FileNotFoundError:
                if self._indexed_in(name):
                    return True
            except OSError:
                continue
        return False

    def _differs(self, folder: str) -> bool:
        """Names first, since each file's size and date cost a call to the system."""
        known, present = self._indexed_in(folder), []
        prefix = f"{folder}/" if folder else ""
        with os.scandir(self._root / folder) as entries:
            for entry in entries:
                self._hurry()
                name = prefix + entry.name
                if stamp := known.pop(name, None):
                    present.append((name, entry, stamp))
                elif self._is_new(name, entry):
                    return True
        if known.keys() - self._skipped:
            return True
        for name, entry, stamp in present:
            self._hurry()
            if name not in self._skipped and Stamp.of(entry.stat())[:2] != stamp:
                return True
        return False

    def _is_new(self, name: str, entry: os.DirEntry[str]) -> bool:
        if is_clutter(entry.name) or entry.is_symlink() or name in self._folders:
            return False
        if refusal := self._skipped.get(name):
            return refusal.stamp is not None and refusal.stamp[:2] != Stamp.of(entry.stat())[:2]
        return self._differs(name) if entry.is_dir() else suffix_of(entry.name) in SUFFIXES

    def _indexed_in(self, folder: str) -> dict[str, tuple[int, int]]:
        """The size and date of each file directly in it."""
        prefix = os.fsencode(f"{folder}/" if folder else "")
        query = "SELECT name, size, modified_ns FROM items WHERE name >= ? ORDER BY name"
        found = {}
        with self._catalogue.reading(), closing(self._catalogue.sql.cursor()) as rows:
            rows.execute(query, [prefix])
            while (row := rows.fetchone()) and row[0].startswith(prefix):
                self._hurry()
                if (slash := row[0].find(b"/", len(prefix))) < 0:
                    found[os.fsdecode(row[0])] = row[1:]
                else:  # Jumps over a subfolder: "0" is the character after the slash.
                    rows.execute(query, [row[0][:slash] + b"0"])
        return found


def is_behind(catalogue: Catalogue, root: Path) -> bool:
    """Lists only the folders whose date has changed, and gives up when its time has run out."""
    with suppress(_OutOfTimeError):
        return _Look(catalogue, root).finds_change()
    return False
