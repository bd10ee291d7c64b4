"""The dashboard that a monitor sets up. It has one tab, as the open-source UI allows no more."""

import uuid
from collections.abc import Sequence

from evidently.sdk.models import (
    DashboardModel,
    DashboardPanelPlot,
    DashboardTabModel,
    PanelMetric,
    ProjectModel,
)
from evidently.sdk.panels import bar_plot_panel, line_plot_panel, pie_plot_panel

from driftguard.impact.impact import INTERVAL_RATE
from driftguard.rendering.wording import STATUS_NAMES
from driftguard.reporting.snapshot import CAUSE, FIGURES, SEVERITY, STATUS, segment_label
from driftguard.reporting.workspaces import stable_id

_NET = "Each window's effect, net of the normal variation over time"
_ESTIMATE = "The model's, without labels"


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
    return _with_panels(dashboard_json, below=panels)


def with_accuracy(dashboard_json: str, segment: str | None, is_first: bool) -> str:
    """The dashboard with this segment's accuracy; the first segment brings the shared ones too."""
    series = _series(
        segment,
        accuracy="estimate",
        reference_accuracy="reference",
        accuracy_low="low",
        accuracy_high="high",
    )
    within = f"{_ESTIMATE}, within a {INTERVAL_RATE:.0%} interval"
    hurt = _bars("Model hurt", "1 for a window in which it is", FIGURES, "hurt")
    if segment is None:
        line = line_plot_panel("Estimated accuracy", series, within, "half")
        return _with_panels(dashboard_json, above=[line, hurt])
    shared = [_bars("Estimated accuracy", _ESTIMATE, FIGURES, "accuracy"), hurt]
    line = line_plot_panel(f"{segment_label(segment)}: estimated accuracy", series, within, "full")
    return _with_panels(dashboard_json, above=shared if is_first else [], below=[line])


def _with_panels(
    dashboard_json: str,
    *,
    above: Sequence[DashboardPanelPlot] = (),
    below: Sequence[DashboardPanelPlot] = (),
) -> str:
    dashboard = DashboardModel.parse_raw(dashboard_json)
    dashboard.tabs = dashboard.tabs or [DashboardTabModel(title="General", panels=[])]
    present = {panel.id for panel in dashboard.panels}
    for panel in (*above, *below):
        panel.id = stable_id("panel", panel.title)  # so that a retry adds no second copy
    above, below = ([each for each in some if each.id not in present] for some in (above, below))
    dashboard.panels = [*above, *dashboard.panels, *below]  # the UI goes by this order
    dashboard.tabs[0].panels += [panel.id for panel in (*above, *below)]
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
            for status, name in (STATUS_NAMES | {"harm": "Harm, no drift"}).items()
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
