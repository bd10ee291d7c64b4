"""One window as an Evidently snapshot, of stock types only, so that any `evidently ui` opens it."""

import json
from collections.abc import Mapping

from evidently.core.metric_types import (
    ByLabelValue,
    MetricConfig,
    MetricTestResult,
    SingleValue,
    metric_tests_widget,
)
from evidently.core.serialization import ReportModel, SnapshotModel
from evidently.legacy.tests.base_test import TestStatus
from evidently.legacy.utils import NumpyEncoder

from driftguard.rendering.context import MonitorContext
from driftguard.rendering.verdict import Status, Verdict
from driftguard.rendering.wording import GRADE_NAMES, encodable, grade
from driftguard.reporting import widgets, window_keys

# Stored dashboards find their series by these names.
FIGURES = "ImageDriftFigures"
STATUS = "ImageDriftStatus"
CAUSE = "ImageDriftCause"
SEVERITY = "ImageDriftSeverity"

# The UI colours series in this order: green, blue, magenta.
_TEST_STATUSES: dict[Status, TestStatus] = {
    "ok": TestStatus.SUCCESS,
    "insufficient_data": TestStatus.ERROR,
    "drift": TestStatus.FAIL,
}


def snapshot_json(
    result: Verdict, context: MonitorContext, key: str, report_url: str | None
) -> str:
    segment = segment_label(context.segment)
    series: dict[str, Mapping[str, float]] = {
        FIGURES: figures(result),
        STATUS: {status: int(status == result.status) for status in _TEST_STATUSES},
        SEVERITY: {each: int(each == result.severity) for each in ("notice", "page")},
        CAUSE: {cause.kind: 1 for cause in result.causes[:1]},
    }
    metrics = {name: _metric(name, segment, values) for name, values in series.items() if values}
    verdict = verdict_test(
        result, "Image drift", metrics[STATUS].get_metric_value_location().metric
    )
    metrics[STATUS].set_tests([verdict])
    model = SnapshotModel(
        report=ReportModel(items=[]),
        name=f"{segment}: {GRADE_NAMES[grade(result)]}",
        timestamp=window_keys.time_of(key),
        metadata={
            "segment": segment,
            "severity": result.severity,
            "window": encodable(context.window_id),
            "reference_version": str(context.reference_version),
            window_keys.METADATA_FIELD: key,
        },
        tags=[result.status, *series[CAUSE]],
        metric_results=metrics,
        top_level_metrics=list(metrics),
        widgets=widgets.for_window(result, context, report_url),
        tests_widgets=[metric_tests_widget([verdict])],
    )
    return json.dumps(model.dict(), cls=NumpyEncoder)


def segment_label(segment: str | None) -> str:
    return encodable(segment or "All images")


def figures(result: Verdict) -> dict[str, float]:
    """Without a verdict there is no effect or KL: a zero would be read as healthy."""
    skipped = len(result.skipped)
    volume = {
        "n_images": result.n_images,
        "unreadable_share": skipped / max(result.n_images + skipped, 1),
    }
    if result.status == "insufficient_data":
        return volume
    return volume | {
        "effect": result.effect,
        "net_effect": result.net_effect,
        "min_effect": result.min_effect,
        "p_value": result.p_value,
        "kl": result.kl,
        "kl_threshold": result.tests[0].threshold,
    }


def verdict_test(result: Verdict, name: str, metric: MetricConfig) -> MetricTestResult:
    return MetricTestResult(
        id="image_drift",
        name=widgets.inert(name),
        description=widgets.markdown_text(result.summary),
        status=_TEST_STATUSES[result.status],
        metric_config=metric,
        test_config={},
    )


def _metric(name: str, segment: str, values: Mapping[str, float]) -> ByLabelValue:
    metric = ByLabelValue(
        display_name=name,
        values={key: SingleValue(value=value, display_name=key) for key, value in values.items()},
    )
    params = {"type": f"evidently:metric_v2:{name}", "segment": segment}
    metric.set_metric_location(MetricConfig(metric_id=name, params=params))
    return metric
