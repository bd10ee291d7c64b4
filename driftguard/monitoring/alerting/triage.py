"""What an on-call service is told of its queue: nothing stale, and many at once as one incident."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from driftguard.monitoring.alerting.dispatches import Dispatch
from driftguard.monitoring.alerting.fields import crowd_key
from driftguard.monitoring.alerting.messages import ENDS
from driftguard.monitoring.ledger.schema import AlertRow, IncidentRow

MAX_OWN_INCIDENTS = 10  # of one kind in one pass
_OPENINGS = ("opened", "mentioned")
_JOINED = "joined"  # no news, but the record of an incident's crowd, whose key is in `detail`


def triage(session: Session, queue: Sequence[AlertRow], now: datetime) -> list[Dispatch]:
    """The most urgent first. An alert that is in none of them need not be sent."""
    crowds, open_crowds = _crowds(session, queue[0])
    untold = {each.incident_id for each in queue if each.event in _OPENINGS and not each.attempts}
    live = [alert for alert in queue if _is_live(alert, now)]
    newcomers = [alert for alert in live if alert.event in _OPENINGS and not alert.attempts]
    for alert in _too_many(session, newcomers, now):
        crowds[alert.incident_id] = crowd_key(alert.incident, now)
    untold -= {alert.incident_id for alert in newcomers}
    open_crowds |= {crowds.get(each.incident_id) for each in live if not each.incident.closed}

    of_incident = defaultdict(list)
    for alert in live:
        of_incident[alert.incident_id].append(alert)
    for alert in queue:
        is_needed = alert.event in ENDS and alert.incident_id not in untold
        crowd = crowds.get(alert.incident_id)
        if is_needed and not (crowd and crowd in open_crowds):
            of_incident[alert.incident_id].append(alert)
    return sorted(_shared(of_incident, crowds), key=_urgency)


def joining(dispatch: Dispatch, now: datetime) -> list[AlertRow]:
    """The records to store before it is sent, so that its crowd is resolved whatever happens."""
    return [
        AlertRow(
            incident_id=alert.incident_id,
            event=_JOINED,
            detail=dispatch.crowd,
            channel=alert.channel,
            created=now,
            delivered=now,
        )
        for alert in (*dispatch.alerts, *dispatch.outdated)
        if dispatch.crowd and alert.event == "opened" and not alert.attempts
    ]


def any_page_open(session: Session, channel: str) -> bool:
    """Of any monitor, among those that the channel may have heard of."""
    tried = select(AlertRow.id).filter_by(channel=channel).where(AlertRow.attempts > 0)
    query = tried.join(IncidentRow).filter_by(closed=None, severity="page")
    return session.scalar(query.limit(1)) is not None


def _is_live(alert: AlertRow, now: datetime) -> bool:
    """Whether it is to trigger. What began and ended within this pass is not stale, but news."""
    if alert.event in ENDS:
        return False
    is_fresh = alert.event in ("opened", "worsened") and alert.created == now
    return alert.incident.closed is None or is_fresh or alert.event == "mentioned"


def _crowds(session: Session, sample: AlertRow) -> tuple[dict[int, str], set[str | None]]:
    """The crowd of each incident that is in one, and the crowds that have an open member.

    Another channel's record counts where this one had no opening, as after a change of its URL.
    """
    opened_here = select(AlertRow.incident_id).filter_by(channel=sample.channel, event="opened")
    is_here = AlertRow.channel == sample.channel
    query = (
        select(AlertRow.incident_id, AlertRow.detail, IncidentRow.closed)
        .join(IncidentRow)
        .where(IncidentRow.monitor == sample.incident.monitor, AlertRow.event == _JOINED)
        .where(is_here | AlertRow.incident_id.not_in(opened_here))
    )
    records = session.execute(query).all()
    crowds = {incident: crowd for incident, crowd, _ in records}
    return crowds, {crowds[incident] for incident, _, closed in records if not closed}


def _too_many(session: Session, openings: Sequence[AlertRow], now: datetime) -> list[AlertRow]:
    """Those of a kind that has more than its share of incidents in this pass."""
    if not openings:
        return []
    told = (
        select(IncidentRow.kind, IncidentRow.severity)
        .filter_by(monitor=openings[0].incident.monitor)
        .join(AlertRow)
        .filter_by(channel=openings[0].channel, delivered=now)
        .where(AlertRow.event.in_(_OPENINGS), AlertRow.attempts > 0)
    )
    kinds = [(alert.incident.kind, alert.incident.severity) for alert in openings]
    counts = Counter([*kinds, *((kind, severity) for kind, severity in session.execute(told))])
    return [
        alert
        for alert, kind in zip(openings, kinds, strict=True)
        if counts[kind] > MAX_OWN_INCIDENTS
    ]


def _shared(of_incident: dict[int, list[AlertRow]], crowds: dict[int, str]) -> list[Dispatch]:
    """Each incident's latest trigger and its end, together with the same news of its crowd."""
    messages: dict[tuple[str | int, str], tuple[list[AlertRow], list[AlertRow]]]
    messages = defaultdict(lambda: ([], []))
    for incident, alerts in of_incident.items():
        triggers = [alert for alert in alerts if alert.event not in ENDS]
        for run in filter(None, (triggers, alerts[len(triggers) :])):
            told, outdated = messages[crowds.get(incident, incident), run[-1].event]
            told.append(run[-1])
            outdated += run[:-1]
    return [
        Dispatch(told, outdated, crowd=key if isinstance(key, str) else None)
        for (key, _), (told, outdated) in messages.items()
    ]


def _urgency(dispatch: Dispatch) -> tuple[bool, bool, bool]:
    first = dispatch.alerts[0]
    return first.event == "reminder", first.event in ENDS, first.incident.severity != "page"
