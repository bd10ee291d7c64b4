"""Where alerts go: an Apprise URL or a Prefect notification block."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property

from driftguard.errors import DriftguardError
from driftguard.monitoring.alerting.message import Message
from driftguard.monitoring.alerting.refusal import Refusal
from driftguard.monitoring.config.secrets import expand_url, has_placeholder

_BLOCK = "block:"
# Those of on_call.SERVICES, by Apprise's scheme, the vendor's own URL or Prefect's block type.
_ON_CALL = (
    r"(?:pagerduty|opsgenie|jira|splunk|victorops|pagertree|signl4|ilert|firehydrant|incidentio"
    r"|squadcast|goalerts?)://"
    r"|https://(?:alert\.victorops\.com|signals\.firehydrant\.com|api\.incident\.io"
    r"|api\.(?:eu\.)?squadcast\.com)/"
    r"|block:(?:pager-duty-webhook|opsgenie-webhook)/"
)
_KEEPS_INCIDENTS = re.compile(rf"(?:^|[\s,;])(?:{_ON_CALL})", re.IGNORECASE)
_WAKES_PEOPLE = re.compile(
    rf"{_ON_CALL}|(?:spike|twilio|vonage|nexmo)://|https://api\.spike\.sh/|block:twilio-sms/",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Channel:
    setting: str = field(repr=False)  # as written; secrets are put in only to send

    @classmethod
    def parse(cls, setting: object) -> "Channel":
        if not isinstance(setting, str):
            raise DriftguardError("it must be an Apprise URL or block:TYPE/NAME, in quotes")
        setting = setting.strip()
        if setting.startswith(_BLOCK):
            if not re.fullmatch(r"block:[\w-]+/[\w-]+", setting):
                raise DriftguardError("a Prefect block is written block:TYPE/NAME")
        elif not has_placeholder(setting):
            from driftguard.monitoring.alerting.services import services_at

            services_at(setting)
        return cls(setting)

    @cached_property
    def key(self) -> str:
        """What the ledger knows this channel by."""
        return hashlib.sha256(self.setting.encode()).hexdigest()[:16]

    @property
    def label(self) -> str:
        """A name that is safe to show: the block, the placeholder or the URL's scheme."""
        match = re.match(r"block:.*|\$\{[^}]*\}|\w+://", self.setting)
        return match[0] if match else "URL"

    def wakes_people(self) -> bool:
        """Raises DriftguardError if it is a secret that cannot be looked up."""
        return _WAKES_PEOPLE.match(expand_url(self.setting)) is not None

    def keeps_incidents(self) -> bool:
        """Whether it is an on-call service that can join and resolve. Raises as `wakes_people`."""
        return _KEEPS_INCIDENTS.search(expand_url(self.setting)) is not None

    def send(self, message: Message) -> None:
        """Raises DriftguardError, with no secret in it, unless the service took the message."""
        from driftguard.monitoring.alerting import blocks, services  # Apprise is slow to import

        if self.setting.startswith(_BLOCK):
            blocks.send(self.setting.removeprefix(_BLOCK), message)
            return
        refusals: list[DriftguardError] = []
        for service in services.services_at(expand_url(self.setting)):  # it may hold several URLs
            try:
                services.send(service, message)
            except Refusal as refusal:
                refusals.append(refusal)
            except Exception as error:  # its text can hold the whole URL
                refusals.append(DriftguardError(f"it could not send ({type(error).__name__})"))
        if refusals:
            raise refusals[0]
