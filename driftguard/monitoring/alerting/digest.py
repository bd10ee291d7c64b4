"""One message in place of all that a channel missed: what is still open, and what is over."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from driftguard.monitoring.alerting import fields
from driftguard.monitoring.alerting.message import Level, Message, Summary, lines
from driftguard.monitoring.alerting.messages import (
    ENDS,
    Account,
    account_of,
    format_time,
    listing,
    plain,
    relief,
    shared_cause,
)
from driftguard.monitoring.alerting.shortening import named
from driftguard.monitoring.alerting.titles import TROUBLES
from driftguard.monitoring.config.file import Config, Monitor
from driftguard.monitoring.ledger.schema import AlertRow
from driftguard.monitoring.links import console_link

_ROOM_FOR_NAMES = 300  # characters, in each line about what is over


def compose_digest(config: Config, monitor: Monitor, missed: Sequence[AlertRow]) -> Message:
    latest = list({alert.incident_id: alert for alert in missed}.values())
    unheard = {alert.incident_id for alert in missed if alert.event == "opened"}
    going_on = sorted(filter(_goes_on, latest), key=lambda alert: not _pages(alert))
    over = [alert for alert in latest if not _goes_on(alert)]
    accounts = [_as_it_stands(config, monitor, alert) for alert in going_on]

    since, fleet = format_time(missed[0].created, monitor.zone), console_link(config)
    parts = [
        lines(
            f"Monitor: {monitor.name}",
            f"All segments: {fleet}" if fleet else "",
            f"This stands for {len(missed)} alerts that could not be delivered since {since}.",
        ),
        "Still open:" if accounts else "None of it is still open.",
        *listing(accounts),
        lines(*_what_is_over(over, unheard, going_on)),
    ]
    ends = [account_of(config, monitor, alert) for alert in over]
    incidents = [
        account.fields | _state_of(alert, unheard)
        for alert, account in zip(going_on + over, accounts + ends, strict=True)
    ]
    link = fleet or incidents[0]["link"]
    is_page = any(_goes_on(alert) and _pages(alert) and alert.event != "eased" for alert in missed)
    title, level = _headline(monitor, len(going_on), len(over), is_page)
    return Message(
        title,
        "\n\n".join(filter(None, parts)),
        level,
        summaries=tuple(account.summary for account in accounts),
        cause=shared_cause(going_on) or f"Alerts could not be delivered since {since}.",
        link=link,
        fields=fields.message_fields((going_on or over)[0], incidents, link) | {"event": "digest"},
    )


def _goes_on(alert: AlertRow) -> bool:
    return alert.incident.closed is None or alert.event == "mentioned"


def _pages(alert: AlertRow) -> bool:
    return alert.incident.severity == "page"


def _state_of(latest: AlertRow, unheard: set[int]) -> dict[str, str]:
    """The fields that an ordinary message has once for all its incidents."""
    if _goes_on(latest):
        event = "opened" if latest.incident_id in unheard else latest.event
    else:
        event = latest.event if latest.event in ENDS else "closed"
    return {"kind": latest.incident.kind, "severity": latest.incident.severity, "event": event}


def _as_it_stands(config: Config, monitor: Monitor, alert: AlertRow) -> Account:
    trouble = TROUBLES[alert.incident.kind][0]
    heading = f"{'Page' if _pages(alert) else 'Notice'}: {trouble}"
    account = account_of(config, monitor, alert, alert.incident.detail)
    summary = Summary(account.summary.segment or trouble, lines(heading, account.summary.text))
    return Account(lines(heading, account.text), summary, account.fields)


def _what_is_over(
    over: Sequence[AlertRow], unheard: set[int], going_on: Sequence[AlertRow]
) -> list[str]:
    again = {(alert.incident.kind, alert.incident.segment) for alert in going_on}
    segments: dict[str, Counter[str]] = defaultdict(Counter)
    for alert in over:
        incident = alert.incident
        if alert.event == "downgraded":
            news = f"Now a notice, as {relief(alert)}"
        elif incident.id in unheard or (incident.kind, incident.segment) in again:
            news = f"Came and went, {TROUBLES[incident.kind][0]}"
        else:
            news = f"Resolved, {relief(alert)}"
        segments[news][plain(incident.segment) or incident.monitor] += 1
    return [
        f"{news}: {named([_times(*each) for each in counts.items()], _ROOM_FOR_NAMES)}"
        for news, counts in sorted(segments.items(), reverse=True)
    ]


def _times(segment: str, count: int) -> str:
    return f"{segment} ({count} times)" if count > 1 else segment


def _headline(monitor: Monitor, going_on: int, over: int, is_page: bool) -> tuple[str, Level]:
    counts = f"{going_on or 'none'} still open, {over or 'none'} over"
    title = f"{monitor.name}: missed alerts: {counts}"
    if is_page:
        return f"Alert: {title}", "failure"
    return (f"Notice: {title}", "info") if going_on else (f"Resolved: {title}", "success")
