"""A quick look at whether a folder has changed since its index was updated."""

import os
import time
from pathlib import Path

from sketchtex_rt.image.formats import SUFFIXES
from sketchtex_rt.index import survey
from sketchtex_rt.index.catalogue import Catalogue
from sketchtex_rt.index.folder import Stamp, is_clutter, suffix_of

_SECONDS = 0.02
# An edit in place leaves its folder's date alone. Up to this many files, each one is looked at.
_FEW_FILES = 500


def is_behind(catalogue: Catalogue, root: Path) -> bool:
    """Lists only the folders whose date has changed, and gives up when its time has run out."""
    deadline = time.monotonic() + _SECONDS
    with catalogue.reading():
        folders = survey.folders(catalogue)
        skipped = survey.refusals(catalogue)
        few = not catalogue.value(
            "SELECT 1 FROM items WHERE name > x'' LIMIT 1 OFFSET ?", _FEW_FILES
        )

    def differs(name: str) -> bool:
        prefix = f"{name}/" if name else ""
        known = _files_in(catalogue, prefix)
        with os.scandir(root / name) as entries:
            for entry in entries:
                child, stamp = prefix + entry.name, known.pop(entry.name, None)
                if time.monotonic() > deadline:
                    return False
                if stamp:
                    if child not in skipped and Stamp.of(entry.stat())[:2] != stamp:
                        return True
                elif is_clutter(entry.name) or entry.is_symlink() or child in folders:
                    continue
                elif entry.is_dir():
                    if child not in skipped and differs(child):
                        return True
                elif suffix_of(entry.name) in SUFFIXES:
                    refused = skipped[child].stamp if child in skipped else ()
                    if refused is not None and refused[:2] != Stamp.of(entry.stat())[:2]:
                        return True
        return any(prefix + missing not in skipped for missing in known)

    for name, stamp in folders.items():
        if time.monotonic() > deadline:
            break
        try:
            touched = few or Stamp.of((root / name).stat()).modified_ns != stamp.modified_ns
            if touched and name not in skipped and differs(name):
                return True
        except FileNotFoundError:
            if name not in skipped and _files_in(catalogue, f"{name}/" if name else ""):
                return True
        except OSError:
            continue
    return False


def _files_in(catalogue: Catalogue, prefix: str) -> dict[str, tuple[int, int]]:
    """The size and date of the files directly in one folder."""
    start = os.fsencode(prefix)
    query = """
        SELECT substr(name, ?1), size, modified_ns FROM items
        WHERE name > ?2 AND name < ?3 AND NOT instr(substr(name, ?1), x'2f')"""
    with catalogue.reading():
        rows = catalogue.sql.execute(query, [len(start) + 1, start, start + b"\xff\xff"])
        return {os.fsdecode(name): (size, modified) for name, size, modified in rows}
