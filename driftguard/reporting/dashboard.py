"""Publishing a monitor's windows to an Evidently workspace."""

from datetime import datetime

from driftguard import telemetry
from driftguard.rendering.context import MonitorContext
from driftguard.rendering.verdict import Verdict
from driftguard.reporting import window_keys
from driftguard.reporting.links import NO_LINKS, Links
from driftguard.reporting.workspaces import open_project


def publish_window(
    workspace: str, result: Verdict, context: MonitorContext, links: Links = NO_LINKS
) -> None:
    """Add the window's snapshot, unless it is there already.

    Panels are added with a segment's first window, those of accuracy with its first estimate, and
    the console's with the first link to it. They are not added again, so users' edits stay.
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
    if links.fleet:
        dashboard, is_first = (
            project.read_dashboard(),
            not any(map(window_keys.is_linked, published)),
        )
        if changed := panels.with_console(dashboard, links.fleet, is_first):
            project.write_dashboard(changed)
    key = window_keys.new_key(
        context, published, estimated=result.impact is not None, linked=links.fleet is not None
    )
    project.add_snapshot(key, snapshot.snapshot_json(result, context, key, links))


def prune_windows(workspace: str, monitor: str, before: datetime) -> None:
    """Delete our snapshots of the windows that ended before then; users' own snapshots stay."""
    project = open_project(workspace, monitor)
    if not project.exists():
        return
    for snapshot_id, key in project.snapshots().items():
        if window_keys.time_of(key) < before.replace(microsecond=0):
            project.delete_snapshot(snapshot_id)
