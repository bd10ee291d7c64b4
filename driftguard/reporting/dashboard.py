"""Publishing a monitor's windows to an Evidently workspace."""

from datetime import datetime

from driftguard import telemetry
from driftguard.rendering.context import MonitorContext
from driftguard.rendering.verdict import Verdict
from driftguard.reporting import window_keys
from driftguard.reporting.workspaces import open_project


def publish_window(
    workspace: str, result: Verdict, context: MonitorContext, *, report_url: str | None = None
) -> None:
    """Add the window's snapshot, unless it is there already.

    Panels are added with a segment's first window, and those of accuracy with its first estimate.
    They are never touched again, so users' edits stay.
    """
    project = open_project(workspace, context.monitor)
    exists = project.exists()
    published = set(project.snapshots().values()) if exists else set()
    if any(window_keys.is_of_window(key, context) for key in published):
        return

    # Evidently takes seconds to load, which a pass with no new window should not pay.
    telemetry.opt_out()
    from driftguard.reporting import panels, snapshot

    if not exists:
        project.create(panels.project_json(project.id, context.monitor))
    of_segment = [key for key in published if window_keys.is_of_segment(key, context.segment)]
    if not of_segment:
        dashboard = project.read_dashboard()
        project.write_dashboard(panels.with_segment(dashboard, context.segment, not published))
    if result.impact and not any(map(window_keys.has_estimate, of_segment)):
        dashboard, is_first = (
            project.read_dashboard(),
            not any(map(window_keys.has_estimate, published)),
        )
        project.write_dashboard(panels.with_accuracy(dashboard, context.segment, is_first))
    key = window_keys.new_key(context, published, estimated=result.impact is not None)
    project.add_snapshot(key, snapshot.snapshot_json(result, context, key, report_url))


def prune_windows(workspace: str, monitor: str, before: datetime) -> None:
    """Delete our snapshots of the windows that ended before then; users' own snapshots stay."""
    project = open_project(workspace, monitor)
    if not project.exists():
        return
    for snapshot_id, key in project.snapshots().items():
        if window_keys.time_of(key) < before.replace(microsecond=0):
            project.delete_snapshot(snapshot_id)
