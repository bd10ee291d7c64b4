"""A few connections to one server, each lent to one thread at a time."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

MAX_CONNECTIONS = 4
# These are a server's answers about one path, after which the connection is as good as before.
_OF_ONE_PATH = (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError)


class _Closable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=_Closable)
T = TypeVar("T")


class Pool(Generic[C]):
    def __init__(self, connect: Callable[[], C]) -> None:
        self._connect, self._changed = connect, threading.Condition()
        self._idle: list[C] = []
        self._lent, self._most = 0, MAX_CONNECTIONS
        self._connecting = False
        self._outage: Exception | None = None  # the latest

    def run(self, work: Callable[[C], T]) -> T:
        """Again on another connection, if the server has dropped one that lay idle."""
        while True:
            connection, is_new = self._borrow()
            try:
                result = work(connection)
            except _OF_ONE_PATH:
                self._give_back(connection)
                raise
            except BaseException as error:
                with suppress(Exception):
                    connection.close()
                is_dropped = isinstance(error, Exception) and not isinstance(error, TimeoutError)
                if is_new or not is_dropped:
                    self._give_back(None, error if isinstance(error, TimeoutError) else None)
                    raise
                self._give_back(None)
            else:
                self._give_back(connection)
                return result

    def _borrow(self) -> tuple[C, bool]:
        earlier = self._outage
        while True:
            with self._changed:
                self._changed.wait_for(self._has_room)
                # Those who waited share its fate: many tries of one password lock an account.
                if self._outage is not None and self._outage is not earlier:
                    raise self._outage
                self._lent += 1
                if self._idle:
                    return self._idle.pop(), False
                self._connecting = True
            try:
                return self._connect(), True
            except BaseException as error:
                with self._changed:
                    self._lent -= 1
                    others = self._lent + len(self._idle)
                    if not (others and isinstance(error, Exception)):
                        self._outage = error if isinstance(error, Exception) else self._outage
                        raise
                    self._most = others  # the server allows no more
            finally:
                with self._changed:
                    self._connecting = False
                    self._changed.notify_all()

    def _has_room(self) -> bool:
        return bool(self._idle) or (self._lent < self._most and not self._connecting)

    def _give_back(self, connection: C | None, outage: Exception | None = None) -> None:
        with self._changed:
            self._lent -= 1
            self._idle += [] if connection is None else [connection]
            self._outage = outage or self._outage
            self._changed.notify_all()
