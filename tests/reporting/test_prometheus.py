import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from driftguard.images.item import Skipped
from driftguard.reporting.prometheus import MonitorState, write_metrics
from tests.reporting.results import (
    MARKUP,
    START,
    drifted,
    empty,
    harmful,
    harmless,
    healthy,
    summary,
)

RULES = Path(__file__).parents[2] / "examples" / "prometheus-rules.yml"
SEGMENT = MARKUP + "\\\n"


def written(tmp_path, *monitors):
    write_metrics(tmp_path / "driftguard.prom", monitors)
    text = (tmp_path / "driftguard.prom").read_text("utf-8")
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def test_each_monitor_and_segment_has_its_figures(tmp_path, promtool):
    windows = [summary(drifted(), SEGMENT), summary(empty(), "yard")]
    samples = written(
        tmp_path,
        MonitorState("line", START, windows, 1, 1, 2),
        MonitorState("new", None, [], 0, 0, 0),
    )

    def values(name, **labels):
        named = [sample for sample in samples if sample.name == f"driftguard_{name}"]
        return [sample.value for sample in named if labels.items() <= sample.labels.items()]

    assert values("last_success_timestamp_seconds") == [START.timestamp(), 0]
    assert values("undelivered_alerts", monitor="line") == [2]
    assert values("window_effect", segment=SEGMENT) == [0.8]
    assert values("window_kl_threshold", segment=SEGMENT) == [0.125]
    assert values("window_cause", cause="blur") == [1]
    assert values("window_status", status="drift") == [1, 0]
    assert values("window_status", status="insufficient_data") == [0, 1]
    assert values("window_effect", segment="yard") == []
    with (tmp_path / "driftguard.prom").open() as file:
        subprocess.run([promtool, "check", "metrics"], stdin=file, check=True)


def measured(segment, accuracy):
    return replace(summary(harmless(), segment), measured_accuracy=accuracy, n_labelled=100)


def test_the_models_gauges_are_absent_where_nothing_is_known(tmp_path, promtool):
    results = {SEGMENT: harmful(), "west": harmless(), "yard": empty(), "plain": drifted()}
    windows = [summary(result, segment) for segment, result in results.items()]
    state = MonitorState("line", START, windows, 2, 2, 0, {SEGMENT, "yard"}, [measured("west", 0)])
    samples = written(tmp_path, state)

    def values(name):
        return {s.labels["segment"]: s.value for s in samples if s.name == f"driftguard_{name}"}

    assert values("window_accuracy") == {SEGMENT: 0.62, "west": 0.93}
    assert values("window_accuracy_low")[SEGMENT] < 0.62 < values("window_accuracy_high")[SEGMENT]
    assert values("window_reference_accuracy") == {SEGMENT: 0.94, "west": 0.94}
    assert values("window_harmful") == {SEGMENT: 1, "west": 0}
    assert values("open_harm") == {SEGMENT: 1, "west": 0, "yard": 1}
    assert values("measured_accuracy") == {"west": 0}
    with (tmp_path / "driftguard.prom").open() as file:
        subprocess.run([promtool, "check", "metrics"], stdin=file, check=True)


def test_the_manual_lists_every_metric(tmp_path):
    state = MonitorState("line", START, [summary(harmful())], 0, 0, 0, (), [measured(None, 0.9)])
    samples = written(tmp_path, state)
    manual = (RULES.parents[1] / "docs" / "prometheus.md").read_text("utf-8")
    assert set(re.findall(r"`(driftguard_\w+)`", manual)) == {sample.name for sample in samples}


def test_the_example_rules_fire_for_a_broken_monitor_only(tmp_path, promtool):
    def case(alerts, *monitors):
        series = [
            {
                "series": sample.name + _selector(sample.labels),
                "values": f"{sample.value:.2f}x120",
            }
            for sample in written(tmp_path, *monitors)
        ]
        firing = [{"labels": _selector({"alertname": name}), "value": 1} for name in alerts]
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        check = {"expr": query, "eval_time": "2h", "exp_samples": firing}
        return {"interval": "1m", "input_series": series, "promql_expr_test": [check]}

    unreadable = summary(drifted(skipped=(Skipped("a.jpg", "Empty."),) * 10), "east")
    tolerable = [summary(harmless(), "east")]
    troubles = ["Incident", "NotRunning", "AlertsUndelivered", "UnreadableFiles"]
    cases = [
        case([], MonitorState("line", START, [summary(healthy())], 1, 0, 0)),
        case(
            [f"Driftguard{name}" for name in troubles],
            MonitorState("a", None, [unreadable], 1, 1, 1),
        ),
        case(["DriftguardMetricsMissing"]),
        case([], MonitorState("line", START, tolerable, 1, 0, 0, (), [measured("east", 0.9)])),
        case(
            ["DriftguardIncident", "DriftguardModelHurt", "DriftguardMeasuredAccuracyLow"],
            MonitorState("line", START, tolerable, 1, 1, 0, {"east"}, [measured("east", 0.7)]),
        ),
    ]
    (tmp_path / "cases.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": cases}))
    subprocess.run([promtool, "check", "rules", RULES], check=True)
    subprocess.run([promtool, "test", "rules", tmp_path / "cases.yml"], check=True)


def _selector(labels):
    return "{" + ",".join(f'{name}="{value}"' for name, value in labels.items()) + "}"
