"""The service's SQLite file."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from transmodal.errors import InputError
from transmodal.water.series import Column, Series, name_key
from transmodal.water.service.messages import MOST_BYTES, Message

FORMAT_VERSION = 1
_ALWAYS = (0, 2**40)
_APPLICATION = int.from_bytes(b"tmwq", "big")
_SCHEMA = f"""
BEGIN;
CREATE TABLE service (client_id TEXT NOT NULL);
INSERT INTO service VALUES ('transmodal' || lower(hex(randomblob(6))));
CREATE TABLE readings (
    id INTEGER PRIMARY KEY, device TEXT NOT NULL, identity TEXT NOT NULL, sequence INTEGER,
    time INTEGER, received INTEGER NOT NULL, measured TEXT NOT NULL, health TEXT, prediction TEXT,
    UNIQUE (device, identity));
CREATE INDEX readings_by_time ON readings (device, time);
CREATE INDEX readings_to_predict ON readings (id) WHERE prediction IS NULL AND time IS NOT NULL;
CREATE TABLE laboratory (
    device TEXT NOT NULL, target TEXT NOT NULL, time INTEGER NOT NULL, name TEXT NOT NULL,
    value REAL, received INTEGER NOT NULL, PRIMARY KEY (device, target, time));
CREATE TABLE alarms (
    id INTEGER PRIMARY KEY, device TEXT NOT NULL, name TEXT NOT NULL, time INTEGER NOT NULL,
    state TEXT NOT NULL, value REAL NOT NULL);
