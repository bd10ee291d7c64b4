"""What passes remember without a ledger: the names of empty files, which a full disk takes."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from driftguard.errors import DriftguardError
from driftguard.storage.deadline import within
from driftguard.storage.errors import reaching
from driftguard.storage.names import public_name
from driftguard.storage.places import Place

SHARED_MEMORY = "/dev/shm"  # for when the state folder is read-only or out of reach
_SECONDS = 10
_TIME = "%Y%m%dT%H%M%S%fZ"
_FAILURES = (OSError, DriftguardError)


@dataclass(frozen=True)
class Note:
    subject: str
    time: datetime
    place: Place


class Notes:
    """One monitor's. Nothing here raises, or waits long for a store."""

    def __init__(self, state: str, monitor: str) -> None:
        self.key = hashlib.sha256(repr((public_name(state), monitor)).encode()).hexdigest()[:16]
        self.all: list[Note] = []
        self._folders: list[Place] = []
        for folder in (state, SHARED_MEMORY):
            with suppress(*_FAILURES):
                self.all += within(_SECONDS, partial(self._read, folder))
                self._folders.append(Place.at(folder))

    def of(self, subject: str) -> list[Note]:
        """Oldest first."""
        notes = [note for note in [*self.all] if note.subject == subject]
        return sorted(notes, key=lambda note: note.time)

    def add(self, subject: str, time: datetime) -> bool:
        """False if no place takes it."""
        name = f".outage-{self.key}-{subject}-{time.astimezone(UTC):{_TIME}}"
        for folder in self._folders:
            with suppress(*_FAILURES), reaching(folder.name, to="write"):
                note = Note(subject, time, folder / name)
                within(_SECONDS, partial(_create, note.place))
                self.all.append(note)
                return True
        return False

    def remove(self, note: Note) -> None:
        self.all.remove(note)
        with suppress(*_FAILURES), reaching(note.place.name, to="write"):
            within(_SECONDS, partial(note.place.filesystem.rm_file, note.place.path))

    def _read(self, location: str) -> list[Note]:
        folder, notes = Place.at(location), []
        with reaching(folder.name), suppress(FileNotFoundError):
            for path in folder.filesystem.ls(folder.path, detail=False):
                name = path.rpartition("/")[2]
                found = re.fullmatch(rf"\.outage-{self.key}-(\w+)-(\d{{8}}T\d{{12}}Z)", name)
                # Anyone may write to shared memory, and must not thereby silence this.
                if found and (
                    location != SHARED_MEMORY or Path(path).lstat().st_uid == os.geteuid()
                ):
                    time = datetime.strptime(found[2], _TIME).replace(tzinfo=UTC)
                    notes.append(Note(found[1], time, folder / name))
        return notes


def _create(file: Place) -> None:
    if not file.remote:
        Path(file.path).parent.mkdir(exist_ok=True)
    file.filesystem.pipe_file(file.path, b"")
