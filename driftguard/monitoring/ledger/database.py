"""Opening the ledger: connections, migrations, and the lock that keeps passes apart."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import filelock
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

REVISION = "4"
VERSION_TABLE = "driftguard_version"  # not Alembic's default, which Prefect's database also uses
VALUES_PER_QUERY = 900  # older SQLite takes no more than 999

_migrating = threading.Lock()  # Alembic keeps its context in module globals


class MonitorBusy(DriftguardError):
    """Another process is working on this monitor."""


class Ledger:
    def __init__(self, location: str) -> None:
        self.engine = _create_engine(location)
        self._sessions = sessionmaker(self.engine, expire_on_commit=False)
        self._readers = sessionmaker(self.engine.execution_options(only_reading=True))
        try:
            with self.engine.begin() as connection:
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

    def begin(self) -> AbstractContextManager[Session]:
        """A transaction. Keep it short: in SQLite it excludes all others."""
        return self._sessions.begin()

    def reading(self) -> Session:
        """In SQLite each query stands alone, so that no writer waits for a slow reader."""
        return self._readers()

    @contextmanager
    def lock(self, monitor: str) -> Iterator[None]:
        """Held by the operating system or the server, so it ends with the process that took it."""
        busy = MonitorBusy(f"another run is working on the monitor {monitor}; try again shortly")
        if self.engine.dialect.name == "sqlite":
            path = f"{self.engine.url.database}.{_lock_number(monitor):016x}.lock"
            try:
                held = filelock.FileLock(path, thread_local=False).acquire(blocking=False)
            except filelock.Timeout:
                raise busy from None
            with held:
                yield
            return
        connection = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        try:
            # A host that loses power sends no goodbye; probes find that out within a minute.
            for name, value in (("idle", 20), ("interval", 10), ("count", 3)):
                connection.execute(text(f"SET tcp_keepalives_{name} = {value}"))
            number = _lock_number(monitor)
            if not connection.scalar(select(func.pg_try_advisory_lock(number))):
                raise busy
            try:
                yield
            finally:
                with suppress(DBAPIError):  # a lost connection has released it already
                    connection.execute(select(func.pg_advisory_unlock(number)))
        finally:
            connection.close()


def _lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"driftguard/{name}".encode()).digest()[:8]) >> 1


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
        url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
        return create_engine(url, pool_pre_ping=True, hide_parameters=True)
    except ImportError:
        raise DriftguardError("a PostgreSQL ledger needs driftguard's `postgres` extra") from None


def _sqlite_engine(url: URL, file: Path) -> Engine:
    file.parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(url, connect_args={"timeout": 60, "isolation_level": None})

    # The driver's own transactions leave out DDL, and fail at once if a reader starts to write.
    @event.listens_for(engine, "begin")
    def begin(connection: Any) -> None:
        if not connection.get_execution_options().get("only_reading"):
            connection.exec_driver_sql("BEGIN IMMEDIATE")

    return engine


def _migrate(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_lock_number("/migration"))))
    if inspect(connection).has_table(VERSION_TABLE):
        found = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
        if found == REVISION:
            return
        if int(found) > int(REVISION):
            raise DriftguardError(
                f"the ledger has format {found}, from a newer driftguard; "
                f"this one reads up to {REVISION}"
            )
    from alembic import command
    from alembic.config import Config

    settings = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    settings.set_main_option("script_location", "driftguard.monitoring.ledger:migrations")
    with _migrating:
        command.upgrade(settings, REVISION)
