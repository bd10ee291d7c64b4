"""A Recorder's queue, threads and scoring process in one process of a service."""

import atexit
import concurrent.futures.thread  # noqa: F401  so that its hook at exit runs after ours
import os
import random
import threading
import time
from typing import Any

from driftguard.recording.backlog import Backlog
from driftguard.recording.complaints import Complaints
from driftguard.recording.copies import size_of
from driftguard.recording.entries import Entry
from driftguard.recording.feeder import POLL_SECONDS, Feeder
from driftguard.recording.frames import Buffers
from driftguard.recording.options import Options, RecipeSource
from driftguard.recording.retention import prune
from driftguard.recording.writer import Writer

STORE_SECONDS = 10.0  # without a write, after which a flush gives up
SCORING_SECONDS = 60.0  # likewise for scoring, which may have to start first
PRUNE_SECONDS = 3600.0
_RETRY_SECONDS = 0.5
_VECTORS = ("probabilities", "logits", "embedding")

_sessions: dict[str, "Session"] = {}
_inherited: list["Session"] = []  # kept, so that nothing of the parent's is finalized here
_starting = threading.Lock()


class Session:
    def __init__(self, options: Options, source: RecipeSource) -> None:
        self._options, self._random = options, random.Random()
        self._buffers, self._complaints = Buffers(), Complaints(options.spool)
        self._closed = threading.Event()
        self._flushing = threading.RLock()
        self._gave_up = False
        self.backlog = Backlog(options.queue_images, options.queue_bytes)
        self.writer = Writer(options.spool, self.backlog, self._complaints)
        self.feeder = Feeder(source, self.backlog, options.classes, self.writer, self._complaints)
        if options.retention:
            threading.Thread(target=self._prune, name="driftguard-pruner", daemon=True).start()

    def log(self, image: Any, said: dict[str, Any]) -> None:
        if self._random.random() >= self._options.sample:
            return
        size = size_of(image) + sum(size_of(said[name]) for name in _VECTORS)
        if not self.backlog.reserve(size):
            return
        try:
            self.backlog.put(Entry(image, said, self._buffers), size)
        except BaseException:
            self.backlog.release(size)
            self.backlog.drop(1, "it could not be copied")
            raise
        if self._closed.is_set():
            self.backlog.drop_all("the recorder was closed")
            self._complaints.make("an image was dropped", "`log` was called after `close`")

    def flush(self, patience: float = STORE_SECONDS) -> bool:
        with self._flushing:
            if self._closed.is_set():
                return not self.backlog.untold()
            done = self._scored(patience) & self._written(patience)
            self._gave_up = not done
            return done

    def close(self, patience: float = STORE_SECONDS) -> None:
        with self._flushing:
            if self._closed.is_set():
                return
            try:
                if not self._scored(patience):
                    self.feeder.stop()  # which counts the rest, for the writer to tell
                self._written(patience)
            finally:
                self._closed.set()
                self.feeder.stop()
                self.writer.stop()
                self._buffers.clear()
            if untold := self.backlog.untold().total():
                self._complaints.make("closed", f"{untold:,} images could not be written")

    def close_at_exit(self) -> None:
        self.close(0 if self._gave_up else STORE_SECONDS)

    def _scored(self, patience: float) -> bool:
        feeder, began = self.feeder, time.monotonic()
        wanted = feeder.seal_after = self.backlog.n_put
        while feeder.n_sealed < wanted:
            allowed = patience if feeder.failing or not patience else max(patience, SCORING_SECONDS)
            if time.monotonic() - max(began, feeder.last_progress) > allowed:
                return False
            time.sleep(POLL_SECONDS)
        return True

    def _written(self, patience: float) -> bool:
        writer, began, next_try = self.writer, time.monotonic(), 0.0
        wanted = writer.n_added
        while not writer.has_written(wanted):
            if (now := time.monotonic()) - max(began, writer.last_write) > patience:
                return False
            if now >= next_try:
                writer.hurry()
                next_try = now + _RETRY_SECONDS
            time.sleep(POLL_SECONDS)
        return True

    def _prune(self) -> None:
        self.writer.tried.wait()
        while self._options.retention:
            try:
                prune(self._options.spool, self._options.retention)
            except Exception as error:
                self._complaints.make("cannot prune", error)
            if self._closed.wait(PRUNE_SECONDS):
                return


def session_of(token: str, options: Options, source: RecipeSource) -> Session:
    """Started at its first use in each process."""
    if not (session := _sessions.get(token)):
        with _starting:
            session = _sessions[token] = _sessions.get(token) or Session(options, source)
    return session


def started(token: str) -> Session | None:
    return _sessions.get(token)


def _leave_to_parent() -> None:
    """The threads are gone, and what was queued is the parent's to write."""
    global _starting
    _starting = threading.Lock()
    for session in _sessions.values():
        if process := session.feeder.process:
            process.close_pipes()  # or it would outlive a parent that is killed
    _inherited.extend(_sessions.values())
    _sessions.clear()


def _flush_all() -> None:
    for session in [*_sessions.values()]:
        session.flush()


@atexit.register
def _close_all() -> None:
    for session in [*_sessions.values()]:
        session.close_at_exit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
# `atexit` comes too late for S3, whose client needs a thread pool to look up a host. And a
# child of multiprocessing runs only these hooks.
threading._register_atexit(_flush_all)  # type: ignore[attr-defined]
