"""Events for automations. Their names, labels and payloads are public: see docs/deploying.md."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from prefect.events import emit_event

if TYPE_CHECKING:
    from driftguard.monitoring.outcome import JudgedWindow, PassOutcome
    from driftguard.reference.result import Result


def emit_pass_events(outcome: PassOutcome) -> None:
    for window in outcome.windows:
        emit_event(
            f"driftguard.window.{window.result.status}",
            resource=_monitor_resource(window.monitor, window.segment)
            | {"driftguard.severity": window.result.severity},
            payload=describe_window(window),
        )
    for change in outcome.incidents:
        labels = {
            "driftguard.kind": change.kind,
            "driftguard.severity": change.severity,
            "driftguard.muted": str(change.muted).lower(),
        }
        emit_event(
            f"driftguard.incident.{change.event}",
            resource=_monitor_resource(change.monitor, change.segment) | labels,
            payload={
                "monitor": change.monitor,
                "segment": change.segment,
                "incident": change.id,
                "kind": change.kind,
                "severity": change.severity,
                "detail": change.detail,
            },
        )


def emit_gate_event(result: Result) -> None:
    emit_event(
        f"driftguard.gate.{result.status}",
        resource={"prefect.resource.id": f"driftguard.reference.{result.reference.id}"},
        payload=_describe_result(result),
    )


def describe_window(window: JudgedWindow) -> dict[str, Any]:
    return {
        "monitor": window.monitor,
        "segment": window.segment,
        "window": window.number,
        "start": window.start.isoformat(),
        "end": window.end.isoformat(),
        "alerting": window.alerting,
        "report": window.report_link,
        **_describe_result(window.result),
    }


def _describe_result(result: Result) -> dict[str, Any]:
    """Of bounded size, which the list of skipped files is not."""
    figures = ("p_value", "kl", "effect", "net_effect", "n_images")
    fields = ("status", "severity", "summary", "causes", *figures)
    verdict = result.to_dict()
    return {name: verdict[name] for name in fields} | {"n_skipped": len(result.skipped)}


def _monitor_resource(monitor: str, segment: str | None) -> dict[str, str]:
    resource = {
        "prefect.resource.id": f"driftguard.monitor.{monitor}",
        "prefect.resource.name": monitor,
    }
    return resource | ({"driftguard.segment": segment} if segment else {})
