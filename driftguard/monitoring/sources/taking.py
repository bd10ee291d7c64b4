"""One pass over a source: finding what is new, having it scored, and judging its health."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from driftguard.monitoring.alerting import health
from driftguard.monitoring.alerting.incidents import Incidents
from driftguard.monitoring.ledger.schema import ImageRow, monitor_row, segment_row
from driftguard.monitoring.outcome import PassOutcome
from driftguard.monitoring.references.versions import Roster, Versions
from driftguard.monitoring.sources.arrivals import Arrival, Feed, Readable
from driftguard.monitoring.sources.bookmarks import LedgerBookmarks
from driftguard.monitoring.sources.intake import Intake
from driftguard.monitoring.sources.shards import ScoreShards, Shard, in_rounds


class Taking:
    def __init__(
        self, versions: Versions, now: datetime, backfill: tuple[datetime, datetime] | None
    ) -> None:
        self._ledger, self._monitor, self._versions = versions.ledger, versions.monitor, versions
        self._now, self._backfill = now, backfill
        self._feed = Feed(self._monitor, now)
        self._intake = Intake(self._ledger, self._monitor, now, backfill=backfill is not None)
        self._new: list[Arrival] = []
        self._strays: list[Arrival] = []
        self._full_scan = False
        self.roster = Roster()

    def pull(self) -> int:
        start, end = self._backfill or (self._monitor.start, None)
        horizon = None if self._backfill else self._horizon()
        self._full_scan = horizon is None
        since = max(filter(None, (start, horizon)), default=None)
        self._bookmarks = LedgerBookmarks(
            self._ledger, self._monitor, since, backfill=bool(self._backfill)
        )
        listed = self._feed.arrivals(since, end, self._bookmarks)

        def within(arrival: Arrival, end: datetime | None) -> bool:
            return not (start and arrival.time < start) and not (end and arrival.time >= end)

        # An image is taken before its file is written, so EXIF can only make its time earlier.
        new = self._intake.unseen(
            a for a in listed if within(a, None if self._feed.awaits_exif(a) else end)
        )
        new = [arrival for arrival in self._feed.timed_by_exif(new) if within(arrival, end)]
        new.sort(key=lambda arrival: arrival.time)
        self.roster = self._versions.sync({arrival.segment for arrival in new})
        self._new = [arrival for arrival in new if arrival.segment in self.roster.active]
        self._strays = [arrival for arrival in new if arrival.segment not in self.roster.active]
        return len(self._new)

    def score(self, score_shards: ScoreShards, outcome: PassOutcome) -> None:
        intake = self._intake
        to_score, left_out = intake.divide_by_sample(intake.unseen(self._new))
        changed = self._take(self._feed.open(to_score), score_shards)
        reopened = filter(None, map(self._feed.reopen, changed))
        self._take((image for image in reopened if intake.unseen([image.arrival])), score_shards)
        intake.take_unscored(left_out)
        outcome.n_taken, outcome.n_skipped = intake.tally.taken, intake.tally.skipped
        outcome.n_unsettled = len(intake.tally.unsettled)
        outcome.n_dropped = self._bookmarks.dropped.total()

    def warnings(self) -> Iterator[str]:
        yield from self._bookmarks.problems
        for reason, count in self._intake.tally.other_settings.items():
            yield f"{count} images were skipped for being {reason}"
        if self._strays:
            unknown = sorted({arrival.segment or "(none)" for arrival in self._strays})
            yield (
                f"{len(self._strays)} images wait for a reference; "
                f"unknown segments: {', '.join(unknown[:20])}"
            )

    def conclude(self, outcome: PassOutcome) -> None:
        """After a live pass has judged its windows."""
        monitor, now = self._monitor, self._now
        untaken = self._strays + self._intake.unseen(a for a in self._new if a.listed.part)
        with self._ledger.begin() as session:
            incidents = Incidents(session, monitor, now)
            self._check_health(session, incidents)
            self._bookmarks.save(session, untaken)
            if self._full_scan:
                monitor_row(session, monitor.name).last_full_scan = now
                self._intake.forget_vanished(session)
            waiting = select(func.count(ImageRow.id)).filter_by(
                monitor=monitor.name, window_number=None, problem=None
            )
            outcome.n_waiting = session.scalar(waiting) or 0
        outcome.incidents += incidents.changes

    def _check_health(self, session: Session, incidents: Incidents) -> None:
        monitor, roster = self._monitor, self.roster
        unsettled = self._intake.tally.unsettled.values()
        for name, version in roster.active.items():
            segment = segment_row(session, monitor.name, name)
            health.check_silence(incidents, monitor, segment, version.created, self._now)
            since = min((time for where, time in unsettled if where == name), default=None)
            health.check_unreadable_share(session, incidents, segment, since)
            health.check_verdicts(session, incidents, segment)
        health.check_unknown_segments(incidents, monitor, roster, self._strays, self._full_scan)
        health.check_drops(incidents, self._bookmarks.dropped, len(self._new) + len(self._strays))
        health.close_unwatched(session, incidents, {*roster.active, *roster.unusable})

    def _horizon(self) -> datetime | None:
        """Date folders that ended before this need no listing; None calls for a full scan."""
        monitor = self._monitor
        with self._ledger.begin() as session:
            row = monitor_row(session, monitor.name)
        if not (self._feed.dated and row.last_success and row.last_full_scan):
            return None
        if monitor.full_scan and self._now - row.last_full_scan >= monitor.full_scan:
            return None
        return min(row.last_success, self._now) - monitor.lateness

    def _take(self, images: Iterable[Readable], score_shards: ScoreShards) -> list[Arrival]:
        changed = []
        for parts in in_rounds(images):
            versions = [self.roster.active[part[0].arrival.segment] for part in parts]
            shards = [
                Shard(
                    self._versions.location(version),
                    self._monitor.device,
                    tuple(image.item for image in part),
                )
                for part, version in zip(parts, versions, strict=True)
            ]
            for part, version, scores in zip(parts, versions, score_shards(shards), strict=True):
                arrivals = [image.arrival for image in part]
                changed += self._intake.take(arrivals, scores, version.number)
        return changed
