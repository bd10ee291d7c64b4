"""The console's buttons."""

import threading
import warnings
from collections.abc import Callable

from fastapi import APIRouter, HTTPException, Request, Response

from driftguard.console import facts
from driftguard.console.guard import Form
from driftguard.console.pages import Name, Number, TheSite
from driftguard.console.rendering import redirect
from driftguard.console.site import NotFound, Site
from driftguard.errors import DriftguardError, DriftguardWarning
from driftguard.monitoring import links
from driftguard.monitoring.actions import Actions
from driftguard.monitoring.config.durations import parse_duration
from driftguard.monitoring.config.file import Monitor

PATIENCE_SECONDS = 20  # for a pass that is under way

router = APIRouter()
_one_at_a_time = threading.Lock()  # catching warnings is not safe across threads


@router.post("/incidents/{number}/{action}")
def on_incident(
    request: Request, site: TheSite, number: Number, action: str, form: Form
) -> Response:
    def act(actions: Actions) -> None:
        # Read again, as a second click waits here for the first.
        incident = facts.Incident.read(site, number)
        if action == "acknowledge":
            actions.acknowledge(incident=number)
        elif action == "false-alarm":
            actions.false_alarm(incident=number)
        elif action == "accept":
            actions.accept(_seen(incident, form), add=form.get("how") == "add", incident=number)
        else:
            _on_any_page(actions, action, incident.row.segment, form, number)

    done = _done(request, site, facts.Incident.read(site, number).monitor, act)
    return redirect(request, links.incident_path(number) + (f"?done={done}" if done else ""))


@router.post("/segment/{action}")
def on_segment(
    request: Request, site: TheSite, action: str, form: Form, monitor: Name, segment: Name = ""
) -> Response:
    def act(actions: Actions) -> None:
        _on_any_page(actions, action, segment, form, None)

    done = _done(request, site, site.monitor(monitor), act)
    return redirect(request, f"{links.segment_path(monitor, segment)}&done={done}")


def _on_any_page(
    actions: Actions, action: str, segment: str, form: Form, incident: int | None
) -> None:
    if action == "snooze":
        whole = form.get("scope") == "monitor"
        actions.snooze("" if whole else segment, parse_duration(form.get("duration", "")), incident)
    elif action == "roll-back":
        actions.roll_back(segment, _number(form, "version"), incident)
    else:
        raise NotFound("There is no such action.")


def _seen(incident: facts.Incident, form: Form) -> list[int]:
    """Windows that were judged after the page was drawn have been seen by nobody."""
    windows = [number for number in incident.acceptable if number <= _number(form, "through")]
    if not windows:
        raise DriftguardError("the incident is over, or another reference is in use by now")
    return windows


def _number(form: Form, name: str) -> int:
    try:
        return int(form.get(name, ""))
    except ValueError:
        raise HTTPException(400, f"The form lacks its {name}.") from None


def _done(
    request: Request, site: Site, monitor: Monitor, act: Callable[[Actions], None]
) -> int | None:
    """The entry in the log, if anything was done."""
    actor = f"console, from {request.client.host}" if request.client else "console"
    with _one_at_a_time, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DriftguardWarning)
        actions = Actions(site.ledger, site.config, monitor, actor, PATIENCE_SECONDS)
        try:
            act(actions)
        except DriftguardError as error:
            raise HTTPException(409, f"Nothing was changed: {error}") from None
    actions.remark([str(each.message) for each in caught if each.category is DriftguardWarning])
    return actions.done[-1].id if actions.done else None
