"""The ledger's rows, as reports and metrics take them."""

from sqlalchemy import literal_column, select
from sqlalchemy.orm import Session

from driftguard.impact.impact import Impact
from driftguard.monitoring.alerting.delivery import undelivered
from driftguard.monitoring.alerting.incidents import open_incidents
from driftguard.monitoring.fleet import STATE_NAMES, SegmentState
from driftguard.monitoring.ledger.queries import latest_windows
from driftguard.monitoring.ledger.schema import (
    LEAST_SHARE_LABELLED,
    MonitorRow,
    SegmentRow,
    WindowRow,
)
from driftguard.monitoring.ledger.verdicts import harm_of, stored_verdict, verdict_of
from driftguard.monitoring.windows.grounds import held_open_of, pooled_of
from driftguard.rendering.context import MonitorContext, SegmentSummary, WindowSummary
from driftguard.rendering.lead import Lead, lead
from driftguard.reporting.prometheus import MonitorState


def metrics_state(session: Session, monitor: str) -> MonitorState:
    row, incidents = session.get(MonitorRow, monitor), open_incidents(session, monitor)
    segments = session.scalars(select(SegmentRow).filter_by(monitor=monitor)).all()
    measured = latest_windows(
        session,
        monitor,
        WindowRow.n_labelled > literal_column("0"),  # as its partial index spells it
        WindowRow.n_labelled >= LEAST_SHARE_LABELLED * WindowRow.n_predicted,
    )
    return MonitorState(
        name=monitor,
        last_success=row.last_success if row else None,
        segments=[summary_of(window) for window in latest_windows(session, monitor)],
        open_incidents=len(incidents),
        open_pages=sum(incident.severity == "page" for incident in incidents),
        undelivered_alerts=len(undelivered(session, monitor)),
        hurt={each.name or None for each in segments if each.harm and each.harm.get("open")},
        measured=[summary_of(window) for window in measured],
    )


def segment_summary(segment: SegmentState) -> SegmentSummary:
    return SegmentSummary(
        name=segment.segment or None,
        state=segment.state,
        state_name=STATE_NAMES[segment.state],
        cause=segment.cause,
        window=summary_of(segment.window) if segment.window else None,
    )


def summary_of(window: WindowRow) -> WindowSummary:
    result = stored_verdict(window)
    return WindowSummary(
        segment=window.segment or None,
        end=window.end_time,
        status=result["status"],
        severity=result["severity"],
        effect=result["effect"],
        net_effect=result["net_effect"],
        kl=result["kl"],
        kl_threshold=result["tests"][0]["threshold"] if result["tests"] else None,
        p_value=result["p_value"],
        n_images=result["n_images"],
        n_skipped=len(result["skipped"]),
        cause=result["causes"][0]["kind"] if result["causes"] else None,
        impact=result["impact"] and Impact(**result["impact"]),
        harm=harm_of(window),
        measured_accuracy=window.measured_accuracy,
        n_labelled=window.n_labelled,
        alerting=window.alerting,
    )


def lead_of(window: WindowRow) -> Lead:
    """What its report begins with, which takes no other window."""
    return lead(verdict_of(window), context_of(window))


def context_of(window: WindowRow) -> MonitorContext:
    """As far as its own row tells."""
    return MonitorContext(
        monitor=window.monitor,
        segment=window.segment or None,
        window_id=str(window.number),
        start=window.start_time,
        end=window.end_time,
        reference_version=window.reference_version,
        history=(),
        segments=(),
        surveyed=window.judged,
        drift_started=window.drift_started,
        alerting=window.alerting,
        harm=harm_of(window),
        pooled=pooled_of(window),
        held_open=held_open_of(window),
    )
