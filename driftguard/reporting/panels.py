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

from driftguard.impact.impact import INTERVAL_RATE
from driftguard.rendering.wording import GRADE_NAMES, STATUS_NAMES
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
    return _with_panels(dashboard_json, panels)


def with_accuracy(dashboard_json: str, segment: str | None, is_first: bool) -> str:
    """The dashboard with this segment's accuracy; the first goes on top, with the bars of harm."""
    title = f"{segment_label(segment)}: estimated accuracy" if segment else "Estimated accuracy"
    series = _series(
        segment,
        accuracy="estimate",
        reference_accuracy="reference",
        accuracy_low="low",
        accuracy_high="high",
    )
    description = f"The model's, without labels, within a {INTERVAL_RATE:.0%} interval"
    panels = [line_plot_panel(title, series, description, "half")]
    if is_first:
        panels.append(_bars("Model hurt", "1 for a window in which it is", FIGURES, "hurt"))
    return _with_panels(dashboard_json, panels, on_top=is_first)


def _with_panels(
    dashboard_json: str, panels: list[DashboardPanelPlot], *, on_top: bool = False
) -> str:
    dashboard = DashboardModel.parse_raw(dashboard_json)
    dashboard.tabs = dashboard.tabs or [DashboardTabModel(title="General", panels=[])]
    present = {panel.id for panel in dashboard.panels}
    for panel in panels:
        panel.id = stable_id("panel", panel.title)  # so that a retry adds no second copy
    new = [panel for panel in panels if panel.id not in present]
    dashboard.panels += new
    order = dashboard.tabs[0].panels
    at = 0 if on_top else len(order)
    order[at:at] = [panel.id for panel in new]
    return str(dashboard.json())


def _lines(
    segment: str | None, effect_title: str, kl_title: str, size: str
) -> list[DashboardPanelPlot]:
    effect, kl = (
        _series(segment, net_effect="net effect", min_effect="floor"),
        _series(segment, kl="KL", kl_threshold="threshold"),
    )
    return [
        line_plot_panel(effect_title, effect, _NET, size),
        line_plot_panel(kl_title, kl, "One of the tests behind the verdict", size),
    ]


def _series(segment: str | None, **legends: str) -> list[PanelMetric]:
    labels = {"segment": segment_label(segment)}
    return [
        PanelMetric(metric=FIGURES, metric_labels=labels | {"label": label}, legend=legend)
        for label, legend in legends.items()
    ]


def _verdicts(segmented: bool) -> list[DashboardPanelPlot]:
    if segmented:
        status = _bars("Status", "1 for a window that drifted", STATUS, "drift")
    else:
        statuses = [
            PanelMetric(metric=STATUS, metric_labels={"label": status}, legend=name)
            for status, name in (STATUS_NAMES | {"harm": GRADE_NAMES["harm"]}).items()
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
