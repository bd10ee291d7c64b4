"""Connections to PostgreSQL that work through a pooler, and give up on a silent server."""

from dataclasses import dataclass
from time import monotonic
from typing import Any

import psycopg
from sqlalchemy import URL, Engine, create_engine, event

ANSWER_SECONDS = 120.0
_SECONDS_AFTER_SILENCE = 5.0  # so that the remaining steps of a pass do not each wait as long
_MIGRATION_SECONDS = 3600.0


@dataclass
class _Server:
    was_silent: bool = False


class _Connection(psycopg.Connection[Any]):
    """No setting of libpq or of the server ends the wait for a frozen server or a full pooler."""

    server: _Server
    is_migrating = False

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._unless_silent(gen), *arguments, **options)

    def _unless_silent(self, exchange: Any) -> Any:
        seconds = _MIGRATION_SECONDS if self.is_migrating else ANSWER_SECONDS
        if self.server.was_silent:
            seconds = min(seconds, _SECONDS_AFTER_SILENCE)
        heard = monotonic()
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):  # psycopg also wakes us when nothing is ready
                    heard = monotonic()
                elif monotonic() - heard > seconds:
                    break
                wanted = exchange.send(ready)
                self.server.was_silent &= not ready
        except StopIteration as end:
            return end.value
        self.server.was_silent = True
        self.pgconn.finish()
        raise psycopg.OperationalError(
            f"the database did not answer within {seconds:.0f} s; "
            "behind a pooler, each running pass needs at least two connections of its pool"
        )


def postgres_engine(url: URL) -> Engine:
    url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
    engine, server = create_engine(url, pool_pre_ping=True, hide_parameters=True), _Server()

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, arguments: Any, options: Any) -> _Connection:
        # A pooler may give the next transaction to a server connection that has not prepared them.
        connection = _Connection.connect(*arguments, **options | {"prepare_threshold": None})
        connection.server = server
        return connection

    @event.listens_for(engine, "begin")
    def begin(connection: Any) -> None:
        is_migrating = connection.get_execution_options().get("migrating", False)
        connection.connection.driver_connection.is_migrating = is_migrating

    return engine
