"""Every report, in one SQLite file in the data folder."""

import contextlib
import sqlite3
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec

from diagnostics.errors import InputError, StoreError
from diagnostics.home import data_folder
from diagnostics.report import codec
from diagnostics.report.model import Report, Tone

STORE_VERSION = 1
SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS reports (
        id TEXT PRIMARY KEY, created TEXT NOT NULL, kind TEXT NOT NULL, tone TEXT NOT NULL,
        verdict TEXT NOT NULL, body BLOB NOT NULL
    );
    CREATE INDEX IF NOT EXISTS reports_by_age ON reports (created);
    PRAGMA user_version = {STORE_VERSION};
"""


class Summary(msgspec.Struct):
    id: str
    created: datetime
    kind: str
    tone: Tone
    verdict: str


class Store:
    def __init__(self, folder: Path | None = None) -> None:
        self.path = (folder or data_folder()) / "reports.sqlite3"

    def save(self, report: Report) -> None:
        created = report.created.isoformat(timespec="microseconds")
        row = (report.id, created, report.kind, report.verdict.tone, report.verdict.text, codec.encode(report))
        with self._connect() as database:
            database.execute("INSERT OR REPLACE INTO reports VALUES (?, ?, ?, ?, ?, ?)", row)

    def summaries(self, limit: int = -1, offset: int = 0) -> list[Summary]:
        """Newest first."""
        query = "SELECT id, created, kind, tone, verdict FROM reports ORDER BY created DESC LIMIT ? OFFSET ?"
        with self._connect() as database:
            rows = database.execute(query, (limit, offset)).fetchall()
        return [Summary(name, datetime.fromisoformat(created), *rest) for name, created, *rest in rows]

    def load(self, name: str) -> Report:
        with self._connect() as database:
            (body,) = database.execute("SELECT body FROM reports WHERE id = ?", (self._id(database, name),)).fetchone()
        return codec.decode(body, f"Report {name}")

    def delete(self, *names: str) -> None:
        """All of them, or none if one is unknown."""
        with self._connect() as database:
            ids = [(self._id(database, name),) for name in names]
            database.executemany("DELETE FROM reports WHERE id = ?", ids)

    def _id(self, database: sqlite3.Connection, name: str) -> str:
        if name == "latest":
            row = database.execute("SELECT id FROM reports ORDER BY created DESC LIMIT 1").fetchone()
            if row is None:
                raise InputError("No report is stored yet. Run `rigcheck bench` to make one.")
        else:
            row = name.isascii() and database.execute("SELECT id FROM reports WHERE id = ?", (name,)).fetchone()
            if not row:
                raise InputError(f"No stored report has the id {name!r}. `rigcheck results` lists them.")
        return str(row[0])

    @contextlib.contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)  # Stored reports are not redacted.
            with contextlib.closing(sqlite3.connect(self.path, timeout=10)) as database, database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > STORE_VERSION:
                    raise StoreError(f"{self.path} was written by a newer rigcheck. Upgrade to open it.")
                if version == 0:
                    database.executescript(SCHEMA)
                yield database
        except (OSError, sqlite3.Error) as error:
            reason = getattr(error, "strerror", None) or error
            raise StoreError(f"Cannot use {self.path}: {reason}. Set RIGCHECK_HOME to another folder.") from None


def keep(report: Report) -> str | None:
    """Store a report, or say why not. A result is worth showing even if it cannot be kept."""
    try:
        Store().save(report)
    except StoreError as error:
        return str(error)
    return None
