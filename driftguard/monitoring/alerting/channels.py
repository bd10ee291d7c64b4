"""Where alerts go: an Apprise URL or a Prefect notification block."""

import hashlib
import logging
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.secrets import expand_url, has_placeholder, load_block

_BLOCK = "block:"
# On-call services, phone calls and text messages, by Apprise's scheme or Prefect's block type.
_WAKES_PEOPLE = re.compile(
    r"(?:pagerduty|pagertree|opsgenie|splunk|victorops|spike|signl4|twilio|vonage|nexmo)://"
    r"|https://api\.spike\.sh/|https://alert\.victorops\.com/"
    r"|block:(?:pager-duty-webhook|opsgenie-webhook|twilio-sms)/",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    level: Literal["info", "success", "warning", "failure"]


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
            _apprise_for(setting)
        return cls(setting)

    @property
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

    def send(self, message: Message) -> None:
        """Raises DriftguardError, with no secret in it, unless the service took the message."""
        if self.setting.startswith(_BLOCK):
            _notify_block(self.setting.removeprefix(_BLOCK), message)
        elif not _apprise_for(expand_url(self.setting)).notify(
            title=message.title, body=message.body, notify_type=message.level, body_format="text"
        ):
            raise DriftguardError("the service could not be reached or refused the message")


def _apprise_for(url: str) -> Any:
    import apprise

    logging.getLogger("apprise").disabled = True  # it logs the tokens in a URL
    notifier = apprise.Apprise()
    if not notifier.add(url):
        raise DriftguardError("it is not a URL that Apprise knows, such as json://host:port/path")
    for service in notifier:
        # A message that is refused for its length would hold up the channel's queue for ever.
        if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
    return notifier


def _notify_block(slug: str, message: Message) -> None:
    block = load_block(slug)
    if not hasattr(block, "notify"):
        raise DriftguardError(f"the Prefect block {slug} is not a notification block")
    logging.getLogger("apprise").disabled = True
    try:
        with block.raise_on_failure():
            block.notify(message.body, subject=message.title, _sync=True)
    except Exception as error:  # its text can hold the whole URL
        raise DriftguardError(f"the block could not send ({type(error).__name__})") from None