CREATE TABLE set_aside (
    topic TEXT NOT NULL, payload BLOB NOT NULL, cause TEXT NOT NULL, received INTEGER NOT NULL,
    UNIQUE (topic, payload));
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, payload TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Database:
    """Nothing is kept until the `with database.connection` block around it ends."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection, self._path, self._run = connection, path, connection.execute

    @classmethod
    @contextmanager
    def open(cls, path: Path, create: bool = False) -> Iterator[Database]:
        if not (create or path.is_file()):
            raise InputError(f"{path}: no such file")
        connection = None
        try:
            connection = sqlite3.connect(path, timeout=60)
            database = cls(connection, path)
            database._prepare(create)
            yield database
        except sqlite3.Error as error:
            raise InputError(f"{path}: {error}") from error
        finally:
            if connection:
                connection.close()

    def _prepare(self, create: bool) -> None:
        if create and not self._run("SELECT * FROM sqlite_master").fetchone():
            self._run("PRAGMA journal_mode = WAL")
            self.connection.executescript(_SCHEMA)
        if self._run("PRAGMA application_id").fetchone()[0] != _APPLICATION:
            raise InputError(f"{self._path}: is not a database of transmodal water serve")
        if (version := self._run("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise InputError(f"{self._path}: format version {version} needs a newer transmodal")
        self._run("PRAGMA synchronous = FULL")

    def client_id(self) -> str:
        return str(self._run("SELECT client_id FROM service").fetchone()[0])

    def add_reading(self, device: str, message: Message, utc_offset: int) -> None:
        health = message.health and json.dumps(message.health)
        self._run(
            "INSERT INTO readings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL) "
            "ON CONFLICT (device, identity) DO UPDATE SET time = coalesce(time, excluded.time)",
            (
                device,
                message.identity(utc_offset),
                message.sequence,
                message.unix_time(utc_offset),
                int(time.time()),
                json.dumps(message.values),
                health or None,
            ),
        )

    def add_results(self, device: str, message: Message, utc_offset: int) -> None:
        """A later result for the same sample corrects the earlier one, and null withdraws it."""
        for name, value in message.values.items():
            self._run(
                "INSERT INTO laboratory VALUES (?, ?, ?, ?, ?, ?) "
                "ON CONFLICT (device, target, time) "
                "DO UPDATE SET value = excluded.value, received = excluded.received "
                "WHERE value IS NOT excluded.value",
                (
                    device,
                    name_key(name),
                    message.unix_time(utc_offset),
                    name,
                    value,
                    int(time.time()),
                ),
            )

    def set_aside(self, topic: str, payload: bytes, cause: str) -> None:
        row = (topic, payload[:MOST_BYTES], cause, int(time.time()))
        self._run("INSERT OR IGNORE INTO set_aside VALUES (?, ?, ?, ?)", row)

    def unpredicted(self, most: int) -> list[tuple[int, str, int, int | None]]:
        """The id, device, time and sequence number of readings, in order of arrival."""
        return self._run(
            "SELECT id, device, time, sequence FROM readings "
            "WHERE prediction IS NULL AND time IS NOT NULL ORDER BY id LIMIT ?",
            (most,),
        ).fetchall()

    def add_prediction(self, reading: int, payload: str) -> None:
        self._run("UPDATE readings SET prediction = ? WHERE id = ?", (payload, reading))

    def predictions(self, device: str, most: int) -> list[str]:
        """The latest payloads, oldest first."""
        rows = self._run(
            "SELECT prediction FROM readings WHERE device = ? AND prediction IS NOT NULL "
            "ORDER BY time DESC LIMIT ?",
            (device, most),
        )
        return [row[0] for row in rows][::-1]

    def alarm_state(self, device: str, name: str) -> tuple[str, int]:
        """The latest state, and the time of the reading that caused it."""
        query = "SELECT state, time FROM alarms WHERE device = ? AND name = ? ORDER BY id DESC"
        return self._run(query, (device, name)).fetchone() or ("normal", 0)

    def add_alarm(self, device: str, name: str, when: int, state: str, value: float) -> None:
        row = (device, name, when, state, value)
        self._run("INSERT INTO alarms VALUES (NULL, ?, ?, ?, ?, ?)", row)

    def post(self, topic: str, payload: str) -> None:
        self._run("INSERT INTO outbox VALUES (NULL, ?, ?)", (topic, payload))

    def unsent(self, after: int, most: int) -> list[tuple[int, str, str]]:
        query = "SELECT * FROM outbox WHERE id > ? ORDER BY id LIMIT ?"
        return self._run(query, (after, most)).fetchall()

    def mark_sent(self, item: int) -> None:
        self._run("DELETE FROM outbox WHERE id = ?", (item,))

    def devices(self) -> list[str]:
        return [row[0] for row in self._run("SELECT DISTINCT device FROM readings ORDER BY device")]

    def sample_times(self, device: str, until: int, most: int) -> list[int]:
        """The latest ones of each target."""
        rows = self._run(
            "SELECT DISTINCT time FROM (SELECT time, row_number() OVER "
            "(PARTITION BY target ORDER BY time DESC) AS place FROM laboratory "
            "WHERE device = ? AND time <= ? AND value IS NOT NULL) WHERE place <= ?",
            (device, until, most),
        )
        return [row[0] for row in rows]

    def series(self, device: str, spans: Sequence[tuple[int, int]], utc_offset: int) -> Series:
        """The readings and laboratory results within the spans of Unix time, as one table."""
        within = " UNION ".join(
            ["SELECT rowid FROM {0} WHERE device = ? AND time BETWEEN ? AND ?"] * len(spans)
        )
        ends = [each for span in spans for each in (device, *span)]
        rows = [
            (when, json.loads(measured))
            for table, values in (
                ("readings", "measured"),
                ("laboratory", "json_object(name, value)"),
            )
            for when, measured in self._run(
                f"SELECT time, {values} FROM {table} WHERE rowid IN ({within.format(table)})", ends
            )
        ]
        by_key: dict[str, Column] = {}
        by_name: dict[str, Column] = {}
        for index, (_, measured) in enumerate(rows):
            for name, value in measured.items():
                if name not in by_name:
                    blank = Column(name, np.full(len(rows), np.nan))
                    by_name[name] = by_key.setdefault(name_key(name), blank)
                by_name[name].values[index] = value
        times = np.array([when for when, _ in rows], np.int64) + utc_offset
        return Series.gathered(times, by_key.values(), utc_offset, f"{self._path}: {device}")


def read_database(path: Path, device: str | None = None, utc_offset: int = 0) -> Series:
    with Database.open(path) as database:
        devices = database.devices()
        if device not in devices and (device or len(devices) != 1):
            known = f"; give --device {' or '.join(devices[:8])}" if devices else ""
            raise InputError(f"{path}: has readings of {len(devices)} devices{known}")
        return database.series(device or devices[0], [_ALWAYS], utc_offset)
