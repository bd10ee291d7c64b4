"""Incidents about the source itself: silence, unreadable files, and images lost or unjudged."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from driftguard.monitoring.alerting.incidents import Incidents, Kind
from driftguard.monitoring.alerting.messages import RETIRED, format_time, plain
from driftguard.monitoring.alerting.unreadable import UnreadableCheck
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.config.working_hours import working_time
from driftguard.monitoring.ledger.clock import has_just_leapt_far
from driftguard.monitoring.ledger.queries import monitor_row, newest_windows
from driftguard.monitoring.ledger.schema import SegmentRow, WindowRow
from driftguard.monitoring.references.files import reference_location
from driftguard.monitoring.references.versions import Roster
from driftguard.monitoring.sources.arrivals import Arrival
from driftguard.rendering.verdict import Verdict
from driftguard.storage.listing import Gap
from driftguard.storage.names import public_name

# In a row. The second keeps a night with a trickle of images from paging anyone.
UNJUDGED_WINDOWS, UNJUDGED_IMAGES = 3, 50
DROPPED_SHARE, MIN_DROPPED = 0.05, 10  # in one pass; half of that share keeps an incident open
MAX_UNKNOWN_SEGMENTS = 100  # open at once; a wrong pattern can make a segment of every file

_OF_WATCHED_SEGMENTS: tuple[Kind, ...] = ("drift", "silence", "unreadable", "no_verdict", "misfit")


def check_segments(
    session: Session,
    incidents: Incidents,
    monitor: Monitor,
    roster: Roster,
    now: datetime,
    gaps: Mapping[Gap, datetime],
    were_out_of_reach: Collection[str],
) -> None:
    """A segment to which nothing has happened costs no query."""
    rows = session.scalars(select(SegmentRow).filter_by(monitor=monitor.name))
    segments = {row.name: row for row in rows}
    silent = {each.segment for each in incidents.all_open() if each.kind == "silence"}
    unreadable = UnreadableCheck(session, incidents, monitor, now)
    hidden, judged = _hidden_by(gaps, segments), _newly_judged(session, monitor.name, now)
    hidden |= roster.without_file  # a camera that is being retired is expected to stop
    if has_just_leapt_far(monitor_row(session, monitor.name), now):
        hidden.update(segments)
    for name, version in roster.active.items():
        segment = segments[name]
        since = segment.last_arrival or version.created
        quiet = working_time(monitor.working_hours, monitor.zone, since, now)
        is_quiet = monitor.silence and quiet >= monitor.silence
        if is_quiet and unreadable.explains_silence(segment, since):
            is_quiet = False
        else:
            unreadable.check_share(segment, was_out_of_reach=name in were_out_of_reach)
        if is_quiet and name not in hidden:
            news = f"No image has arrived since {format_time(since, monitor.zone)}."
            incidents.open("silence", name, news)
        elif name in silent and not is_quiet:
            incidents.close("silence", name, "The source is no longer silent.")
        if name in judged:
            _check_verdicts(session, incidents, segment)
    unreadable.check_gaps(gaps, segments)
    watched = {*roster.active, *roster.unusable}
    retire(incidents, [row for name, row in segments.items() if name not in watched])
    for name in watched & segments.keys():
        row = segments[name]
        row.retired = False
        row.file_missing_since = (
            (row.file_missing_since or now) if name in roster.without_file else None
        )


def retire(incidents: Incidents, segments: Collection[SegmentRow]) -> None:
    by_name = {segment.name: segment for segment in segments}
    for segment in segments:
        segment.retired = True
    for incident in incidents.all_open():
        for kind in _OF_WATCHED_SEGMENTS:
            if incident.kind == kind and incident.segment in by_name:
                incidents.close(kind, incident.segment, RETIRED)
                by_name[incident.segment].forget_drift()


def _hidden_by(gaps: Mapping[Gap, datetime], segments: Mapping[str, SegmentRow]) -> set[str]:
    """Segments whose images may be arriving in a gap: they stopped when it appeared."""
    latest = max(filter(None, (row.last_arrival for row in segments.values())), default=None)
    hidden: set[str] = set()
    for gap, since in gaps.items():
        if named := segments.keys() & gap.relative.rstrip("/").split("/"):
            hidden.update(name for name in named if since >= (segments[name].last_arrival or since))
        elif since >= (latest or since):
            return set(segments)
    return hidden


def _newly_judged(session: Session, monitor: str, now: datetime) -> set[str]:
    """Segments with a window that no health check has seen."""
    query = select(WindowRow.segment).filter_by(monitor=monitor)
    if checked := monitor_row(session, monitor).last_success:
        query = query.where(WindowRow.judged > min(checked, now - timedelta.resolution))
    return set(session.scalars(query))


def check_drops(incidents: Incidents, dropped: Counter[str], arrived: int) -> None:
    """Images are dropped when a service is busiest, so the rest are no fair sample."""
    lost = dropped.total()
    if not (logged := lost + arrived):
        return
    figures = f"{lost:,} of the latest {logged:,} images that were logged are not in the spool."
    if incidents.find("dropped", ""):
        troubled = lost / logged > DROPPED_SHARE / 2
    else:
        troubled = lost / logged > DROPPED_SHARE and (lost >= MIN_DROPPED or not arrived)
    if troubled:
        reasons = (f"{count:,} because {plain(why)}." for why, count in dropped.most_common(3))
        incidents.open("dropped", "", "\n".join([figures, *reasons]))
    else:
        incidents.close("dropped", "", figures)


def _check_verdicts(session: Session, incidents: Incidents, segment: SegmentRow) -> None:
    """A monitor whose windows are all too small would stay quiet whatever happened."""
    query = newest_windows(segment.monitor, segment.name).filter_by(backfill=False)
    latest = query.with_only_columns(WindowRow.result)
    for count in (1, UNJUDGED_IMAGES):
        results = session.scalars(latest.limit(count)).all()
        unjudged = list(takewhile(lambda result: result["status"] == "insufficient_data", results))
        if not unjudged:
            break
    images = sum(result["n_images"] for result in unjudged)
    if not unjudged:
        incidents.close("no_verdict", segment.name, "The latest window has a verdict.")
    elif _mostly_unreadable(unjudged[0]) and incidents.find("unreadable", segment.name):
        return  # which says why
    elif len(unjudged) >= UNJUDGED_WINDOWS and images >= UNJUDGED_IMAGES:
        news = f"The latest {len(unjudged)} windows went unjudged; a larger `window` may help."
        incidents.open("no_verdict", segment.name, f"{news}\n{unjudged[0]['summary']}")


def _mostly_unreadable(result: dict[str, Any]) -> bool:
    return bool(len(result["skipped"]) > result["n_images"])


def check_fit(incidents: Incidents, segment: str, result: Verdict) -> None:
    if result.misfits:
        news = f"Some of what is logged has no part in the verdict. {' '.join(result.misfits)}"
        incidents.open("misfit", segment, plain(news))
    elif result.n_images:
        incidents.close("misfit", segment, "The latest window's outputs fit the reference.")


def check_unknown_segments(
    incidents: Incidents,
    monitor: Monitor,
    roster: Roster,
    strays: Sequence[Arrival],
    all_listed: bool,
) -> None:
    """Strays stay in the source, and are taken once their segment has a reference."""
    by_segment = defaultdict(list)
    for arrival in strays:
        by_segment[arrival.segment].append(arrival)
    for segment in sorted(by_segment)[:MAX_UNKNOWN_SEGMENTS]:
        if segment in roster.unusable:
            cause = roster.unusable[segment]
        elif not segment:
            cause = "neither `pattern` nor a column gives them a segment"
        else:
            cause = f"there is no reference at {public_name(reference_location(monitor, segment))}"
        arrivals = by_segment[segment]
        news = f"{len(arrivals)} images, such as {arrivals[0].name}, are not being judged: {cause}"
        incidents.open("unknown_segment", segment, plain(news))
    for incident in incidents.all_open():
        if incident.kind != "unknown_segment" or incident.segment in by_segment:
            continue
        if all_listed or incident.segment in roster.active:
            incidents.close("unknown_segment", incident.segment, "No images are left unjudged.")
