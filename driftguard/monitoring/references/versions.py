"""The numbered versions of each segment's reference, and which of them is in use.

Every version is a file in the state folder, named by its hash, so it outlives a rebuilt original.
Whoever changes them holds the monitor's lock.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from driftguard.errors import DriftguardError, warn
from driftguard.monitoring.alerting.incidents import IncidentChange, Incidents
from driftguard.monitoring.config.file import Config, Monitor
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import SegmentRow, VersionRow, WindowRow, segment_row
from driftguard.monitoring.ledger.state_folder import StateFolder, exists
from driftguard.monitoring.references.files import find_reference_files, has_one_per_segment
from driftguard.storage.errors import reaching
from driftguard.storage.files import write_atomically
from driftguard.storage.listing import ListedFile

if TYPE_CHECKING:
    from driftguard.reference.reference import Reference


@lru_cache(maxsize=4)
def load_reference(location: str, device: str) -> Reference:
    """Cached, since a stored version never changes."""
    from driftguard.reference.reference import Reference

    return Reference.load(location, device=device)


@dataclass
class Roster:
    """The segments that a monitor watches."""

    active: dict[str, VersionRow] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)  # why a segment's file does not open


class Versions:
    def __init__(self, ledger: Ledger, config: Config, monitor: Monitor, now: datetime) -> None:
        self._ledger, self.monitor, self._now = ledger, monitor, now
        self._folder = StateFolder(config, monitor.name)
        self.changes: list[IncidentChange] = []

    def location(self, version: VersionRow) -> str:
        return self._folder.reference(version.sha256)

    def load(self, version: VersionRow) -> Reference:
        return load_reference(self.location(version), self.monitor.device)

    def get(self, segment: str, number: int | None = None) -> VersionRow:
        """That version, or the one in use."""
        name = self.monitor.name
        with self._ledger.begin() as session:
            row = session.get(SegmentRow, (name, segment))
            if row is None or row.version is None:
                known = ", ".join(sorted({version.segment for version, _ in self._all(session)}))
                if known:
                    raise DriftguardError(f"name a segment of {name} with --segment: {known}")
                which = f"for a segment {segment!r}" if segment else "yet"
                raise DriftguardError(f"the monitor {name} has no reference {which}")
            version = session.get(
                VersionRow, (name, segment, row.version if number is None else number)
            )
        if version is None:
            raise DriftguardError(f"there is no version {number}; see `driftguard versions list`")
        return version

    def all(self) -> list[tuple[VersionRow, bool]]:
        """Each version, and whether it is in use."""
        with self._ledger.begin() as session:
            return self._all(session)

    def sync(self, arriving: Collection[str] = ()) -> Roster:
        """Make a version of each configured file that is new or rebuilt, and put it in use."""
        files = find_reference_files(self.monitor)
        own_files = has_one_per_segment(self.monitor)
        if not own_files:
            with self._ledger.begin() as session:
                query = select(SegmentRow.name).filter_by(monitor=self.monitor.name)
                # The nameless segment is made before any image shows whether there are others.
                real = (SegmentRow.name != "") | SegmentRow.last_arrival.is_not(None)
                known = session.scalars(query.where(real))
                files = dict.fromkeys(sorted({*known, *arriving}) or [""], files[""])
        roster = Roster()
        for segment, file in files.items():
            try:
                self._follow_file(segment, file)
                roster.active[segment] = self.get(segment)
            except DriftguardError as error:
                if not own_files or isinstance(error, ConnectionError):
                    raise
                roster.unusable[segment] = str(error)
        return roster

    def promote(self, segment: str, number: int) -> VersionRow:
        version = self.get(segment, number)
        with self._ledger.begin() as session:
            self._promote(session, session.merge(version))
        return version

    def roll_back(self, segment: str) -> VersionRow:
        current = self.get(segment)
        if current.replaced is None:
            raise DriftguardError(f"version {current.number} replaced no other version")
        earlier = self.get(segment, current.replaced)
        with self._ledger.begin() as session:
            self._put_in_use(session, earlier)
        return earlier

    def accept(self, numbers: Sequence[int], *, add: bool) -> list[VersionRow]:
        """A new version for each segment from these windows' stored scores; no image is read."""
        from driftguard.features.scores import Scores
        from driftguard.reference.reference import Reference
        from driftguard.stats.time_order import PARTS

        by_segment: dict[str, list[int]] = {}
        varying = set()
        with self._ledger.begin() as session:
            for number in sorted(set(numbers)):
                window = session.get(WindowRow, (self.monitor.name, number))
                if window is None:
                    raise DriftguardError(f"there is no window {number}; see `driftguard history`")
                by_segment.setdefault(window.segment, []).append(number)
                if window.result["calibration"] == "time_order":
                    varying.add(window.segment)
        versions = []
        for segment, windows in by_segment.items():
            current = self.get(segment)
            reference = self.load(current)
            scores = Scores.concat([Scores.load(self._folder.scores(n)) for n in windows])
            origin = f"windows {', '.join(map(str, windows))}"
            if add:
                reference = reference.extended(scores)
                origin = f"version {current.number} and {origin}"
            else:
                reference = Reference.build(scores, settings=reference.settings, ordered=True)
                if segment in varying and len(windows) < PARTS:
                    warn(
                        f"These images vary over time, and {origin} may not show all that is "
                        f"normal: expect false alerts. Accept {PARTS} or more windows that span "
                        "day, night and every product, or keep the old normal too with --add."
                    )
            with TemporaryDirectory() as scratch:
                reference.save(file := Path(scratch, "accepted.ref"))
                versions.append(self._store(segment, file.read_bytes(), reference, origin))
        with self._ledger.begin() as session:
            for version in versions:
                self._add(session, version)
        return versions

    def _all(self, session: Session) -> list[tuple[VersionRow, bool]]:
        name = self.monitor.name
        query = select(VersionRow).filter_by(monitor=name)
        return [
            (version, segment_row(session, name, version.segment).version == version.number)
            for version in session.scalars(query.order_by(VersionRow.segment, VersionRow.number))
        ]

    def _follow_file(self, segment: str, file: ListedFile) -> None:
        stamp = f"{file.name} {file.version}"
        with self._ledger.begin() as session:
            known = segment_row(session, self.monitor.name, segment)
        has_copy = known.file_sha256 and exists(self._folder.reference(known.file_sha256))
        if known.file_stamp == stamp and has_copy:
            return
        with reaching(file.name):
            content = file.place.filesystem.cat_file(file.place.path)
        sha256, version = hashlib.sha256(content).hexdigest(), None
        if sha256 != known.file_sha256:
            version = self._store(segment, content, _open(content, file.name), file.name)
        elif not has_copy:  # the ledger has outlived a worker's disk
            write_atomically(self._folder.reference(sha256), content)
        with self._ledger.begin() as session:
            row = segment_row(session, self.monitor.name, segment)
            row.file_stamp, row.file_sha256 = stamp, sha256
            if version:
                self._add(session, version)

    def _store(self, segment: str, content: bytes, reference: Reference, origin: str) -> VersionRow:
        fingerprint = asdict(reference.scores.fingerprint)
        del fingerprint["weights"]  # only a name; the hash is there too
        version = VersionRow(
            monitor=self.monitor.name,
            segment=segment,
            sha256=hashlib.sha256(content).hexdigest(),
            fingerprint=json.dumps(fingerprint, sort_keys=True),
            n_images=reference.info.n_images,
            origin=origin,
            created=self._now,
        )
        write_atomically(self.location(version), content)
        return version

    def _add(self, session: Session, version: VersionRow) -> None:
        latest = select(func.max(VersionRow.number)).filter_by(
            monitor=version.monitor, segment=version.segment
        )
        version.number = (session.scalar(latest) or 0) + 1
        session.add(version)
        self._promote(session, version)

    def _promote(self, session: Session, version: VersionRow) -> None:
        in_use = segment_row(session, version.monitor, version.segment).version
        if in_use != version.number:
            version.replaced = in_use
            self._put_in_use(session, version)

    def _put_in_use(self, session: Session, version: VersionRow) -> None:
        """Evidence against the old reference says nothing about the new one."""
        row = segment_row(session, version.monitor, version.segment)
        row.version = version.number
        row.evidence, row.evidence_since, row.faint, row.calm_windows = 0.0, None, False, 0
        incidents = Incidents(session, self.monitor, self._now)
        news = f"Version {version.number} of the reference now defines what is normal."
        incidents.close("drift", version.segment, news)
        self.changes += incidents.changes


def _open(content: bytes, name: str) -> Reference:
    """These very bytes: the file itself may have been rebuilt since they were read."""
    from driftguard.reference.reference import Reference

    with TemporaryDirectory() as scratch:
        (copy := Path(scratch, "configured.ref")).write_bytes(content)
        try:
            return Reference.load(copy, device="cpu")
        except DriftguardError as error:
            raise DriftguardError(f"{name}: {str(error).replace(str(copy), 'the file')}") from None
