"""What a monitor makes of the model's outputs."""

import numpy as np
import pandas as pd
import pytest

import driftguard
from driftguard import Reference, Scores
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.windows.watch import Watch, WatchState
from tests.backtest.footage import frames
from tests.classifier import classified
from tests.logged_site import COLUMNS, LoggedSite
from tests.pictures import blurred, scenes

pytestmark = pytest.mark.usefixtures("quick_publishing")


@pytest.fixture(scope="module")
def reference(pool):
    return Reference.build(classified(pool[:300], seed=100, labelled=True))


def replay(reference, windows, segments=1, **keys):
    """By window, the messages that would be sent."""
    watch = Watch(reference, Monitor.model_construct(**keys), segments)
    state, told = WatchState(), {}
    for number, window in enumerate(windows):
        step = watch.step(state, window)
        state = step.state
        for news in (news for news in step.news if not news.silent):
            told[number] = f"{news.severity} {news.event}"
    return told


def cut(scores, size, margins):
    return [
        classified(scores[at * size : (at + 1) * size], seed=at, margin=margin)
        for at, margin in enumerate(margins)
    ]


def test_harm_is_one_page_although_the_images_never_drift(reference, clean):
    windows = cut(clean, 60, [3, 3, 1, 1, 1, 3, 3, 3, 3])
    assert replay(reference, windows, min_effect=5) == {2: "page opened", 6: "page closed"}


@pytest.mark.parametrize("segments", [1000, 100_000_000])
def test_harm_pages_in_any_fleet(reference, clean, segments):
    told = replay(reference, cut(clean, 60, [3, 1, 1, 1]), segments, min_effect=5)
    assert list(told.values()) == ["page opened"] and min(told) > 0


def test_a_loss_that_no_window_can_prove_is_found_in_several(reference, clean):
    windows = cut(clean, 15, [2.1] * 20)
    strict = [reference.check(window, alpha=1e-4).harmful for window in windows]
    told = replay(reference, windows, min_effect=5)
    assert list(told.values()) == ["page opened"] and not any(strict[: min(told) + 1])


def test_once_the_images_drift_several_windows_need_less_proof(
    reference, clean, out_of_focus, monkeypatch
):
    alphas = []
    monkeypatch.setattr(
        "driftguard.monitoring.windows.watch.harm_of_the_latest",
        lambda *given: alphas.append(given[-1].harm_alpha),
    )
    replay(reference, [classified(clean[:60]), *[classified(out_of_focus)] * 2])
    assert alphas == pytest.approx([1e-4, 1e-4, 0.01])


def test_a_harmless_change_is_a_notice_until_it_hurts(reference, out_of_focus):
    windows = [classified(out_of_focus, at, margin=m) for at, m in enumerate([3, 3, 1, 3, 3, 3])]
    assert replay(reference, windows) == {0: "notice opened", 2: "page opened", 4: "page closed"}


@pytest.mark.parametrize("page_on", ["any", ("blur",)])
def test_page_on_still_pages_for_a_harmless_change(reference, out_of_focus, page_on):
    assert replay(reference, [classified(out_of_focus)], page_on=page_on) == {0: "page opened"}


def test_drift_pages_where_the_outputs_have_stopped_coming(reference, out_of_focus):
    assert replay(reference, [out_of_focus]) == {0: "page opened"}


def test_a_page_for_want_of_outputs_ends_when_they_are_back(reference, out_of_focus):
    windows = [classified(out_of_focus), out_of_focus, *[classified(out_of_focus)] * 2]
    assert replay(reference, windows) == {0: "notice opened", 1: "page opened", 3: "page closed"}


def test_a_cameras_fault_pages_unharmed_and_harm_is_news_beside_it():
    images = list(frames(260))
    scores = driftguard.score([*images[:180], *map(blurred, images[180:])])
    reference = Reference.build(classified(scores[:140], labelled=True), ordered=True)
    told = replay(reference, cut(scores[140:], 40, [3, 3, 0.5]))
    assert told == {1: "page opened", 2: "page worsened"}


def test_harm_outlives_a_pass_and_its_alert_says_what_happened(tmp_path, webhook):
    site = LoggedSite(tmp_path, alerts=[webhook.url], min_effect=5)
    site.log(100, margin=1, columns={"firmware": "2.1"})
    site.run()
    for _ in range(2):
        assert site.history()[-1]["alerting"]
        site.log(100)
        site.run()
    alert, all_clear = (post for post in webhook.posts if "may miss" not in post["title"])
    assert (alert["title"], alert["type"]) == (
        "Alert: line: the model is losing accuracy",
        "failure",
    )
    assert "The model is hurt" in alert["message"] and "all from firmware 2.1" in alert["message"]
    assert all_clear["type"] == "success"
    rows = pd.read_parquet(site.history()[0]["scores"])
    assert {"id", "predicted", "metadata.firmware", "novelty", "novelty_p_value"} <= set(rows)
    assert not any("customer" in column for column in rows)


def test_a_new_model_is_an_incident_and_the_images_are_still_judged(tmp_path):
    site = LoggedSite(tmp_path, window=30)
    site.log(30, blur=True, columns={"p": [np.full(5, 0.2)] * 30})
    opened = {change.kind: change for change in site.run().incidents}
    assert opened["drift"].severity == "page" and "classes have changed" in opened["misfit"].detail
    site.log(30)
    assert [(change.kind, change.event) for change in site.run().incidents] == [
        ("misfit", "closed")
    ]


def test_a_row_with_nan_is_skipped_and_stops_nothing(tmp_path):
    site = LoggedSite(tmp_path, window=30, settle="0s")
    site.log(2, columns={"p": [[np.nan] * 4, [0.97, 0.01, 0.01, 0.01]]})
    site.run()
    site.log(30)
    (window,) = site.run().windows
    assert "row 0: The probabilities hold NaN" in window.result.skipped[0].reason


def test_logged_embeddings_are_a_monitors_content_view(tmp_path):
    site = LoggedSite(tmp_path, window=30, columns={"embedding": "e", "id": COLUMNS["id"]})
    rng = np.random.default_rng(0)
    scores = driftguard.score(scenes(120, seed=1)).with_embeddings(rng.normal(size=(120, 8)))
    Reference.build(scores).save(tmp_path / "line.ref")
    for offset, status in ((0, "ok"), (2, "drift")):
        site.log(30, columns={"e": [*rng.normal(offset, size=(29, 8)), None]})
        assert [(w.result.status, w.result.misfits) for w in site.run().windows] == [(status, ())]
    accepted = Reference.load(tmp_path / "line.ref").extended(
        Scores.load(site.history()[1]["scores"])
    )
    assert accepted.scores.table.block("content").shape == (150, 8)
