"""Why an incident is open where a window's own verdict does not show it, kept with the window."""

from dataclasses import asdict, replace
from typing import Any

from driftguard.diagnosis.cause import CauseKind
from driftguard.monitoring.ledger.schema import IncidentRow, WindowRow
from driftguard.monitoring.ledger.verdicts import verdict_of
from driftguard.monitoring.windows.evidence import CALM_WINDOWS
from driftguard.monitoring.windows.watch import Step, Watch
from driftguard.rendering.context import HeldOpen
from driftguard.rendering.verdict import Verdict, typed_fields


def is_pooled(step: Step) -> bool:
    """Whether it took the latest windows together to raise the alert."""
    return step.severity != "none" and step.grounds.n_images > step.result.n_images


def cause_to_show(step: Step) -> CauseKind | None:
    causes = (step.grounds if is_pooled(step) else step.result).causes
    return causes[0].kind if causes else None


def grounds_of(step: Step, watch: Watch, incident: IncidentRow | None) -> dict[str, Any] | None:
    """For `WindowRow.grounds`. Harm that lasts is a `HarmEpisode` instead."""
    if is_pooled(step):
        pooled = step.grounds.to_dict()
        del pooled["skipped"], pooled["reference"]
        return {"pooled": pooled}
    state, own = step.state, step.result.severity
    if step.severity == "none" or own in (step.severity, "page") or state.harm.open:
        return None
    if state.evidence.alerting and state.shift == step.severity:
        calm, needed = state.evidence.calm_windows, watch.rule_in(state).calm_windows
    else:
        calm, needed = min((f.absent_windows for f in state.faults), default=0), CALM_WINDOWS
    title, seen_in = (incident.title, incident.latest_window) if incident else (None, None)
    faint = state.evidence.faint
    return {"held_open": asdict(HeldOpen(step.severity, title, seen_in, calm, needed, faint))}


def pooled_of(window: WindowRow) -> Verdict | None:
    stored = (window.grounds or {}).get("pooled")
    return replace(verdict_of(window), **typed_fields(stored)) if stored else None


def held_open_of(window: WindowRow) -> HeldOpen | None:
    stored = (window.grounds or {}).get("held_open")
    return HeldOpen(**stored) if stored else None


def cause_shown(window: WindowRow) -> CauseKind | None:
    causes = (pooled_of(window) or verdict_of(window)).causes
    return causes[0].kind if causes else None
