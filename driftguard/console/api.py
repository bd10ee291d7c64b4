"""The pages' facts as JSON, a health route and the metrics. All of it only reads."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from sqlalchemy import select

from driftguard.console import facts
from driftguard.console.pages import Name, Number, Optional, TheSite
from driftguard.monitoring.alerting.incidents import open_incidents
from driftguard.monitoring.alerting.messages import without_password
from driftguard.monitoring.alerting.titles import incident_title
from driftguard.monitoring.fleet import SegmentState
from driftguard.monitoring.ledger.history import describe_window
from driftguard.monitoring.ledger.schema import ActionRow, IncidentRow, VersionRow
from driftguard.monitoring.summaries import metrics_state
from driftguard.reporting.prometheus import exposition

Json = dict[str, Any]

router = APIRouter()


@router.api_route("/health", methods=["GET", "HEAD"])
def health(site: TheSite) -> Response:
    with site.ledger.reading() as session:
        session.execute(select(IncidentRow.id).limit(1))
    return JSONResponse({"status": "ok"})


@router.get("/metrics")
def metrics(site: TheSite) -> Response:
    with site.ledger.reading() as session:
        states = [metrics_state(session, name) for name in site.config.monitors]
    return Response(exposition(states), media_type="text/plain; version=0.0.4")


@router.get("/api/fleet")
def fleet(site: TheSite) -> Response:
    shown = facts.Fleet.read(site)
    monitors = [
        {
            "monitor": each.monitor.name,
            "last_success": _time(each.last_success),
            "failed_passes": each.failed_passes,
            "trial": each.monitor.trial,
            "refused_alerts": shown.undelivered[each.monitor.name],
        }
        for each in shown.monitors
    ]
    return JSONResponse({"monitors": monitors, "segments": [*map(_state, shown.segments)]})


@router.get("/api/segment")
def segment(site: TheSite, monitor: Name, segment: Name = "", before: Optional = None) -> Response:
    shown, config = facts.Segment.read(site, monitor, segment, before), site.config
    retired = {"monitor": monitor, "segment": segment or None, "state": "retired"}
    return JSONResponse(
        {
            **(_state(shown.state) if shown.state else retired),
            "windows": [describe_window(config, window) for window in shown.windows],
            "has_older": shown.has_older,
            "incidents": [*map(_incident, shown.incidents)],
            "versions": [_version(each, shown.in_use) for each in shown.versions],
            "actions": _actions(shown.actions),
        }
    )


@router.get("/api/incidents")
def incidents(site: TheSite) -> Response:
    with site.ledger.reading() as session:
        rows = [row for name in site.config.monitors for row in open_incidents(session, name)]
    return JSONResponse([*map(_incident, rows)])


@router.get("/api/incidents/{number}")
def incident(site: TheSite, number: Number) -> Response:
    shown = facts.Incident.read(site, number)
    more = {"windows": [each.number for each in shown.windows], "actions": _actions(shown.actions)}
    return JSONResponse(_incident(shown.row) | more)


@router.get("/api/windows/{monitor}/{number}")
def window(site: TheSite, monitor: str, number: Number) -> Response:
    with site.ledger.reading() as session:
        return JSONResponse(describe_window(site.config, site.window(session, monitor, number)))


def _state(state: SegmentState) -> Json:
    return {
        "monitor": state.monitor,
        "segment": state.segment or None,
        "state": state.state,
        "cause": state.cause or None,
        "causes": (state.incident and state.incident.causes) or [],
        "since": _time(state.since),
        "incident": state.incident and state.incident.id,
        "acknowledged": _time(state.incident.acknowledged if state.incident else None),
        "snoozed_until": _time(state.snoozed_until),
        "window": state.window and state.window.number,
    }


def _incident(row: IncidentRow) -> Json:
    return {
        "incident": row.id,
        "monitor": row.monitor,
        "segment": row.segment or None,
        "kind": row.kind,
        "severity": row.severity,
        "title": incident_title(row),
        "causes": row.causes or [],
        "detail": without_password(row.detail),
        "opened": _time(row.opened),
        "acknowledged": _time(row.acknowledged),
        "closed": _time(row.closed),
        "false_alarm": row.false_alarm,
    }


def _version(row: VersionRow, in_use: VersionRow | None) -> Json:
    return {
        "version": row.number,
        "in_use": row is in_use,
        "n_images": row.n_images,
        "origin": row.origin,
        "created": _time(row.created),
    }


def _actions(rows: Sequence[ActionRow]) -> list[Json]:
    return [
        {"action": row.action, "detail": row.detail, "actor": row.actor, "time": _time(row.time)}
        for row in rows
    ]


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None
