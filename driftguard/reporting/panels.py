"""The dashboard that a monitor sets up: an overview of its segments, and a tab for each."""

import uuid

from evidently.sdk.models import (
    DashboardModel,
    DashboardPanelPlot,
    DashboardTabModel,
    PanelMetric,
    ProjectModel,
)
from evidently.sdk.panels import bar_plot_panel, line_plot_panel, pie_plot_panel

from driftguard.reporting.snapshot import CAUSE, FIGURES, STATUS, segment_label
from driftguard.reporting.workspaces import stable_id


def project_json(project_id: uuid.UUID, monitor: str) -> str:
    description = "Image drift, window by window, as judged by driftguard."
    return str(ProjectModel(id=project_id, name=monitor, description=description).json())


def with_segment(dashboard_json: str, segment: str | None, is_first: bool) -> str:
    dashboard = DashboardModel.parse_raw(dashboard_json)
    if is_first and segment is not None:
        _add_tab(dashboard, stable_id("overview"), "All segments", _overview_panels())
    label = segment_label(segment)
    _add_tab(dashboard, stable_id("segment", segment), label, _segment_panels(label))
    return str(dashboard.json())


def _add_tab(
    dashboard: DashboardModel, tab_id: uuid.UUID, title: str, panels: list[DashboardPanelPlot]
) -> None:
    if all(tab.id != tab_id for tab in dashboard.tabs):
        panel_ids = [panel.id for panel in panels]
        dashboard.tabs.append(DashboardTabModel(id=tab_id, title=title, panels=panel_ids))
        dashboard.panels.extend(panels)


def _overview_panels() -> list[DashboardPanelPlot]:
    """Bars, since the UI breaks a segment's line at every window of another segment."""

    def bars(
        title: str, description: str, metric: str, label: str, size: str
    ) -> DashboardPanelPlot:
        series = PanelMetric(metric=metric, metric_labels={"label": label}, legend="{{segment}}")
        return bar_plot_panel(title, [series], description, size, stacked=True)

    causes = PanelMetric(metric=CAUSE, legend="{{segment}}: {{label}}")
    return [
        bars("Size of the shift", "The effect of each window", FIGURES, "effect", "full"),
        bars("Windows that drifted", "1 for drift", STATUS, "drift", "half"),
        pie_plot_panel("Causes", [causes], "Windows by likeliest cause", "half", "sum"),
        bars("Volume", "Images scored in each window", FIGURES, "n_images", "half"),
        bars("Unreadable share", "Of each window's files", FIGURES, "unreadable_share", "half"),
    ]


def _segment_panels(segment: str) -> list[DashboardPanelPlot]:
    def figures(**legends: str) -> list[PanelMetric]:
        return [
            PanelMetric(
                metric=FIGURES, metric_labels={"segment": segment, "label": label}, legend=legend
            )
            for label, legend in legends.items()
        ]

    def by_label(metric: str) -> list[PanelMetric]:
        return [PanelMetric(metric=metric, metric_labels={"segment": segment}, legend="{{label}}")]

    return [
        line_plot_panel(
            "Size of the shift",
            figures(effect="effect", min_effect="floor"),
            "Drift needs a significant difference and an effect above the floor",
        ),
        bar_plot_panel("Status", by_label(STATUS), "Each window's verdict", "half", stacked=True),
        pie_plot_panel("Causes", by_label(CAUSE), "Windows by likeliest cause", "half", "sum"),
        line_plot_panel(
            "KL against its threshold",
            figures(kl="KL", kl_threshold="threshold"),
            "How far the window's scores are from the reference's",
        ),
        bar_plot_panel("Volume", figures(n_images="images"), "Scored in each window", "half"),
        bar_plot_panel(
            "Unreadable share", figures(unreadable_share="share"), "Of each window's files", "half"
        ),
    ]
