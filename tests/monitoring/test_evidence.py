"""The alert rule. benchmarks/budget.py measures it on real scores."""

import numpy as np
import pytest
from scipy.stats import norm

from driftguard import Reference
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.references.sight import blind_spot_of
from driftguard.monitoring.windows.evidence import AlertRule, Evidence
from driftguard.monitoring.windows.sequential import join_latest
from driftguard.monitoring.windows.watch import Watch, WatchState
from tests.monitored_site import healthy_reference

RULE = AlertRule.for_budget(1000, 1)


def alerting(p_values, rule=RULE, evidence=None):
    evidence = evidence or Evidence()
    return [(evidence := rule.update(evidence, p_value)).alerting for p_value in p_values]


def test_a_gross_window_alerts_at_once_and_two_calm_ones_in_a_row_end_it():
    assert alerting([0.5, 5e-5, 0.5, 0.01, 0.5, 0.5]) == [False, True, True, True, True, False]


def test_windows_that_keep_coming_close_alert_and_one_does_not():
    assert alerting([0.001] * 5) == [False] * 4 + [True]
    assert not any(alerting([0.001, 0.5, 0.5] * 20))


def test_a_faint_drift_does_not_end_because_its_windows_look_calm():
    faint = Evidence(2.0, alerting=True, faint=True)
    assert all(alerting([0.1] * 20, evidence=faint))
    assert not alerting([0.5] * 4, evidence=faint)[-1]


@pytest.mark.parametrize(("budget", "segments"), [(1000, 1), (100, 20)])
def test_a_reference_that_is_unluckier_than_nine_in_ten_keeps_the_budget(budget, segments):
    repeated = 0.15  # the reference's share of the variance, for 300 images and windows of 50
    mean, sd = norm.isf(0.1) * repeated**0.5, (1 - repeated) ** 0.5
    p_values = norm.sf(np.random.default_rng(0).normal(mean, sd, 200_000)).tolist()
    states = np.array(alerting(p_values, AlertRule.for_budget(budget, segments)))
    assert 0 < segments * np.mean(states[1:] & ~states[:-1]) < 1 / budget


def test_joined_windows_stop_at_the_references_size_and_count_an_image_once():
    scores = healthy_reference().scores
    windows = [scores[start : start + 10] for start in range(0, 120, 10)]
    assert len(join_latest(windows[0], windows[1:], 25)) == 30
    assert len(join_latest(windows[0], windows[1:], 5000)) == 100
    assert len(join_latest(windows[0], [windows[0]] * 5, 120)) == 10


def first_alert(reference, windows, segments):
    watch, state = Watch(reference, Monitor.model_construct(), segments), WatchState()
    for number, window in enumerate(windows):
        step = watch.step(state, window)
        state = step.state
        if step.severity == "page":
            return number, "faint" if state.evidence.faint else "alone"
    return None


@pytest.mark.parametrize("segments", [1000, 100_000_000])
def test_a_clear_fault_pages_in_its_first_window_in_any_fleet(
    reference, clean, out_of_focus, segments
):
    assert first_alert(reference, [clean[:30], out_of_focus[:30]], segments) == (1, "alone")


@pytest.mark.parametrize("reference_size", [20, 120])
def test_windows_too_small_for_a_fleets_alpha_page_together(pool, out_of_focus, reference_size):
    windows = [out_of_focus[start : start + 5] for start in range(0, 60, 5)]
    assert first_alert(Reference.build(pool[:reference_size]), windows, 1000)[1] == "faint"


def test_a_window_too_small_to_alert_alone_still_counts_in_full(pool, out_of_focus):
    """The same images again are nothing to join, so only the persistent ground is left."""
    assert first_alert(Reference.build(pool[:120]), [out_of_focus[:5]] * 8, 1000)[1] == "alone"


def test_a_reference_that_no_windows_could_convict_says_so(pool):
    reference, monitor = Reference.build(pool[:20]), Monitor.model_construct(window=5)
    assert "too small for its share" in blind_spot_of(reference, monitor, 100_000_000)
    assert "too small" not in (blind_spot_of(reference, monitor, 1000) or "")
