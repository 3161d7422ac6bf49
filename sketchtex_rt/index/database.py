"""One connection to the catalogue's SQLite file: opening, transactions and errors.

It keeps the default rollback journal, since WAL does not work on network drives.
"""

import hashlib
import os
import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.index import schema
from sketchtex_rt.index.errors import StorageError, damaged, replaced, unwritable

CATALOGUE = "catalogue.sqlite"
_PATIENCE_SECONDS = 60
_UNWRITABLE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_READONLY)


class NewerIndexError(StorageError):
    pass


@contextmanager
def _clear_errors(index: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.ProgrammingError as error:
        raise SketchtexError(f"The index in {index} has been closed.") from error
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        if code in _UNWRITABLE:
            raise unwritable(index, error) from error
        # Our own statements are sound, so a general error means that the tables are not.
        if isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR:
            raise StorageError(f"Cannot use the index in {index}: {error}.") from error
        raise damaged(index, error) from error


def make_database(index: Path, settings: str) -> None:
    """It appears whole or not at all."""
    draft = (index / CATALOGUE).with_suffix(".new")
    for leftover in index.glob(f"{draft.name}*"):
        leftover.unlink()
    with _clear_errors(index), closing(sqlite3.connect(draft)) as new:
        new.executescript(schema.NEW)
        new.execute("INSERT INTO state VALUES (?, '')", [settings])
        new.commit()
    draft.replace(index / CATALOGUE)


class Database:
    """Threads may share it. Statements run within `reading` or `writing`."""

    def __init__(self, index: Path) -> None:
        self.index = index
        self._lock = threading.RLock()
        self.absolute = index.resolve()
        self._path = self.absolute / CATALOGUE
        with _clear_errors(index):
            self.sql = sqlite3.connect(
                f"{self._path.as_uri()}?mode=rw",
                _PATIENCE_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
            try:
                self._opened = self._path.stat()
                if self.value("PRAGMA application_id") != schema.APPLICATION_ID:
                    raise damaged(index, f"{CATALOGUE} is not a catalogue")
                # Also syncs the journal's deletion, without which a power cut undoes a commit.
                self.sql.execute("PRAGMA synchronous = EXTRA")
                self.format = self._stored_format()
                if self.format == 1:
                    self.sql.executescript(schema.VIEW_OF_FORMAT_1)
            except BaseException:
                self.sql.close()
                raise

    def close(self) -> None:
        with self._lock:
            self.sql.close()

    def value(self, query: str, *parameters: object) -> Any:
        row = self.sql.execute(query, parameters).fetchone()
        return row[0] if row else None

    def _stored_format(self) -> int:
        stored = self.value("PRAGMA user_version")
        if not 1 <= stored <= schema.FORMAT_VERSION:
            raise NewerIndexError(
                f"The index in {self.index} has format {stored}, and this release reads 1 to "
                f"{schema.FORMAT_VERSION}; upgrade sketchtex."
            )
        return stored

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock, _clear_errors(self.index):
            # Checked first: SQLite would take the journal of a new file for that of this one.
            try:
                if not os.path.samestat(self._opened, self._path.stat()):
                    raise replaced(self.index)
            except OSError as error:
                raise replaced(self.index) from error
            with self.sql:
                self.sql.execute(begin)
                if self.format == 1 and self._stored_format() > 1:
                    self._end_view()
                    self.sql.execute(begin)
                yield

    def _is_open(self) -> bool:
        with _clear_errors(self.index):
            return self.sql.in_transaction

    def _end_view(self) -> None:
        self.sql.commit()
        self.sql.execute(schema.END_OF_VIEW)
        self.format = schema.FORMAT_VERSION

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Holds one state still: no writer can commit, so no segment can be deleted."""
        with self._lock, nullcontext() if self._is_open() else self._transaction("BEGIN"):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One writer at a time, among all processes. Readers go on until it commits."""
        if self.format == 1:
            self._migrate()
        with self._transaction("BEGIN IMMEDIATE"):
            before = self.sql.total_changes
            self.check_seal()
            yield
            if self.sql.total_changes != before:
                self.before_commit()
                version = f"{uuid.uuid4().hex}:{self._seal()}"
                self.sql.execute("UPDATE state SET version = ?", [version])

    def _migrate(self) -> None:
        with self._lock, _clear_errors(self.index):
            self._end_view()
            try:
                with self.writing():
                    if self._stored_format() == 1:
                        # One by one, since executescript would end the transaction.
                        for statement in schema.FROM_FORMAT_1.split(";"):
                            self.sql.execute(statement)
                        self.after_migration()
            except BaseException:
                self.sql.executescript(schema.VIEW_OF_FORMAT_1)
                self.format = 1
                raise

    def before_commit(self) -> None:
        """For columns that are worked out from others."""

    def after_migration(self) -> None:
        """Likewise, for every row."""

    def version(self) -> str:
        """Changes with every commit."""
        return str(self.value("SELECT version FROM state"))

    def _seal(self) -> str:
        """SQLite has no checksums, so the version ends in one of what every search rests on."""
        return hashlib.sha256(str(self.value(schema.SEALED)).encode()).hexdigest()[:16]

    def check_seal(self) -> None:
        _, sealed, seal = self.version().partition(":")  # Format 1 has none.
        if sealed and seal != self._seal():
            raise damaged(self.index, f"{CATALOGUE} has been altered")
