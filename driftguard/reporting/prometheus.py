"""The monitors' state as a file for the node exporter's textfile collector."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import get_args

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from driftguard.rendering.context import WindowSummary
from driftguard.rendering.verdict import Severity, Status
from driftguard.rendering.wording import encodable
from driftguard.storage.files import write_atomically


@dataclass(frozen=True)
class MonitorState:
    name: str
    last_success: datetime | None
    segments: Sequence[WindowSummary]  # the latest window of each
    open_incidents: int
    open_pages: int
    undelivered_alerts: int
    hurt: Collection[str | None] = ()  # the segments in which harm is open
    measured: Sequence[WindowSummary] = ()  # each segment's latest window with measured accuracy


def write_metrics(path: str | Path, monitors: Sequence[MonitorState]) -> None:
    write_atomically(path, exposition(monitors))


def exposition(monitors: Sequence[MonitorState]) -> bytes:
    registry = CollectorRegistry()
    _add_monitors(registry, monitors)
    _add_windows(registry, monitors)
    _add_estimates(registry, monitors)
    _add_measurements(registry, monitors)
    return generate_latest(registry)


def _add_monitors(registry: CollectorRegistry, monitors: Sequence[MonitorState]) -> None:
    def gauge(name: str, description: str) -> Gauge:
        return Gauge(f"driftguard_{name}", description, ["monitor"], registry=registry)

    success = gauge("last_success_timestamp_seconds", "When a pass last succeeded; 0 if none has.")
    incidents = gauge("open_incidents", "Incidents that have not ended.")
    pages = gauge("open_pages", "Open incidents that are worth waking someone for.")
    undelivered = gauge("undelivered_alerts", "Alerts that a channel has not accepted yet.")
    for monitor in monitors:
        last = monitor.last_success
        success.labels(monitor.name).set(last.timestamp() if last else 0)
        incidents.labels(monitor.name).set(monitor.open_incidents)
        pages.labels(monitor.name).set(monitor.open_pages)
        undelivered.labels(monitor.name).set(monitor.undelivered_alerts)


def _add_windows(registry: CollectorRegistry, monitors: Sequence[MonitorState]) -> None:
    def gauge(name: str, description: str, *more_labels: str) -> Gauge:
        labels = ["monitor", "segment", *more_labels]
        return Gauge(f"driftguard_window_{name}", description, labels, registry=registry)

    end = gauge("end_timestamp_seconds", "When the latest window ended.")
    images = gauge("images", "Images scored in the latest window.")
    skipped = gauge("skipped_files", "Unreadable files in the latest window.")
    status = gauge("status", "1 for the latest window's status, 0 for the others.", "status")
    severity = gauge("severity", "1 for the latest window's severity, 0 for others.", "severity")
    cause = gauge("cause", "1 for the likeliest cause of the latest window's drift.", "cause")
    effect = gauge("effect", "Size of the latest window's shift.")
    net_effect = gauge("net_effect", "That size, net of the normal variation over time.")
    p_value = gauge("p_value", "The latest window's p-value, of all tests together.")
    kl = gauge("kl", "KL divergence of the latest window from the reference.")
    kl_threshold = gauge("kl_threshold", "The KL divergence that would be significant by itself.")
    for monitor in monitors:
        for window in monitor.segments:
            labels = _labels(monitor, window)
            end.labels(*labels).set(window.end.timestamp())
            images.labels(*labels).set(window.n_images)
            skipped.labels(*labels).set(window.n_skipped)
            for each in get_args(Status):
                status.labels(*labels, each).set(window.status == each)
            for each in get_args(Severity):
                severity.labels(*labels, each).set(window.severity == each)
            if window.status == "insufficient_data":
                continue  # an effect of 0 would be read as healthy
            effect.labels(*labels).set(window.effect)
            net_effect.labels(*labels).set(window.net_effect)
            p_value.labels(*labels).set(window.p_value)
            kl.labels(*labels).set(window.kl)
            if window.kl_threshold is not None:
                kl_threshold.labels(*labels).set(window.kl_threshold)
            if window.cause:
                cause.labels(*labels, window.cause).set(1)


def _add_estimates(registry: CollectorRegistry, monitors: Sequence[MonitorState]) -> None:
    gauge = partial(_segment_gauge, registry)
    accuracy = gauge("window_accuracy", "The model's estimated accuracy in the latest window.")
    low = gauge("window_accuracy_low", "The lower end of that estimate's interval.")
    high = gauge("window_accuracy_high", "The upper end of that estimate's interval.")
    reference = gauge("window_reference_accuracy", "The model's accuracy on the reference.")
    harmful = gauge("window_harmful", "1 if the latest window by itself proves a harmful loss.")
    open_harm = gauge("open_harm", "1 from the window that proves harm until it has ended.")
    for monitor in monitors:
        for window in monitor.segments:
            labels, hurt = _labels(monitor, window), window.segment in monitor.hurt
            if hurt or window.impact:
                open_harm.labels(*labels).set(hurt)
            if impact := window.impact:
                accuracy.labels(*labels).set(impact.accuracy)
                low.labels(*labels).set(impact.low)
                high.labels(*labels).set(impact.high)
                reference.labels(*labels).set(impact.reference_accuracy)
                harmful.labels(*labels).set(impact.harmful)


def _add_measurements(registry: CollectorRegistry, monitors: Sequence[MonitorState]) -> None:
    """Labels come late, so these are seldom of the latest window."""
    gauge = partial(_segment_gauge, registry)
    accuracy = gauge("measured_accuracy", "The model's accuracy in the latest labelled window.")
    images = gauge("measured_images", "Labelled images in that window.")
    end = gauge("measured_end_timestamp_seconds", "When that window ended.")
    for monitor in monitors:
        for window in monitor.measured:
            if window.measured_accuracy is not None:
                labels = _labels(monitor, window)
                accuracy.labels(*labels).set(window.measured_accuracy)
                images.labels(*labels).set(window.n_labelled)
                end.labels(*labels).set(window.end.timestamp())


def _segment_gauge(registry: CollectorRegistry, name: str, description: str) -> Gauge:
    return Gauge(f"driftguard_{name}", description, ["monitor", "segment"], registry=registry)


def _labels(monitor: MonitorState, window: WindowSummary) -> tuple[str, str]:
    return monitor.name, encodable(window.segment or "")
