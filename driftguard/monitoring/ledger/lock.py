"""The lock that keeps passes apart. It ends with the process that took it."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import filelock
from sqlalchemy import Engine, func, select, text
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from driftguard.errors import DriftguardError

LEASE_SECONDS = 60  # of silence from its holder, after which PostgreSQL frees the lock
_HEARTBEAT_SECONDS = 5

Confirm = Callable[[], None]  # raises LockLost unless the lock is still held


class MonitorBusy(DriftguardError):
    """Another process is working on this monitor."""


class LockLost(DriftguardError, ConnectionError):
    """Another process may be working on this monitor by now, so nothing more is written."""


def lock(engine: Engine, monitor: str) -> AbstractContextManager[Confirm]:
    return (_in_a_file if engine.dialect.name == "sqlite" else _in_postgresql)(engine, monitor)


def lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"driftguard/{name}".encode()).digest()[:8]) >> 1


@contextmanager
def _in_a_file(engine: Engine, monitor: str) -> Iterator[Confirm]:
    path = f"{engine.url.database}.{lock_number(monitor):016x}.lock"
    try:
        held = filelock.FileLock(path, thread_local=False).acquire(blocking=False)
    except filelock.Timeout:
        raise _busy(monitor) from None
    with held:
        yield lambda: None


@contextmanager
def _in_postgresql(engine: Engine, monitor: str) -> Iterator[Confirm]:
    """Held by an open transaction, the one thing that a pooler keeps on one server connection.

    It writes nothing and keeps no snapshot, so it does not hold up VACUUM.
    """
    connection = engine.connect().execution_options(isolation_level="READ COMMITTED")
    in_turn, released = threading.Lock(), threading.Event()

    def confirm() -> None:
        with in_turn:
            try:
                if not released.is_set():
                    connection.exec_driver_sql("SELECT 1")
            except SQLAlchemyError:  # it does not reconnect within a transaction
                raise LockLost(
                    f"the connection that held the lock of the monitor {monitor} was lost"
                ) from None

    def keep_alive() -> None:
        with suppress(LockLost):
            while not released.wait(_HEARTBEAT_SECONDS):
                confirm()

    try:
        timeouts = text(
            "SELECT set_config(name, CASE name WHEN 'transaction_timeout' THEN '0' ELSE :lease END,"
            " true) FROM pg_settings"  # which has the second from PostgreSQL 17 on
            " WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout')"
        )
        connection.execute(timeouts, {"lease": f"{LEASE_SECONDS}s"})
        if not connection.scalar(select(func.pg_try_advisory_xact_lock(lock_number(monitor)))):
            raise _busy(monitor)
        confirm()  # a query with parameters keeps its snapshot until the next one
        threading.Thread(target=keep_alive, daemon=True).start()
        yield confirm
    finally:
        with in_turn:
            released.set()
            with suppress(DBAPIError):  # a lost connection has released it already
                connection.rollback()
            connection.close()


def _busy(monitor: str) -> MonitorBusy:
    return MonitorBusy(f"another run is working on the monitor {monitor}; try again shortly")
