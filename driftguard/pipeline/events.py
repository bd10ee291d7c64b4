"""Events for automations. Their names, labels and payloads are public: see docs/deploying.md."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from prefect.events import emit_event

if TYPE_CHECKING:
    from driftguard.monitoring.outcome import JudgedWindow, PassOutcome
    from driftguard.reference.result import Result

_LONGEST_TEXT = 4000


def emit_pass_events(outcome: PassOutcome) -> None:
    for window in outcome.windows:
        emit_event(
            f"driftguard.window.{window.result.status}",
            resource=_monitor_resource(window.monitor, window.segment)
            | _verdict_labels(window.result),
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
                "detail": _bounded(change.detail),
            },
        )
    for window in (each for each in outcome.windows if each.harm and each.harm.began):
        emit_event(
            "driftguard.harm.began",
            resource=_monitor_resource(window.monitor, window.segment)
            | {"driftguard.muted": str(window.muted).lower()},
            payload=describe_window(window) | _describe_result(window.grounds),
        )


def emit_gate_event(result: Result) -> None:
    """`driftguard.gate.ok` says that the gate opened, so harm without drift has its own name."""
    from driftguard.rendering.wording import status_or_harm

    emit_event(
        f"driftguard.gate.{status_or_harm(result)}",
        resource={"prefect.resource.id": f"driftguard.reference.{result.reference.id}"}
        | _verdict_labels(result),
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
        "harm_open": window.harm is not None,
        "report": window.report_link,
        **_describe_result(window.result),
    }


def _describe_result(result: Result) -> dict[str, Any]:
    """Of bounded size, which the list of skipped files is not."""
    figures = ("p_value", "kl", "effect", "net_effect", "n_images")
    of_the_model = ("impact", "prediction_changes", "explained_by")
    fields = ("status", "severity", "summary", "causes", *figures, *of_the_model)
    verdict = result.to_dict()
    derived = {"harmful": result.harmful, "n_skipped": len(result.skipped)}
    return {name: _bounded(verdict[name]) for name in fields} | derived


def _bounded(value: Any) -> Any:
    """Prefect drops an event that is too large, and a class or a metadata value has any length."""
    from driftguard.rendering.wording import shortened

    if isinstance(value, dict):
        return {name: _bounded(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_bounded(each) for each in value]
    return shortened(value, _LONGEST_TEXT) if isinstance(value, str) else value


def _verdict_labels(result: Result) -> dict[str, str]:
    return {
        "driftguard.severity": result.severity,
        "driftguard.harmful": str(result.harmful).lower(),
    }


def _monitor_resource(monitor: str, segment: str | None) -> dict[str, str]:
    resource = {
        "prefect.resource.id": f"driftguard.monitor.{monitor}",
        "prefect.resource.name": monitor,
    }
    return resource | ({"driftguard.segment": segment} if segment else {})
