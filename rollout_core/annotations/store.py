"""The SQLite file in the data folder. Any number of threads and processes may use it at once.

Each use opens a connection of its own. The journal is SQLite's default one: write-ahead logging does not
work on network file systems, where the home folders of many clusters lie.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rollout_core.errors import LensError
from rollout_core.paths import data_folder

STORE_VERSION = 1
_PATIENCE = 60  # seconds to wait for another writer


class AnnotationStoreError(LensError):
    """The store cannot be read or written. It is left as it is."""


def store_path() -> Path:
    return data_folder() / "annotations.sqlite"


def rows(query: str, parameters: Sequence[Any] = ()) -> list[Any]:
    """The result of a query. A store that does not exist yet has no rows, and is not made."""
    with _explained("read"):
        if not store_path().exists():
            return []
        with closing(_connect()) as connection:
            return connection.execute(query, parameters).fetchall() if _version(connection) else []


@contextmanager
def writing() -> Iterator[sqlite3.Connection]:
    """One transaction, which is on the disk when the block ends."""
    with _explained("written"):
        store_path().parent.mkdir(parents=True, exist_ok=True)
        with closing(_connect()) as connection:
            connection.execute("BEGIN IMMEDIATE")
            if not _version(connection):
                _create(connection)
            yield connection
            connection.execute("UPDATE revision SET number = number + 1")
            connection.execute("COMMIT")


def revision() -> tuple[str, int]:
    """Changes whenever the store does."""
    found = rows("SELECT number FROM revision")
    return str(store_path()), found[0][0] if found else 0


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _connect() -> sqlite3.Connection:
    return sqlite3.connect(store_path(), timeout=_PATIENCE, isolation_level=None)


def _version(connection: sqlite3.Connection) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > STORE_VERSION:
        raise AnnotationStoreError(
            f"{store_path()}: the labels and scans were stored by a later release "
            f"(version {version} of the store); upgrade Rollout Lens"
        )
    return version


def _create(connection: sqlite3.Connection) -> None:
    """Statement by statement, since `executescript` would end the transaction."""
    statement = ""
    for line in Path(__file__).with_name("schema.sql").read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            connection.execute(statement)
            statement = ""
    connection.execute(f"PRAGMA user_version = {STORE_VERSION}")


@contextmanager
def _explained(verb: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise AnnotationStoreError(
            f"{store_path()}: the labels and scans cannot be {verb}: {cause.lower()}. "
            "ROLLOUT_LENS_DATA names another data folder"
        ) from None
