"""The knowledge base's file: its tables, its version, and transactions on it."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from atlaslab import progress
from atlaslab.errors import AtlasError

VERSION = 1
APPLICATION_ID = int.from_bytes(b"AtKB")
WAIT_SECONDS = 120.0

# Columns that hold JSON: description, recipe, flags, sizes, provenance, features and parameters.
TABLES = (
    "machines (id INTEGER PRIMARY KEY, key TEXT UNIQUE, name TEXT, description TEXT)",
    """hardware (id INTEGER PRIMARY KEY, machine INTEGER REFERENCES machines, device TEXT,
        name TEXT, reconfiguration_seconds REAL DEFAULT 0, UNIQUE (machine, device, name))""",
    "kernels (id INTEGER PRIMARY KEY, key TEXT UNIQUE, name TEXT, source TEXT)",
    """variants (id INTEGER PRIMARY KEY, kernel INTEGER REFERENCES kernels, name TEXT,
        recipe TEXT, flags TEXT, compiler TEXT, UNIQUE (kernel, name, recipe, flags, compiler))""",
    "batches (id INTEGER PRIMARY KEY, time TEXT, atlaslab TEXT, provenance TEXT)",
    """measurements (id INTEGER PRIMARY KEY, batch INTEGER REFERENCES batches,
        variant INTEGER REFERENCES variants, hardware INTEGER REFERENCES hardware, sizes TEXT,
        status TEXT, seconds REAL, transfer_seconds REAL, spread REAL, samples INTEGER,
        operations REAL)""",
    """steps (id INTEGER PRIMARY KEY, pipeline TEXT, position INTEGER, name TEXT, features TEXT,
        UNIQUE (pipeline, position))""",
    """flows (producer INTEGER REFERENCES steps ON DELETE CASCADE,
        consumer INTEGER REFERENCES steps ON DELETE CASCADE, bytes INTEGER)""",
    """options (step INTEGER REFERENCES steps ON DELETE CASCADE, kernel INTEGER REFERENCES kernels,
        hardware INTEGER REFERENCES hardware, variant TEXT, seconds REAL, basis TEXT)""",
    """calibrations (id INTEGER PRIMARY KEY, batch INTEGER REFERENCES batches,
        machine INTEGER REFERENCES machines, method TEXT, parameters TEXT)""",
)


@contextlib.contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """All of its statements take effect, or none. Reading neither makes nor changes the file.

    The journal is SQLite's plain one, since a write-ahead log fails on a networked home folder.
    """
    with _explained(path):
        if write:
            path.parent.mkdir(parents=True, exist_ok=True)
        with _connected(path if write or path.exists() else ":memory:") as db:
            is_empty = _begin(db, path, write)
            if is_empty and not write:
                with _connected(":memory:") as nothing:
                    _create(nothing)
                    yield nothing
                return
            if is_empty:
                _create(db)
            try:
                yield db
            except (ValueError, TypeError, AttributeError, ArithmeticError) as error:
                if write:
                    raise
                # SQLite lets any cell hold anything, so a damaged one shows only when it is used.
                raise sqlite3.DatabaseError(f"a cell is not what it should be: {error}") from error
            db.execute("COMMIT")


def row_id(db: sqlite3.Connection, table: str, key: Mapping[str, object], **rest: object) -> int:
    """The id of the row with these values in its unique columns, added if it is new."""
    where = " AND ".join(f"{column} = ?" for column in key)
    found = db.execute(f"SELECT id FROM {table} WHERE {where}", _storable(key)).fetchone()
    return found[0] if found else insert(db, table, **key, **rest)


def insert(db: sqlite3.Connection, table: str, **values: object) -> int:
    columns, marks = ", ".join(values), ", ".join("?" * len(values))
    statement = f"INSERT INTO {table} ({columns}) VALUES ({marks})"
    return db.execute(statement, _storable(values)).lastrowid or 0


def _storable(row: Mapping[str, object]) -> list[object]:
    """Text that is not UTF-8 reaches Python with surrogates, which SQLite refuses."""
    return [v.encode(errors="replace").decode() if isinstance(v, str) else v for v in row.values()]


def _connected(path: Path | str) -> contextlib.closing[sqlite3.Connection]:
    db = sqlite3.connect(path, timeout=0.2, isolation_level=None)
    db.row_factory = sqlite3.Row
    return contextlib.closing(db)


def _begin(db: sqlite3.Connection, path: Path, write: bool) -> bool:
    """Take the lock, in waits short enough to cancel. True if the file has no tables yet."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("BEGIN EXCLUSIVE" if write else "BEGIN")
            tables = db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            db.rollback()
            progress.check()
    owner, version = (
        db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
    )
    if tables and owner != APPLICATION_ID:
        raise AtlasError(f"{path} is another program's database. {_ELSEWHERE}")
    if tables and version > VERSION:
        raise AtlasError(
            f"The knowledge base {path} has format {version}, and this AtlasLab reads up to "
            f"{VERSION}. It is untouched. Upgrade AtlasLab, or set ATLASLAB_KNOWLEDGE to another "
            "file."
        )
    return not tables


def _create(db: sqlite3.Connection) -> None:
    for table in TABLES:
        db.execute(f"CREATE TABLE {table}")
    db.execute("CREATE INDEX measurements_by_variant ON measurements (variant)")
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {VERSION}")


_ELSEWHERE = "Name another file, or set ATLASLAB_KNOWLEDGE to one."


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"Cannot use the knowledge base {path}: {error.strerror}. {_ELSEWHERE}"
        raise AtlasError(message) from error
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            message = (
                f"The knowledge base {path} has been locked for {WAIT_SECONDS:.0f} s. "
                "Close the program that holds it, and try again."
            )
        elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            message = (
                f"{path} is damaged, or is no knowledge base ({error}). It is untouched. Move it "
                "aside to start afresh; sqlite3's .recover command can save what is left in it."
            )
        else:
            message = f"Cannot use the knowledge base {path}: {error}. {_ELSEWHERE}"
        raise AtlasError(message) from error
