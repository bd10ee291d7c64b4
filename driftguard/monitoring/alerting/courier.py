"""One round of sending to one channel."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from time import monotonic

from sqlalchemy import update
from sqlalchemy.orm import Session

from driftguard.errors import DriftguardError
from driftguard.monitoring.alerting.channels import Channel
from driftguard.monitoring.alerting.digest import compose_digest
from driftguard.monitoring.alerting.dispatches import Dispatch, dispatches
from driftguard.monitoring.alerting.incidents import is_page
from driftguard.monitoring.alerting.message import Message
from driftguard.monitoring.alerting.messages import compose
from driftguard.monitoring.alerting.refusal import may_be_the_pictures
from driftguard.monitoring.alerting.triage import any_page_open, joining, triage
from driftguard.monitoring.config.file import Config, Monitor
from driftguard.monitoring.ledger.database import VALUES_PER_QUERY, Ledger
from driftguard.monitoring.ledger.schema import AlertRow
from driftguard.monitoring.ledger.state_folder import StateFolder
from driftguard.monitoring.pictures import read_picture
from driftguard.storage.deadline import within

ROUND_SECONDS = 30  # after which no message is begun; the rest follow in the next round
_PICTURE_SECONDS = 5
_MAX_PICTURED = 3  # segments of a message


@dataclass
class Courier:
    ledger: Ledger
    config: Config
    monitor: Monitor
    now: datetime
    channel: Channel
    queue: Sequence[AlertRow]

    sent: int = 0
    failure: str | None = None

    def deliver(self) -> None:
        """Stops at the first failure, since a later message must not overtake that one."""
        try:  # only now, since a channel may be a secret until it is used
            on_call = self.channel.keeps_incidents()
            takes_notices = self.monitor.notices is not None or not self.channel.wakes_people()
        except DriftguardError as error:
            self._fail(self.queue, error)
            return
        plan = self._plan(on_call, takes_notices)
        until = monotonic() + ROUND_SECONDS
        for dispatch in plan:
            self._send(dispatch, self._message(dispatch, on_call))
            if self.failure or (monotonic() > until and dispatch is not plan[-1]):
                return
        # Last, since a message of this round may be what makes them needless.
        planned = {alert.id for each in plan for alert in (*each.alerts, *each.outdated)}
        if needless := [alert for alert in self.queue if alert.id not in planned]:
            with self.ledger.begin() as session:
                _update(session, needless, delivered=self.now)

    def _plan(self, on_call: bool, takes_notices: bool) -> list[Dispatch]:
        # The one would trigger an incident, and the other only resolves one.
        useless = "eased" if on_call else "superseded"
        wanted = [
            alert
            for alert in self.queue
            if alert.event != useless and (takes_notices or is_page(alert.incident, alert.event))
        ]
        if wanted and on_call:
            with self.ledger.reading() as session:
                return triage(session, wanted, self.now)
        return dispatches(wanted, self.now)

    def _message(self, dispatch: Dispatch, on_call: bool) -> Message:
        if dispatch.is_digest:
            return compose_digest(self.config, self.monitor, dispatch.alerts)
        message = compose(self.config, self.monitor, dispatch.alerts)
        if on_call:
            with self.ledger.reading() as session:
                others_open = any_page_open(session, self.channel.key)
            key = dispatch.crowd or message.incident_key
            return replace(message, incident_key=key, others_open=others_open)
        with suppress(TimeoutError):  # the alert matters more
            pictures = within(_PICTURE_SECONDS, partial(self._pictures, dispatch.alerts))
            message = replace(message, pictures=pictures)
        return message

    def _send(self, dispatch: Dispatch, message: Message) -> None:
        alerts = [*dispatch.alerts, *dispatch.outdated]
        # Counted first. So whatever may have arrived is known, to be resolved later, and a ledger
        # that takes no write does not have the same message sent in every pass.
        with self.ledger.begin() as session:
            _update(session, alerts, attempts=AlertRow.attempts + 1)
            session.add_all(joining(dispatch, self.now))
        try:
            self.channel.send(message)
        except DriftguardError as error:
            self._fail(alerts, error)
            return
        self.sent += 1
        with self.ledger.begin() as session:
            _update(session, alerts, delivered=self.now)

    def _fail(self, alerts: Sequence[AlertRow], error: DriftguardError) -> None:
        self.failure = str(error)
        with self.ledger.begin() as session:
            _update(session, alerts, last_error=self.failure)

    def _pictures(self, alerts: Sequence[AlertRow]) -> dict[str, bytes]:
        pictures: dict[str, bytes] = {}
        if not self.monitor.alert_pictures or alerts[0].incident.kind != "drift":
            return pictures
        if may_be_the_pictures(alerts[0].last_error):
            return pictures
        folder = StateFolder(self.config, self.monitor.name)
        for alert in alerts[:_MAX_PICTURED]:
            if alert.event not in ("opened", "worsened") or alert.window_number is None:
                continue
            where = alert.incident.segment or self.monitor.name
            where = re.sub(r"[^\w-]", "_", where, flags=re.ASCII)
            for name in ("before", "after"):
                with suppress(OSError):
                    if picture := read_picture(folder, alert.window_number, name):
                        pictures[f"{where[:60]}-{alert.window_number}-{name}.jpg"] = picture
        return pictures


def _update(session: Session, alerts: Sequence[AlertRow], **values: object) -> None:
    for start in range(0, len(alerts), VALUES_PER_QUERY):
        ids = [alert.id for alert in alerts[start : start + VALUES_PER_QUERY]]
        session.connection().execute(update(AlertRow).where(AlertRow.id.in_(ids)).values(**values))
