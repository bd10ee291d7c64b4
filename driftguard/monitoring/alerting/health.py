"""Incidents about the source itself: silence, unreadable files, and images lost or unjudged."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from driftguard.monitoring.alerting.incidents import Incidents, Kind
from driftguard.monitoring.alerting.messages import format_time, plain
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.config.working_hours import working_time
from driftguard.monitoring.ledger.schema import ImageRow, SegmentRow, newest_windows, segment_row
from driftguard.monitoring.references.files import reference_location
from driftguard.monitoring.references.versions import Roster
from driftguard.monitoring.sources.arrivals import Arrival
from driftguard.rendering.verdict import Verdict
from driftguard.storage.names import public_name

MIN_FILES = 10  # before their unreadable share is judged
MAX_FILES_NAMED = 5
JUMP = 0.1  # above the usual share opens an incident; half of it keeps one open
JUMP_P_VALUE = 1e-3
LEAST_USUAL_SHARE = 0.01
# In a row. The second keeps a night with a trickle of images from paging anyone.
UNJUDGED_WINDOWS, UNJUDGED_IMAGES = 3, 50
DROPPED_SHARE, MIN_DROPPED = 0.05, 10  # in one pass; half of that share keeps an incident open
MAX_UNKNOWN_SEGMENTS = 100  # open at once; a wrong pattern can make a segment of every file

_OF_WATCHED_SEGMENTS: tuple[Kind, ...] = ("drift", "silence", "unreadable", "no_verdict", "misfit")


def check_silence(
    incidents: Incidents,
    monitor: Monitor,
    segment: SegmentRow,
    watched_since: datetime,
    now: datetime,
) -> None:
    since = segment.last_arrival or watched_since
    quiet = working_time(monitor.working_hours, monitor.zone, since, now)
    if monitor.silence and quiet >= monitor.silence:
        news = f"No image has arrived since {format_time(since, monitor.zone)}."
        incidents.open("silence", segment.name, news)
    else:
        incidents.close("silence", segment.name, "The source is no longer silent.")


def check_unreadable_share(
    session: Session, incidents: Incidents, segment: SegmentRow, unsettled_since: datetime | None
) -> None:
    """Judge the files that arrived since the last tally, up to the first that is still unsettled.

    Readable files are taken at once and others later, so going further would understate the share.
    """
    fresh = [
        ImageRow.monitor == segment.monitor,
        ImageRow.segment == segment.name,
        ImageRow.backfill.is_(False),
    ]
    if segment.tallied_until:
        fresh.append(ImageRow.arrived > segment.tallied_until)
    if unsettled_since:
        fresh.append(ImageRow.arrived < unsettled_since)
    counts = (
        func.count(ImageRow.chunk_row),
        func.count(ImageRow.problem),
        func.max(ImageRow.arrived),
    )
    readable, unreadable, latest = session.execute(select(*counts).where(*fresh)).one()
    files = readable + unreadable
    if files < MIN_FILES:
        return
    segment.tallied_until = latest
    usual = segment.usual_unreadable / max(1, segment.usual_files)
    figures = (
        f"{unreadable} of the latest {files} files are unreadable; the usual share is {usual:.0%}."
    )
    excess = unreadable / files - usual
    if incidents.find("unreadable", segment.name):
        troubled = excess > JUMP / 2
    else:
        troubled = excess > JUMP and _chance_of(unreadable, files, usual) < JUMP_P_VALUE
    if troubled:
        examples = select(ImageRow).where(*fresh, ImageRow.problem.is_not(None))
        named = session.scalars(examples.order_by(ImageRow.id).limit(MAX_FILES_NAMED))
        listed = [plain(f"Unreadable: {file.name}: {file.problem}") for file in named]
        rest = f"To list them all: driftguard unreadable CONFIG --monitor {segment.monitor}"
        incidents.open("unreadable", segment.name, "\n".join([figures, *listed, rest]))
    else:
        incidents.close("unreadable", segment.name, figures)
        segment.usual_files += files
        segment.usual_unreadable += unreadable


def _chance_of(unreadable: int, files: int, usual: float) -> float:
    from scipy.special import bdtrc

    return float(bdtrc(unreadable - 1, files, max(usual, LEAST_USUAL_SHARE)))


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


def check_verdicts(session: Session, incidents: Incidents, segment: SegmentRow) -> None:
    """A monitor whose windows are all too small would stay quiet whatever happened."""
    query = newest_windows(segment.monitor, segment.name).filter_by(backfill=False)
    results = [window.result for window in session.scalars(query.limit(UNJUDGED_IMAGES))]
    unjudged = list(takewhile(lambda result: result["status"] == "insufficient_data", results))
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
    full_scan: bool,
) -> None:
    """Strays stay in the source, and are taken once their segment has a reference."""
    by_segment = defaultdict(list)
    for arrival in strays:
        by_segment[arrival.segment].append(arrival)
    for segment in sorted(by_segment)[:MAX_UNKNOWN_SEGMENTS]:
        if not segment:
            cause = "neither `pattern` nor a column gives them a segment"
        elif not (cause := roster.unusable.get(segment, "")):
            cause = f"there is no reference at {public_name(reference_location(monitor, segment))}"
        arrivals = by_segment[segment]
        news = f"{len(arrivals)} images, such as {arrivals[0].name}, are not being judged: {cause}"
        incidents.open("unknown_segment", segment, plain(news))
    for incident in incidents.all_open():
        if incident.kind != "unknown_segment" or incident.segment in by_segment:
            continue
        if full_scan or incident.segment in roster.active:
            incidents.close("unknown_segment", incident.segment, "No images are left unjudged.")


def close_unwatched(session: Session, incidents: Incidents, watched: Collection[str]) -> None:
    for segment in session.scalars(select(SegmentRow).filter_by(monitor=incidents.monitor)):
        segment.retired = segment.name not in watched
    for incident in incidents.all_open():
        for kind in _OF_WATCHED_SEGMENTS:
            if incident.kind == kind and incident.segment not in watched:
                incidents.close(kind, incident.segment, "This segment is no longer watched.")
                segment_row(session, incident.monitor, incident.segment).forget_drift()
