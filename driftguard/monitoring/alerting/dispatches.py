"""Which of a channel's alerts share a message."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from driftguard.monitoring.ledger.schema import AlertRow

LONG_OUTAGE = timedelta(hours=1)
MAX_STALE_MESSAGES = 2  # an alert and its all-clear say no less than a digest of them


@dataclass(frozen=True)
class Dispatch:
    """One message that is to be sent."""

    alerts: Sequence[AlertRow]  # that it tells of
    outdated: Sequence[AlertRow] = ()  # that it makes needless
    is_digest: bool = False
    crowd: str | None = None  # the key of an on-call incident that several of ours share


def dispatches(queue: Sequence[AlertRow], now: datetime) -> list[Dispatch]:
    """For a channel that people read: each piece of news, or after a long outage one digest."""
    batches = _batches(queue)
    if len(batches) > MAX_STALE_MESSAGES and now - queue[0].created >= LONG_OUTAGE:
        return [Dispatch(queue, is_digest=True)]
    return [Dispatch(batch) for batch in batches]


def _batches(queue: Sequence[AlertRow]) -> list[list[AlertRow]]:
    """Segments with the same news share a message, while each segment's news stays in order.

    Only the news of one pass does, and none joins a message that has been tried, so that a
    message which is sent again is the same message.
    """
    batches: list[list[AlertRow]] = []
    places_of_news: dict[object, list[int]] = defaultdict(list)
    latest_place: dict[tuple[str, str], int] = {}
    for alert in queue:
        incident = alert.incident
        news = incident.kind, alert.event, incident.severity, alert.created, alert.attempts > 0
        places, subject = places_of_news[news], (incident.kind, incident.segment)
        first_free = bisect_right(places, latest_place.get(subject, -1))
        if first_free == len(places):
            places.append(len(batches))
            batches.append([])
        latest_place[subject] = places[first_free]
        batches[places[first_free]].append(alert)
    return batches
