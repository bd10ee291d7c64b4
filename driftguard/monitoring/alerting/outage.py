"""Telling people that the ledger takes nothing, and so that no other alert can reach them."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from itertools import islice

from cronsim import CronSim

from driftguard.errors import DriftguardError
from driftguard.monitoring.alerting.channels import Channel
from driftguard.monitoring.alerting.delivery import Deliveries, named_channels
from driftguard.monitoring.alerting.fields import fields_without_incident
from driftguard.monitoring.alerting.message import Level, Message, lines
from driftguard.monitoring.alerting.messages import format_time, plain
from driftguard.monitoring.alerting.outage_notes import Notes
from driftguard.monitoring.config.file import Config, Monitor
from driftguard.monitoring.links import console_link
from driftguard.storage.deadline import in_background

FAILED_PASSES_TO_WAKE = 3  # a database that restarts should wake nobody
_FAILED = "failed"  # the subject of a pass's note; that of a message's is its channel
_HEADLINES: dict[str, tuple[str, Level]] = {
    "opened": ("Alert: {}: the monitor cannot use its ledger", "failure"),
    "reminder": ("Reminder: {}: the monitor cannot use its ledger", "failure"),
    "closed": ("Resolved: {}: the monitor can use its ledger again", "success"),
}


class Outage:
    """What one pass has to say of its ledger. Neither method needs it, or raises."""

    def __init__(self, config: Config, monitor: Monitor, now: datetime) -> None:
        self._config, self._monitor, self._now = config, monitor, now
        self._notes = Notes(config.state, monitor.name)

    def goes_on(self, cause: str) -> Deliveries:
        """Tell each channel once, and again every `remind`."""
        is_noted = self._notes.add(_FAILED, self._now)
        for surplus in self._notes.of(_FAILED)[FAILED_PASSES_TO_WAKE:]:
            self._notes.remove(surplus)
        return self._to_all(partial(self._tell, cause=plain(cause), is_noted=is_noted))

    def is_over(self) -> Deliveries:
        """Give the all-clear to those who were told."""
        if not self._notes.all:
            return Deliveries()
        deliveries = self._to_all(self._clear)
        owed = {channel.key for channel in self._monitor.alerts}
        for note in [*self._notes.all]:
            if note.subject not in owed:
                self._notes.remove(note)
        return deliveries

    def _tell(self, channel: Channel, cause: str, is_noted: bool) -> bool:
        told, failures = self._notes.of(channel.key), self._notes.of(_FAILED)
        if not is_noted:
            is_due = _is_first_of_its_hour(self._monitor, self._now)
        elif told:
            every = self._monitor.remind
            is_due = every is not None and abs(self._now - told[-1].time) >= every
        else:
            is_due = len(failures) >= FAILED_PASSES_TO_WAKE or not channel.wakes_people()
        if not is_due:
            return False
        since = failures[0].time if failures else self._now
        news = lines(
            f"No fault can be recorded or told: {cause}",
            "Check the free space on the ledger's disk, or its database server.",
            f"Failing since: {format_time(since, self._monitor.zone)}" if failures else "",
        )
        moment = self._now if told or not is_noted else since
        channel.send(self._message("reminder" if told else "opened", news, moment))
        if self._notes.add(channel.key, self._now):
            for note in told:
                self._notes.remove(note)
        return True

    def _clear(self, channel: Channel) -> bool:
        told, failures = self._notes.of(channel.key), self._notes.of(_FAILED)
        # An on-call service may have taken a trigger whose answer was lost.
        if not told and len(failures) >= FAILED_PASSES_TO_WAKE and channel.keeps_incidents():
            self._notes.add(channel.key, self._now)
            told = self._notes.of(channel.key)
        if told:
            news = "The latest pass succeeded, and took the images that had waited."
            channel.send(self._message("closed", news, told[-1].time))
        for note in told:
            self._notes.remove(note)
        return bool(told)

    def _to_all(self, send: Callable[[Channel], bool]) -> Deliveries:
        sending = {
            name: in_background(partial(send, channel))
            for channel, name in named_channels(self._monitor)
            if channel in self._monitor.alerts
        }
        deliveries = Deliveries()
        for name, each in sending.items():
            try:
                deliveries.sent += each.result()
            except DriftguardError as error:
                deliveries.failures.append(f"{name}: {error}; it is tried again in the next pass")
        return deliveries

    def _message(self, event: str, news: str, moment: datetime) -> Message:
        name, link, (title, level) = (
            self._monitor.name,
            console_link(self._config),
            _HEADLINES[event],
        )
        identity = f"{self._notes.key}-{event}-{moment.timestamp():.0f}"
        return Message(
            title.format(name),
            lines(f"Monitor: {name}", news),
            level,
            cause=news.partition("\n")[0],
            fields=fields_without_incident(identity, name, "ledger", event, "page", link),
            incident_key=f"driftguard-ledger-{self._notes.key}",
        )


def _is_first_of_its_hour(monitor: Monitor, now: datetime) -> bool:
    """By the monitor's schedule, for a pass that can remember nothing."""
    now = now.astimezone(monitor.zone)
    if monitor.cron is None:
        return timedelta(minutes=now.minute, seconds=now.second) < monitor.interval
    latest, previous = islice(CronSim(monitor.cron, now, reverse=True), 2)
    return bool(previous < latest.replace(minute=0))
