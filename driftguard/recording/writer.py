"""The thread that puts parts into the spool, and keeps them while the store is down."""

import json
import threading
import time
import uuid
from collections import Counter, deque
from datetime import UTC, datetime
from itertools import count
from typing import NamedTuple

from driftguard.images.sources import spool_layout as layout
from driftguard.recording.backlog import Backlog
from driftguard.recording.complaints import Complaints
from driftguard.recording.messages import Sealed
from driftguard.storage.errors import reaching
from driftguard.storage.files import write_atomically
from driftguard.storage.places import Place

MAX_UNWRITTEN_BYTES = 128 * 2**20  # about five minutes, at 50 images a second
ROUND_SECONDS = 3.0  # between notes of drops, and between tries of a store that is down
STORE_DOWN = "the store could not be written to"

_WITH_REAL_FOLDERS = {"ftp", "hdfs", "sftp", "smb", "webhdfs"}


class _Unwritten(NamedTuple):
    relative: str
    content: bytes
    n_scored: int
    n_skipped: int


class Writer:
    def __init__(self, spool: str, backlog: Backlog, complaints: Complaints) -> None:
        self._spool, self._backlog, self._complaints = spool, backlog, complaints
        self._id, self._numbers = uuid.uuid4().hex[:12], count()
        self._parts: deque[_Unwritten] = deque()
        self._in_hand: _Unwritten | None = None
        self._note: tuple[str, Counter[str]] | None = None
        self._bytes = self.n_added = 0
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._stopped = False
        self.tried = threading.Event()  # to mark the spool
        self.last_write = time.monotonic()
        threading.Thread(target=self._run, name="driftguard-writer", daemon=True).start()

    def add(self, first_logged: datetime, sealed: Sealed) -> None:
        counts = sealed.n_scored, len(sealed.reasons)
        part = _Unwritten(
            self._name(first_logged, sum(counts), layout.SCORES), sealed.parquet, *counts
        )
        with self._lock:
            self._parts.append(part)
            self._bytes, self.n_added = self._bytes + len(part.content), self.n_added + 1
            # The oldest go first: when the store is back, the latest images matter most.
            while self._parts and (self._stopped or self._bytes > MAX_UNWRITTEN_BYTES):
                self._give_up(self._parts.popleft())
        self.hurry()

    def has_written(self, n_parts: int) -> bool:
        """Whether so many are written or given up, and the spool knows of every drop."""
        with self._lock:
            waiting = len(self._parts) + bool(self._in_hand)
            return self.n_added - waiting >= n_parts and not self._backlog.untold()

    def hurry(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        """Without waiting, as a store may hang for minutes."""
        with self._lock:
            self._stopped = True
            for part in filter(None, [self._in_hand, *self._parts]):
                self._give_up(part)
            self._in_hand, self._parts = None, deque()
        self.hurry()

    def _give_up(self, part: _Unwritten) -> None:
        self._bytes -= len(part.content)
        self._backlog.drop(part.n_scored + part.n_skipped, STORE_DOWN)

    def _run(self) -> None:
        marked = False
        while not self._stopped:
            self._wake.clear()
            try:
                if not (marked and self.has_written(self.n_added)):
                    spool = Place.at(self._spool)
                    self._mark(spool)
                    marked = True
                    self._write_all(spool)
            except Exception as error:
                self._complaints.make("cannot write, and will try again", error)
            self.tried.set()
            self._wake.wait(ROUND_SECONDS)

    def _mark(self, spool: Place) -> None:
        """Every time, as someone may have cleared the spool out."""
        if not layout.is_marked(spool):
            _write(spool / layout.MARKER, json.dumps({"format": layout.FORMAT_VERSION}).encode())

    def _write_all(self, spool: Place) -> None:
        while part := self._next():
            self._write_drops(spool)  # here too, since a slow store always has a part waiting
            _write(spool / part.relative, part.content)
            with self._lock:
                if self._in_hand:
                    self._in_hand, self._bytes = None, self._bytes - len(part.content)
                    self._backlog.stored(part.n_scored, part.n_skipped)
            self.last_write = time.monotonic()
        self._write_drops(spool)

    def _next(self) -> _Unwritten | None:
        with self._lock:
            self._in_hand = self._in_hand or (self._parts.popleft() if self._parts else None)
            return self._in_hand

    def _write_drops(self, spool: Place) -> None:
        # A write that seemed to fail may have worked, so the next try is of the very same file.
        if not self._note and (untold := self._backlog.untold()):
            self._note = self._name(datetime.now(UTC), untold.total(), layout.DROPS), untold
        if self._note and not self._stopped:
            relative, drops = self._note
            reasons = (f"{number:,} because {why}" for why, number in drops.items())
            self._complaints.make("images were dropped", ", ".join(reasons))
            note = {"format": layout.FORMAT_VERSION, "dropped": drops}
            _write(spool / relative, json.dumps(note).encode())
            self._backlog.told(drops)
            self._note = None

    def _name(self, time: datetime, n_images: int, suffix: str) -> str:
        return layout.PartName(time, self._id, next(self._numbers), n_images, suffix).relative


def _write(place: Place, content: bytes) -> None:
    protocols = place.filesystem.protocol
    if _WITH_REAL_FOLDERS & ({protocols} if isinstance(protocols, str) else {*protocols}):
        with reaching(place.name, to="write"):
            place.filesystem.makedirs(place.parent.path, exist_ok=True)
    write_atomically(place, content)
