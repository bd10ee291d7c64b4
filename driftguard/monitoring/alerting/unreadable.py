"""Incidents about what cannot be read: a share of a segment's files, or a part of the source."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from driftguard.monitoring.alerting.incidents import Incidents
from driftguard.monitoring.alerting.messages import format_time, plain
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.schema import ImageRow, SegmentRow, Trouble, UnsettledRow
from driftguard.rendering.wording import counted
from driftguard.storage.listing import Gap

MIN_FILES = 10  # before their unreadable share is judged
MAX_FILES_NAMED = 5
JUMP = 0.1  # above the usual share opens an incident; half of it keeps one open
JUMP_P_VALUE = 1e-3
LEAST_USUAL_SHARE = 0.01
MAX_GAP_INCIDENTS = 100  # open at once


class Waiting(NamedTuple):
    name: str
    problem: str
    first_seen: datetime
    trouble: Trouble


class UnreadableCheck:
    def __init__(
        self, session: Session, incidents: Incidents, monitor: Monitor, now: datetime
    ) -> None:
        self._session, self._incidents, self._monitor, self._now = session, incidents, monitor, now
        self.open = {each.segment for each in incidents.all_open() if each.kind == "unreadable"}
        columns = (
            UnsettledRow.name,
            UnsettledRow.problem,
            UnsettledRow.first_seen,
            UnsettledRow.trouble,
        )
        query = select(UnsettledRow.segment, *columns).where(UnsettledRow.trouble != "gap")
        query = query.filter_by(monitor=monitor.name, backfill=False)
        self._waiting: dict[str, list[Waiting]] = defaultdict(list)
        for row in session.execute(query.order_by(UnsettledRow.name)):
            self._waiting[row.segment].append(Waiting(*row[1:]))

    def explains_silence(self, segment: SegmentRow, since: datetime) -> bool:
        """If files have come since then and cannot be opened, the incident says that instead."""
        last = segment.last_arrival
        files = [f for f in self._out_of_reach(segment) if not last or f.first_seen > last]
        if files:
            news = f"No image could be read since {format_time(since, self._monitor.zone)}."
            self._open(segment, news, files)
        return bool(files)

    def check_share(self, segment: SegmentRow, *, was_out_of_reach: bool) -> None:
        """Judge the files that arrived since the last tally, up to the first that is unsettled.

        Readable files are taken at once and others later, so going further would understate it.
        """
        start, out_of_reach = segment.tallied_until, self._out_of_reach(segment)
        if not out_of_reach and start and start >= (segment.last_arrival or start):
            return
        settled = self._now - self._monitor.settle
        times = (file.first_seen for file in self._waiting[segment.name])
        end = min((time for time in times if time > settled), default=None)
        fresh = [
            ImageRow.monitor == segment.monitor,
            ImageRow.segment == segment.name,
            ImageRow.backfill.is_(False),
            *([ImageRow.arrived > start] if start else []),
            *([ImageRow.arrived < end] if end else []),
        ]
        counts = func.count(ImageRow.chunk_row), func.count(ImageRow.problem)
        query = select(*counts, func.max(ImageRow.arrived)).where(*fresh)
        readable, skipped, latest = self._session.execute(query).one()
        waiting = [f for f in out_of_reach if f.first_seen <= settled]
        waiting = [f for f in waiting if not start or f.first_seen > start]
        unreadable = skipped + len(waiting)
        files, is_open = readable + unreadable, segment.name in self.open
        if files < MIN_FILES:
            if is_open and was_out_of_reach and readable and not (skipped or out_of_reach):
                self._incidents.close("unreadable", segment.name, "No file waits to be read.")
            return
        segment.tallied_until = max(filter(None, (latest, *(f.first_seen for f in waiting))))
        usual = segment.usual_unreadable / max(1, segment.usual_files)
        figures = (
            f"{unreadable} of the latest {files} files are unreadable; "
            f"the usual share is {usual:.0%}."
        )
        if _is_troubled(unreadable, files, usual, is_open):
            bad = select(ImageRow).where(*fresh, ImageRow.problem.is_not(None))
            bad = bad.order_by(ImageRow.arrived, ImageRow.id).limit(MAX_FILES_NAMED)
            self._open(segment, figures, [*self._session.scalars(bad), *waiting])
            return
        if is_open:
            news = " ".join([figures, *self._still_tried(segment)])
            self._incidents.close("unreadable", segment.name, news)
        segment.usual_files += files
        segment.usual_unreadable += unreadable

    def check_gaps(self, gaps: Mapping[Gap, datetime], segments: Collection[str]) -> None:
        """Each topmost folder has an incident of its own, so that a lasting one hides no other."""
        settled: dict[str, list[Gap]] = defaultdict(list)
        for gap, since in gaps.items():
            # A program that copies a tree may keep a folder to itself until it is done.
            if self._now - since >= self._monitor.settle or gap.topmost in self.open:
                settled[gap.topmost].append(gap)
        for place in sorted(settled)[:MAX_GAP_INCIDENTS]:
            named = [plain(str(gap)) for gap in settled[place][:MAX_FILES_NAMED]]
            news = "Some images are not being judged. They will be once they can be read."
            self._incidents.open("unreadable", place, "\n".join([news, *named, self._to_list]))
        for place in self.open.difference(segments, settled):
            self._incidents.close("unreadable", place, "Nothing there is left out any longer.")

    @property
    def _to_list(self) -> str:
        return f"To list them all: driftguard unreadable CONFIG --monitor {self._monitor.name}"

    def _out_of_reach(self, segment: SegmentRow) -> list[Waiting]:
        return [file for file in self._waiting[segment.name] if file.trouble == "out_of_reach"]

    def _still_tried(self, segment: SegmentRow) -> list[str]:
        count = len(self._out_of_reach(segment))
        return [f"Every pass tries {counted(count, 'file')} again, for a week."] if count else []

    def _open(self, segment: SegmentRow, news: str, files: Sequence[ImageRow | Waiting]) -> None:
        named = [plain(f"Unreadable: {f.name}: {f.problem}") for f in files[:MAX_FILES_NAMED]]
        lines = [news, *named, *self._still_tried(segment), self._to_list]
        self._incidents.open("unreadable", segment.name, "\n".join(lines))


def _is_troubled(unreadable: int, files: int, usual: float, is_open: bool) -> bool:
    excess = unreadable / files - usual
    if is_open or excess <= JUMP:
        return is_open and excess > JUMP / 2
    from scipy.special import bdtrc

    return bool(bdtrc(unreadable - 1, files, max(usual, LEAST_USUAL_SHARE)) < JUMP_P_VALUE)
