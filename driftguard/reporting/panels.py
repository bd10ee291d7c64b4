"""The dashboard that a monitor sets up. It has one tab, as the open-source UI allows no more."""

import uuid

from evidently.sdk.models import (
    DashboardModel,
    DashboardPanelPlot,
    DashboardTabModel,
    PanelMetric,
    ProjectModel,
)
from evidently.sdk.panels import bar_plot_panel, line_plot_panel, pie_plot_panel

from driftguard.rendering.wording import STATUS_NAMES
from driftguard.reporting.snapshot import CAUSE, FIGURES, SEVERITY, STATUS, segment_label
from driftguard.reporting.workspaces import stable_id

_NET = "Each window's effect, net of the normal variation over time"


def project_json(project_id: uuid.UUID, monitor: str) -> str:
    description = "Image drift, window by window, as judged by driftguard."
    return str(ProjectModel(id=project_id, name=monitor, description=description).json())


def with_segment(dashboard_json: str, segment: str | None, is_first: bool) -> str:
    """The dashboard with this segment's panels; the first segment brings the shared ones too."""
    if segment is None:
        effect, kl = _lines(segment, "Size of the shift", "KL against its threshold", "full")
        panels = [effect, *_verdicts(segmented=False), kl, *_volumes()]
    else:
        label = segment_label(segment)
        titles = f"{label}: size of the shift", f"{label}: KL against its threshold"
        panels = _lines(segment, *titles, "half")
        if is_first:
            # Bars, since the UI breaks a segment's line at every window of another segment.
            effects = _bars("Size of the shift", _NET, FIGURES, "net_effect", "full")
            panels = [effects, *_verdicts(segmented=True), *_volumes(), *panels]

    dashboard = DashboardModel.parse_raw(dashboard_json)
    dashboard.tabs = dashboard.tabs or [DashboardTabModel(title="General", panels=[])]
    present = {panel.id for panel in dashboard.panels}
    for panel in panels:
        panel.id = stable_id("panel", panel.title)  # so that a retry adds no second copy
        if panel.id not in present:
            dashboard.panels.append(panel)
            dashboard.tabs[0].panels.append(panel.id)
    return str(dashboard.json())


def _lines(
    segment: str | None, effect_title: str, kl_title: str, size: str
) -> list[DashboardPanelPlot]:
    def series(**legends: str) -> list[PanelMetric]:
        labels = {"segment": segment_label(segment)}
        return [
            PanelMetric(metric=FIGURES, metric_labels=labels | {"label": label}, legend=legend)
            for label, legend in legends.items()
        ]

    effect, kl = (
        series(net_effect="net effect", min_effect="floor"),
        series(kl="KL", kl_threshold="threshold"),
    )
    return [
        line_plot_panel(effect_title, effect, _NET, size),
        line_plot_panel(kl_title, kl, "One of the tests behind the verdict", size),
    ]


def _verdicts(segmented: bool) -> list[DashboardPanelPlot]:
    if segmented:
        status = _bars("Status", "1 for a window that drifted", STATUS, "drift")
    else:
        statuses = [
            PanelMetric(metric=STATUS, metric_labels={"label": status}, legend=name)
            for status, name in STATUS_NAMES.items()
        ]
        status = bar_plot_panel("Status", statuses, "Each window's verdict", "half", stacked=True)
    causes = PanelMetric(
        metric=CAUSE, legend="{{segment}}: {{label}}" if segmented else "{{label}}"
    )
    return [
        status,
        pie_plot_panel("Causes", [causes], "Windows by likeliest cause", "half", "sum"),
        _bars("Pages", "1 for a window that is worth waking someone for", SEVERITY, "page"),
        _bars("Notices", "1 for a change that is no fault, such as a season", SEVERITY, "notice"),
    ]


def _volumes() -> list[DashboardPanelPlot]:
    return [
        _bars("Volume", "Images scored in each window", FIGURES, "n_images"),
        _bars("Unreadable share", "Of each window's files", FIGURES, "unreadable_share"),
    ]


def _bars(
    title: str, description: str, metric: str, label: str, size: str = "half"
) -> DashboardPanelPlot:
    series = PanelMetric(metric=metric, metric_labels={"label": label}, legend="{{segment}}")
    return bar_plot_panel(title, [series], description, size, stacked=True)
