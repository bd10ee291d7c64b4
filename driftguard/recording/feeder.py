"""The thread that hands queued images to the scoring process, and its parts to the writer."""

import threading
import time
from datetime import datetime

from driftguard.errors import DriftguardError
from driftguard.images.logged.predictions import Classes
from driftguard.recording.backlog import Backlog
from driftguard.recording.complaints import Complaints
from driftguard.recording.entries import Entry
from driftguard.recording.options import RecipeSource
from driftguard.recording.scoring_process import Died, ScoringProcess
from driftguard.recording.writer import Writer
from driftguard.storage.errors import StorageUnavailable

PART_SECONDS, PART_IMAGES = 3.0, 512
# `log` wakes no thread: the system would often run that one in place of the caller.
POLL_SECONDS = 0.02
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 30.0
NOT_SCORED = "the scoring process had stopped"


class Feeder:
    def __init__(
        self,
        source: RecipeSource,
        backlog: Backlog,
        classes: Classes | None,
        writer: Writer,
        complaints: Complaints,
    ) -> None:
        self._source, self._backlog, self._classes = source, backlog, classes
        self._writer, self._complaints = writer, complaints
        self._stopped = threading.Event()
        self._unsealed = 0
        self.process: ScoringProcess | None = None
        self.tried = threading.Event()  # to start scoring
        self.error: Exception | None = None  # why it does not score just now
        self.last_progress = time.monotonic()
        self.seal_after = 0  # a flush waits for so many images to be sealed
        self.n_sealed = 0  # or lost with a scoring process
        self._thread = threading.Thread(target=self._run, name="driftguard-feeder", daemon=True)
        self._thread.start()

    @property
    def misconfigured(self) -> bool:
        error = self.error
        return isinstance(error, DriftguardError) and not isinstance(error, StorageUnavailable)

    @property
    def failing(self) -> bool:
        """A process that has died is started again, which takes a while but tends to work."""
        return self.error is not None and not isinstance(self.error, Died)

    def stop(self) -> None:
        self._stopped.set()
        if process := self.process:
            process.kill()
        self._thread.join(1)  # unless it waits on a store
        self._backlog.drop_all(NOT_SCORED)

    def _run(self) -> None:
        pause = FIRST_PAUSE_SECONDS
        while not self._stopped.is_set():
            sealed_before = self.n_sealed
            try:
                self._score()
            except Exception as error:
                self.error = error
            self._backlog.drop(self._unsealed, NOT_SCORED)
            worked = self.n_sealed > sealed_before
            self._unsealed, self.n_sealed = 0, self.n_sealed + self._unsealed
            if not self._stopped.is_set() and (self.tried.is_set() or not self.misconfigured):
                self._complaints.make("cannot score, and will try again", self.error or "")
            self.tried.set()
            pause = FIRST_PAUSE_SECONDS if worked else min(2 * pause, LONGEST_PAUSE_SECONDS)
            self._stopped.wait(pause)

    def _score(self) -> None:
        recipe = self._source.recipe()
        self.process = process = ScoringProcess()
        try:
            if not self._stopped.is_set():
                process.prepare(recipe)
            self.error, self.last_progress = None, time.monotonic()
            self.tried.set()
            while not self._stopped.is_set():
                self._fill_a_part(process)
        finally:
            process.kill()
            process.close_pipes()

    def _fill_a_part(self, process: ScoringProcess) -> None:
        first: datetime | None = None
        due = float("inf")
        while self._unsealed < PART_IMAGES and time.monotonic() < due:
            if not process.alive:
                raise Died
            if entry := self._backlog.take():
                first = min(first or entry.logged_at, entry.logged_at)
                due = min(due, time.monotonic() + PART_SECONDS)
                self._add(process, entry)
            elif self._unsealed and self.seal_after > self.n_sealed:
                break
            elif self._stopped.wait(POLL_SECONDS):
                return
        assert first
        sealed = process.seal()
        self._writer.add(first, sealed)
        self._unsealed, self.n_sealed = 0, self.n_sealed + self._unsealed
        self.last_progress = time.monotonic()
        if sealed.reasons:
            self._complaints.make("an image was skipped", sealed.reasons[0])

    def _add(self, process: ScoringProcess, entry: Entry) -> None:
        self._unsealed += 1
        process.add(entry.item(self._classes))
        entry.release()
        self.last_progress = time.monotonic()
