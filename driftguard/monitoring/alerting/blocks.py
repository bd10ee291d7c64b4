"""Sending through Prefect's notification blocks."""

import logging
from typing import Any

import httpx
from apprise.plugins.opsgenie import NotifyOpsgenie
from apprise.plugins.pagerduty import NotifyPagerDuty

from driftguard.errors import DriftguardError
from driftguard.monitoring.alerting import services
from driftguard.monitoring.alerting.message import Message
from driftguard.monitoring.alerting.pacing import paced
from driftguard.monitoring.alerting.refusal import Refusal, in_time
from driftguard.monitoring.alerting.shortening import shorten
from driftguard.monitoring.config.secrets import load_block

# Blocks cut nothing, and these vendors refuse more characters.
_LENGTHS = {"twilio-sms": 1600, "discord-webhook": 2000, "mattermost-webhook": 4000}
_USUAL_LENGTH = 32_000
_PAUSE_SECONDS = 1.2
_AS_PREFECT = services.asset(
    app_id="Prefect Notifications", app_desc="Prefect Notifications", app_url="https://prefect.io"
)


def send(slug: str, message: Message) -> None:
    block, kind = load_block(slug), slug.partition("/")[0]
    if not hasattr(block, "notify"):
        raise DriftguardError(f"the Prefect block {slug} is not a notification block")
    logging.getLogger("apprise").disabled = True
    try:
        if kind in _AS_SERVICE:
            services.send(_AS_SERVICE[kind](block), message)
        elif kind == "custom-webhook":
            _post_with_fields(block, message)
        else:
            if getattr(block, "notify_type", None) == "info":  # the default
                block.notify_type = message.level
            with paced(kind, _PAUSE_SECONDS):
                _notify(block, message, _LENGTHS.get(kind, _USUAL_LENGTH))
    except Refusal:
        raise
    except Exception as error:  # its text can hold the whole URL
        raise DriftguardError(f"the block could not send ({type(error).__name__})") from None


def _notify(block: Any, message: Message, length: int = _USUAL_LENGTH) -> None:
    title, body = shorten(message, lambda title, body: len(f"# {title}\r\n{body}") <= length)
    # Prefect has no public way to give a block the asset that lets the process exit.
    if (client := getattr(block, "_apprise_client", None)) is not None:
        for part in (client, *client):
            part.asset = _AS_PREFECT

    def notify() -> None:
        with block.raise_on_failure():
            block.notify(body, subject=title, _sync=True)

    in_time(notify)


def _post_with_fields(block: Any, message: Message) -> None:
    if block.json_data is not None and message.fields:
        # Through placeholders, so that a segment named {{token}} is not taken for one.
        values = {f"driftguard_{name}": value for name, value in message.fields.items()}
        fields = {name: f"{{{{driftguard_{name}}}}}" for name in message.fields}
        secrets = type(block.secrets)(block.secrets.get_secret_value() | values)
        fuller = {"json_data": fields | block.json_data, "secrets": secrets}
        try:
            return _notify(block.model_copy(update=fuller), message)
        except httpx.HTTPStatusError as error:
            if error.response.status_code not in (400, 422):  # of one that wants nothing else
                raise
    return _notify(block, message)


def _pagerduty(block: Any) -> Any:
    return NotifyPagerDuty(
        apikey=block.api_key.get_secret_value(),
        integrationkey=block.integration_key.get_secret_value(),
        source=block.source,
        component=block.component,
        group=block.group,
        class_id=block.class_id,
        region_name=block.region_name,
        click=block.clickable_url and str(block.clickable_url),
        include_image=block.include_image,
        details=block.custom_details,
        # Its default, "info", would make every page one of low urgency.
        severity="warning" if block.notify_type == "warning" else None,
        asset=_AS_PREFECT,
    )


def _opsgenie(block: Any) -> Any:
    responders = {
        "@": block.target_user,
        "#": block.target_team,
        "*": block.target_schedule,
        "^": block.target_escalation,
    }
    return NotifyOpsgenie(
        apikey=block.apikey.get_secret_value(),
        targets=[sign + name for sign, names in responders.items() for name in names or ()],
        region_name=block.region_name,
        details=block.details,
        priority=block.priority,
        alias=block.alias,
        entity=block.entity,
        batch=block.batch,
        tags=block.tags,
        asset=_AS_PREFECT,
    )


def _teams(block: Any) -> Any:
    (service,) = services.services_at(block.url.get_secret_value())
    service.include_image, service.wrap = block.include_image, block.wrap
    return service


# Their own `notify` has no key to join or resolve an incident by, and no links for a card.
_AS_SERVICE = {
    "pager-duty-webhook": _pagerduty,
    "opsgenie-webhook": _opsgenie,
    "ms-teams-webhook": _teams,
}
