"""Faults of an index or its disk, as against mistakes in a request."""

import shlex
from pathlib import Path

from sketchtex_rt._core import SketchtexError


class StorageError(SketchtexError):
    """The index cannot be read or written: its disk is full, say."""


class DamagedIndexError(StorageError):
    """Only a rebuild can mend it."""


class ShardError(StorageError):
    """Part of the index is on another machine, which gave no hits."""


def damaged(index: Path, reason: object) -> DamagedIndexError:
    return DamagedIndexError(
        f"The index in {index} is damaged ({reason}); build it again with: "
        f"sketchtex index FOLDER --index {shlex.quote(str(index))} --rebuild"
    )


def unwritable(index: Path, reason: object) -> StorageError:
    return StorageError(
        f"Cannot write the index in {index}: {reason}; put it elsewhere with --index."
    )


def replaced(index: Path) -> StorageError:
    return StorageError(f"The index in {index} was rebuilt or moved; open it again.")
