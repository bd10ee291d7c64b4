"""What the report says of the user's model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from driftguard import Reference
from driftguard.diagnosis.cause import Fault
from driftguard.rendering.context import HarmEpisode
from driftguard.rendering.report import render_report
from tests.classifier import classified
from tests.logged_site import LoggedSite
from tests.release.commands import command
from tests.reporting.results import (
    MARKUP,
    context,
    drifted,
    empty,
    harmful,
    harmful_without_drift,
    harmless,
    healthy,
    impact,
    standing,
    summary,
)


def text(page, selector):
    return " ".join(page.inner_text(selector).split())


def test_harm_is_answered_on_a_phones_first_screen(show, page):
    page.set_viewport_size({"width": 390, "height": 740})
    show(render_report(harmful()))

    assert text(page, "#model") == (
        "Is the model hurt? Yes This is a page: the loss of 32 points is over the limit of 5, and "
        "chance does not explain it. Estimated accuracy 62% 58% to 66%, a 90% interval "
        "On the reference 94% by its labels"
    )
    box = page.locator("#model").bounding_box()
    assert box["y"] + box["height"] < 740
    assert text(page, "#explanation") == "The changed images are all from cat 2.1."
    assert "cat ▲ rose 25% 60% Share of class 7 ▼ fell 25% 5%" in text(page, "#predictions")
    assert "id cat predicted cat confidence 0.61 label cat cat 2.1 column 0" in text(
        page, ".gallery li"
    )


@pytest.mark.parametrize(
    ("result", "word", "reason"),
    [
        (harmless(), "No", "be woken: the loss of 1 point is within the limit of 5."),
        (harmless(0.95), "No", "no loss of accuracy is found"),
        (harmless(0.86), "Perhaps", "8 points is over the limit of 5, but these images are too"),
        (harmless(severity="page", faults=(Fault("blur", 1),)), "No", "the camera has a fault"),
        (harmless(severity="page"), "No", "page_on asks for it"),
        (harmful(impact=None), "Not known", "takes labels in the reference"),
    ],
    ids=["notice", "gain", "unproven", "fault", "page_on", "unlabelled"],
)
def test_the_answer_gives_the_reason_for_the_severity_once(result, word, reason):
    html = render_report(result)
    assert f"Is the model hurt? <b>{word}</b>" in html and reason in html
    assert html.count("This is a notice") == (result.severity == "notice")


@pytest.mark.parametrize(
    ("result", "episode", "reason"),
    [
        (harmful_without_drift(), None, "even where no drift is found"),
        (healthy(), HarmEpisode(True, impact(0.85, True)), "50 images together do, with an"),
        (harmless(), HarmEpisode(False, None), "The page stays open"),
    ],
    ids=["alone", "pooled", "still-open"],
)
def test_harm_never_reads_as_an_all_clear(show, result, episode, reason):
    window = replace(summary(result, "east"), harm=episode)
    monitor = context(result, "east", history=[window], segments=[standing(window)], harm=episode)
    page = show(render_report(result, replace(monitor, alerting=True)))

    assert page.inner_text("h1") == "The model is losing accuracy"
    assert page.locator(".badge").all_inner_texts() == ["Model hurt", "Fault"]
    assert reason in text(page, "#model")
    assert page.locator(".ok, .notice, .note").count() == 0


def test_accuracy_is_drawn_over_the_windows_with_what_labels_measured(show):
    results = [harmless(), empty(), harmless(), harmful()]
    history = [summary(result, None, hour) for hour, result in enumerate(results)]
    history[0] = replace(history[0], measured_accuracy=0.8, n_labelled=48)
    page = show(render_report(harmful(), context(harmful(), history=history)))

    def middle(selector):
        box = page.locator(f"#accuracy {selector}").bounding_box()
        return box["y"] + box["height"] / 2

    assert page.locator("#accuracy .band").count() == 3
    assert middle(".band >> nth=0") < middle("circle") < middle("g.harm .band")
    assert middle("g.harm .level") == pytest.approx(middle("g.harm .band"), abs=1)
    assert "measured 80% on 48 labels" in page.locator("#accuracy title").first.text_content()


def test_late_labels_reach_a_later_report_and_the_metrics(tmp_path):
    site = LoggedSite(tmp_path, window=20)
    rows = site.log(20)
    site.run()
    rows[["request", "truth"]].set_axis(["id", "label"], axis=1).to_csv(tmp_path / "labels.csv")
    command("labels", site.path, tmp_path / "labels.csv")
    site.log(20)
    (window,) = site.run().windows

    measured = np.mean(np.stack(rows.p).argmax(axis=1) == rows.truth)
    assert f"measured {measured:.0%} on 20 labels" in Path(window.report).read_text("utf-8")
    gauge = f'driftguard_measured_accuracy{{monitor="line",segment=""}} {measured}'
    assert gauge in (site.state / "driftguard.prom").read_text()


def test_without_predictions_nothing_is_said_of_a_model(show):
    page = show(render_report(drifted(), context(drifted(), "east")))
    assert page.locator("#model, #predictions, #accuracy, .detailed, .logged").count() == 0
    assert "ccuracy" not in page.inner_text("main")


@pytest.mark.parametrize("pixels", [True, False])
def test_long_markup_in_classes_ids_and_metadata_stays_text_within_a_phone(show, page, pixels):
    result = harmful(MARKUP + "x" * 100_000)
    result = result if pixels else replace(result, examples=result.examples.without_pixels())
    html = render_report(result)
    page.set_viewport_size({"width": 360, "height": 740})
    show(html)

    for part in ("#explanation", "#predictions", ".logged"):
        assert MARKUP[:38] in page.inner_text(part)
    assert page.locator("script, img[src=x]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert len(html.encode()) < 300_000


def test_a_check_shows_what_was_logged_and_its_accuracy_once(pool, clean):
    reference = Reference.build(classified(pool[:200], labelled=True))
    result = reference.check(classified(clean[:100], 1).with_metadata({"lux": np.arange(100) / 3}))

    rows = result.to_pandas().set_index("name")
    for example in result.examples.novel:
        row = rows.loc[example.name]
        assert (example.predicted, example.confidence) == (row["predicted"], row["confidence"])
        assert example.metadata == (("lux", f"{row['lux']:.6g}"),)
    assert all(example.label for example in result.examples.typical)
    html = render_report(result)
    assert "Estimated accuracy" in html and "accuracy is estimated" not in html


def test_a_detector_has_its_boxes_and_no_accuracy(show, pool, clean):
    def detected(scores, mean):
        counts = np.random.default_rng(0).poisson(mean, len(scores))
        box = {"boxes": [[1, 1, 30, 30]], "classes": ["pallet"], "confidences": [0.8]}
        return scores.with_detections([{k: v * n for k, v in box.items()} for n in counts])

    result = Reference.build(detected(pool[:200], 5)).check(detected(clean[:100], 2))
    page = show(render_report(result))

    assert "no accuracy is estimated" in text(page, "#model") and "%" not in text(page, "#model")
    assert "Boxes in an image ▼ fell" in text(page, "#predictions")
    assert page.locator(".logged", has_text="box").count() == 16
