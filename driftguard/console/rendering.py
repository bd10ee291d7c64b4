"""From facts to a page. There is no script, and nothing comes from another host."""

from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from driftguard.console import timeline
from driftguard.monitoring import fleet, links
from driftguard.monitoring.alerting.messages import format_time
from driftguard.monitoring.alerting.titles import incident_title
from driftguard.monitoring.ledger.verdicts import verdict_of
from driftguard.monitoring.summaries import lead_of
from driftguard.rendering import wording

_UNITS = (
    ("day", timedelta(days=1)),
    ("hour", timedelta(hours=1)),
    ("minute", timedelta(minutes=1)),
)


def page(request: Request, template: str, status: int = 200, **facts: Any) -> Response:
    return HTMLResponse(fragment(request, template, **facts), status)


def fragment(request: Request, template: str, **facts: Any) -> str:
    key = request.app.state.site.access.form_key
    text = _environment().get_template(template).render(root=root(request), key=key, **facts)
    return wording.encodable(text)


def root(request: Request) -> str:
    """The way up to the fleet's page from this one."""
    return "../" * (str(request.scope["path"]).count("/") - 1) or "./"


def redirect(request: Request, path: str) -> Response:
    return RedirectResponse(root(request) + path, 303)


def compile_templates() -> None:
    """Ahead of the first request, which would otherwise wait for it."""
    for name in jinja2.PackageLoader("driftguard.console").list_templates():
        _environment().get_template(name)


def _ago(time: datetime, short: bool = False) -> str:
    passed = datetime.now(UTC) - time
    words = f"{_length(passed)} ago" if passed >= timedelta(minutes=1) else "just now"
    return words.replace(" minutes", " min") if short else words


def _length(span: timedelta) -> str:
    for name, unit in _UNITS:
        if span >= 2 * unit:
            return wording.counted(span // unit, name)
    return "a minute"


def _news(detail: str) -> list[str]:
    """An alert's lines, less those that the page has a link or a button for."""
    lines = (line for line in detail.splitlines() if not line.startswith("Report of window "))
    return [line.partition(" If this is normal, ")[0] for line in lines]


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(f"driftguard.{name}") for name in ("console", "rendering")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        began=fleet.began,
        links=links,
        timeline=timeline,
        state_names=fleet.STATE_NAMES,
        grade_names=wording.SHADE_NAMES,
        notice=wording.NOTICE,
    )
    environment.filters.update(
        ago=_ago,
        counted=wording.counted,
        lasting=_length,
        lead=lead_of,
        news=_news,
        shortened=wording.shortened,
        size=wording.size,
        state=fleet.state_in,
        time=format_time,
        title=incident_title,
        verdict=verdict_of,
    )
    return environment
