"""The bounded queue between `log` and scoring, and the count of what became of each image."""

import threading
from collections import Counter, deque
from dataclasses import dataclass

from driftguard.recording.entries import Entry


@dataclass
class Tally:
    """Each image that is logged ends up in one of the other three."""

    logged: int = 0
    written: int = 0
    skipped: int = 0
    dropped: int = 0


class Backlog:
    """No lock is held for longer than a few additions."""

    def __init__(self, max_images: int, max_bytes: int) -> None:
        self.tally = Tally()
        self._max_images, self._max_bytes = max_images, max_bytes
        self._entries: deque[tuple[Entry, int]] = deque()
        self._images = self._bytes = self.n_put = 0
        self._untold: Counter[str] = Counter()
        self._lock = threading.Lock()

    def reserve(self, size: int) -> bool:
        """Count an image as logged. If there is room, `put` or `release` must follow."""
        with self._lock:
            self.tally.logged += 1
            if self._images < self._max_images and self._bytes + size <= self._max_bytes:
                self._images, self._bytes = self._images + 1, self._bytes + size
                return True
        self.drop(1, "the queue was full")
        return False

    def put(self, entry: Entry, size: int) -> None:
        with self._lock:
            self._entries.append((entry, size))
            self.n_put += 1

    def release(self, size: int) -> None:
        with self._lock:
            self._images, self._bytes = self._images - 1, self._bytes - size

    def take(self) -> Entry | None:
        try:
            entry, size = self._entries.popleft()
        except IndexError:
            return None
        self.release(size)
        return entry

    def drop(self, count: int, reason: str) -> None:
        if count:
            with self._lock:
                self.tally.dropped += count
                self._untold[reason] += count

    def drop_all(self, reason: str) -> None:
        while self.take():
            self.drop(1, reason)

    def stored(self, written: int, skipped: int) -> None:
        with self._lock:
            self.tally.written += written
            self.tally.skipped += skipped

    def untold(self) -> Counter[str]:
        """The drops that the spool does not know of yet, by reason."""
        with self._lock:
            return self._untold.copy()

    def told(self, drops: Counter[str]) -> None:
        with self._lock:
            self._untold -= drops
