"""On-call services keep incidents of their own: one for each of ours, which its end resolves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx
from apprise.plugins.jira import JIRA_API_LOOKUP
from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP

from driftguard.monitoring.alerting.message import Message
from driftguard.monitoring.alerting.pacing import paced
from driftguard.monitoring.alerting.refusal import Refusal, in_time


@dataclass(frozen=True)
class _Service:
    """In the attributes of Apprise's plugin."""

    key: str = "dedup"
    calm: Mapping[str, object] = field(default_factory=dict)  # for whatever is not a page


SERVICES = {
    "PagerDuty": _Service(calm={"severity": "info"}),
    "Opsgenie": _Service("alias", {"priority": 5, "action": "new"}),
    "Jira": _Service("alias", {"priority": 5, "action": "new"}),
    "Splunk": _Service("entity_id"),
    "PagerTree": _Service("thirdparty", {"urgency": "low"}),
    "SIGNL4": _Service("external_id", {"status": None}),
    "ILert": _Service(calm={"priority": "low"}),
    "FireHydrant": _Service(calm={"level": None}),
    "IncidentIO": _Service(),
    "Squadcast": _Service(),
    "GoAlert": _Service(),
}
_ALERT_APIS = {"Opsgenie": OPSGENIE_API_LOOKUP, "Jira": JIRA_API_LOOKUP}


def tell(name: str, service: Any, message: Message, notify: Callable[[], None]) -> None:
    """Raises Refusal unless the service took the message, or needs none."""
    attributes = SERVICES[name]
    users_key = getattr(service, attributes.key)
    if name == "Splunk" and users_key == f"{service.app_id}/{service.routing_key}":
        users_key = None  # Apprise's default
    if message.is_test or not users_key:  # a test must not resolve a real incident
        setattr(service, attributes.key, message.incident_key)
    elif message.level == "success" and message.others_open:
        return  # the user's key makes one incident of them all

    if message.level != "failure":
        for attribute, value in {"action": "map", **attributes.calm}.items():
            setattr(service, attribute, value)
    if name == "PagerDuty":
        service.details = {"message": message.body, **service.details}
        if message.link and message.link.startswith("http"):
            service.click = service.click or message.link
    if name in _ALERT_APIS and message.level == "success":
        _close_by_alias(name, service, message)
    else:
        notify()


def _close_by_alias(name: str, service: Any, message: Message) -> None:
    """Apprise closes only what the same process has opened."""
    api = _ALERT_APIS[name][service.region_name]
    close = partial(
        httpx.post,
        f"{api}/{quote(service.alias, safe='')}/close",
        params={"identifierType": "alias"},
        headers={"Authorization": f"GenieKey {service.apikey}"},
        json={"source": service.app_desc, "note": message.body[: service.body_maxlen]},
        verify=service.verify_certificate,
    )
    try:
        with paced(name, service.request_rate_per_sec):
            response = in_time(close)
    except httpx.HTTPError:
        raise Refusal from None
    if not response.is_success:
        raise Refusal(response.status_code)
