"""Publishing a monitor's windows to an Evidently workspace."""

from datetime import datetime
from functools import cached_property

from driftguard import telemetry
from driftguard.rendering.context import MonitorContext
from driftguard.rendering.verdict import Verdict
from driftguard.reporting import window_keys
from driftguard.reporting.links import NO_LINKS, Links
from driftguard.reporting.workspaces import LocalProject, RemoteProject, open_project

MOST_SEGMENTS_WITH_PANELS = 50  # the UI draws all panels at once, each from a request of its own


class Dashboard:
    """A monitor's project and what it holds, which is listed once however many windows follow."""

    def __init__(self, workspace: str, monitor: str) -> None:
        self._workspace, self._monitor = workspace, monitor
        self.shown_console: str | None = None

    @cached_property
    def project(self) -> LocalProject | RemoteProject:
        return open_project(self._workspace, self._monitor)

    @cached_property
    def published(self) -> window_keys.Published:
        keys = self.project.snapshots().values() if self.project.exists() else ()
        return window_keys.Published(keys)


def publish_window(
    dashboard: Dashboard, result: Verdict, context: MonitorContext, links: Links = NO_LINKS
) -> None:
    """Add the window's snapshot, unless it is there already.

    Panels are added with a segment's first window, those of accuracy with its first estimate, and
    the console's with the first link to it. They are not added again, so users' edits stay.
    """
    project, published = dashboard.project, dashboard.published
    if published.has_window(context):
        return

    # Evidently takes seconds to load, which a pass with no new window should not pay.
    telemetry.opt_out()
    from driftguard.reporting import panels, snapshot

    if not (published.segments or project.exists()):
        project.create(panels.project_json(project.id, context.monitor))
    segment = window_keys.segment_part(context.segment)
    for add, having, wanted in (
        (panels.with_segment, published.segments, True),
        (panels.with_accuracy, published.estimated_segments, result.impact is not None),
    ):
        if wanted and segment not in having and len(having) < MOST_SEGMENTS_WITH_PANELS:
            project.write_dashboard(add(project.read_dashboard(), context.segment, not having))
    if links.fleet and links.fleet != dashboard.shown_console:
        stored = project.read_dashboard()
        if changed := panels.with_console(stored, links.fleet, not published.linked):
            project.write_dashboard(changed)
        dashboard.shown_console = links.fleet
    key = published.new_key(context, estimated=result.impact is not None, linked=bool(links.fleet))
    project.add_snapshot(key, snapshot.snapshot_json(result, context, key, links))
    published.add(key)


def prune_windows(workspace: str, monitor: str, before: datetime) -> None:
    """Delete our snapshots of the windows that ended before then; users' own snapshots stay."""
    project = open_project(workspace, monitor)
    if not project.exists():
        return
    for snapshot_id, key in project.snapshots().items():
        if window_keys.time_of(key) < before.replace(microsecond=0):
            project.delete_snapshot(snapshot_id)
