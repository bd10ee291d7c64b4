"""Opening the ledger: connections, transactions and migrations."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session, sessionmaker

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.secrets import describe_error
from driftguard.monitoring.ledger.lock import Confirm, lock, lock_number
from driftguard.monitoring.ledger.lock import MonitorBusy as MonitorBusy

REVISION = "4"
VERSION_TABLE = "driftguard_version"  # not Alembic's default, which Prefect's database also uses
VALUES_PER_QUERY = 900  # older SQLite takes no more than 999

_migrating = threading.Lock()  # Alembic keeps its context in module globals


class Ledger:
    def __init__(self, location: str) -> None:
        self.engine = _create_engine(location)
        self._sessions = sessionmaker(self.engine, expire_on_commit=False)
        reading = self.engine.execution_options(only_reading=True)
        self._readers = sessionmaker(reading)
        self._locks: list[Confirm] = []
        try:
            with reading.connect() as connection:
                is_current = _is_current(connection)
            if not is_current:
                with self.engine.execution_options(migrating=True).begin() as connection:
                    _migrate(connection)
        except DBAPIError as error:
            self.close()
            raise DriftguardError(f"cannot open the ledger: {describe_error(error)}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def begin(self) -> Iterator[Session]:
        """A transaction. Keep it short: in SQLite it excludes all others."""
        with self._sessions.begin() as session:
            yield session
            session.flush()
            for confirm in [*self._locks]:
                confirm()

    def reading(self) -> Session:
        """In SQLite each query stands alone, so that no writer waits for a slow reader."""
        return self._readers()

    @contextmanager
    def lock(self, monitor: str) -> Iterator[None]:
        """Raises MonitorBusy if another has it. Once it is lost, no transaction commits."""
        with lock(self.engine, monitor) as confirm:
            self._locks.append(confirm)
            try:
                yield
            finally:
                self._locks.remove(confirm)


def _create_engine(location: str) -> Engine:
    try:
        url = make_url(location) if "://" in location else URL.create("sqlite", database=location)
    except (ArgumentError, ValueError):
        raise DriftguardError("`ledger` is not a valid database URL") from None
    if url.get_backend_name() == "sqlite" and url.database:
        return _sqlite_engine(url, Path(url.database))
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise DriftguardError("`ledger` must be a SQLite file or a postgresql:// URL")
    try:
        from driftguard.monitoring.ledger.postgres import postgres_engine
    except ImportError:
        raise DriftguardError("a PostgreSQL ledger needs driftguard's `postgres` extra") from None
    return postgres_engine(url)


def _sqlite_engine(url: URL, file: Path) -> Engine:
    """Not in WAL mode, which fails on a network disk and leaves a copy of the file incomplete."""
    file.parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(url, connect_args={"timeout": 60, "isolation_level": None})

    # The driver's own transactions leave out DDL, and fail at once if a reader starts to write.
    @event.listens_for(engine, "begin")
    def begin(connection: Any) -> None:
        if not connection.get_execution_options().get("only_reading"):
            connection.exec_driver_sql("BEGIN IMMEDIATE")

    return engine


def _is_current(connection: Connection) -> bool:
    if not inspect(connection).has_table(VERSION_TABLE):
        return False
    found = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if int(found) > int(REVISION):
        raise DriftguardError(
            f"the ledger has format {found}, from a newer driftguard; "
            f"this one reads up to {REVISION}"
        )
    return bool(found == REVISION)


def _migrate(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(lock_number("/migration"))))
    if _is_current(connection):  # another process was quicker
        return
    from alembic import command
    from alembic.config import Config

    settings = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    settings.set_main_option("script_location", "driftguard.monitoring.ledger:migrations")
    with _migrating:
        command.upgrade(settings, REVISION)
