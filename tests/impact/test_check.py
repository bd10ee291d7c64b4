"""What a check says of the model."""

import json
import re

import numpy as np
import pytest

from driftguard import DriftguardError, DriftguardWarning, Reference, Scores
from tests.classifier import CLASSES, classified, outputs


def test_a_healthy_model_has_an_estimate_and_no_severity(model_reference, clean):
    result = model_reference.check(classified(clean[:200]))
    impact = result.impact
    assert (result.status, result.severity, impact.harmful) == ("ok", "none", False)
    assert impact.low <= impact.accuracy <= impact.high
    assert impact.accuracy == pytest.approx(impact.reference_accuracy, abs=0.05)
    assert "The model is not hurt" in result.summary
    assert json.loads(result.to_json())["impact"]["accuracy"] == impact.accuracy


def test_harm_pages_although_the_images_look_as_before(model_reference, clean):
    result = model_reference.check(classified(clean[:200], margin=1))
    assert result.impact.harmful and result.severity == "page"
    assert [cause.kind for cause in result.causes] == ["predictions"]
    assert "confidence fell" in result.summary and "The model is hurt" in result.summary


def test_harm_pages_even_where_the_status_is_ok(model_reference, clean):
    result = model_reference.check(classified(clean[:200], margin=1), min_effect=5)
    assert (result.status, result.severity) == ("ok", "page")


def test_the_loss_that_counts_as_harm_is_a_setting(model_reference, clean):
    batch = classified(clean[:200], margin=1)
    assert not model_reference.check(batch, max_accuracy_loss=0.9).impact.harmful
    with pytest.raises(DriftguardError, match="for five points"):
        model_reference.check(batch, max_accuracy_loss=5)


def test_a_shift_between_classes_is_drift_and_is_named(model_reference, clean):
    result = model_reference.check(classified(clean[:200], shares=[0.48, 0.02, 0.25, 0.25]))
    assert (result.status, result.severity) == ("drift", "notice")
    assert [(c.name, c.rose) for c in result.prediction_changes] == [("cat", True), ("dog", False)]
    assert re.search(r"predicts cat \(from \d+% to \d+%\) more often", result.summary)
    assert min(result.tests, key=lambda test: test.p_value).name == "predictions"


def test_without_labels_predictions_are_tested_and_no_accuracy_is_claimed(pool, clean):
    with pytest.warns(DriftguardWarning, match="takes 20 labels"):
        reference = Reference.build(classified(pool[:300]))
    result = reference.check(classified(clean[:200], margin=1))
    assert (result.status, result.severity, result.impact) == ("drift", "page", None)


def test_predictions_on_one_side_change_no_figure(model_reference, reference, clean):
    plain = reference.check(clean[:50])
    for result in (model_reference.check(clean[:50]), reference.check(classified(clean[:50]))):
        assert (result.impact, result.p_value, result.effect) == (None, plain.p_value, plain.effect)
        assert "model's outputs" in result.notes[0]


@pytest.mark.parametrize("top_only", [False, True])
def test_healthy_predictions_keep_the_false_alarm_rate(pool, top_only):
    """With 400 classes, most of a batch's are not in the reference."""
    p_values = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        if top_only:
            names = [f"part-{number}" for number in rng.integers(400, size=len(pool))]
            scores = pool.with_predictions(predicted=names, confidence=rng.random(len(pool)))
        else:
            scores = classified(pool, seed)
        scores = scores[rng.permutation(len(pool))]
        with pytest.warns(DriftguardWarning):
            reference = Reference.build(scores[:200])
        for start in range(200, 900, 100):
            tests = reference.check(scores[start : start + 100]).tests
            p_values += [test.p_value for test in tests if test.name == "predictions"]
    assert len(p_values) == 56 and np.mean(np.array(p_values) <= 0.1) <= 0.22


def test_logits_and_reordered_names_give_the_same_verdict(model_reference, clean):
    batch, (probabilities, _) = clean[:100], outputs(100, 1, margin=2)
    expected = model_reference.check(batch.with_predictions(probabilities, classes=CLASSES))
    for same in (
        batch.with_predictions(probabilities),
        batch.with_predictions(np.log(probabilities) + 3),
        batch.with_predictions(logits=np.log(probabilities)),
        batch.with_predictions(100 * probabilities),
        batch.with_predictions(probabilities[:, ::-1], classes=CLASSES[::-1]),
    ):
        result = model_reference.check(same)
        assert result.impact.accuracy == pytest.approx(expected.impact.accuracy, abs=1e-3)
        assert result.to_pandas()["predicted"].equals(expected.to_pandas()["predicted"])


@pytest.mark.parametrize("named", [False, True])
def test_a_class_and_its_confidence_are_enough(model_reference, clean, named):
    probabilities, _ = outputs(200, 1, margin=1)
    top = probabilities.argmax(axis=1)
    batch = clean[:200].with_predictions(
        predicted=np.array(CLASSES)[top] if named else top, confidence=probabilities.max(axis=1)
    )
    assert model_reference.check(batch).impact.harmful


def test_names_from_the_batch_serve_a_reference_without(pool, clean):
    reference = Reference.build(classified(pool[:300], labelled=True, classes=None))
    result = reference.check(classified(clean[:200], 1, shares=[0.7, 0.1, 0.1, 0.1]))
    assert result.prediction_changes[0].name == "cat"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"probabilities": np.full((20, 5), 0.2)}, "have 5, the reference's 4"),
        (
            {"probabilities": np.full((20, 4), 0.25), "classes": ["cat", "dog", "fox", "bat"]},
            "new: bat; gone: owl",
        ),
        ({"predicted": ["bat"] * 20, "confidence": [1] * 20}, "'bat' is predicted"),
        ({"predicted": [4] * 20, "confidence": [1] * 20}, "'4' is predicted"),
    ],
)
def test_a_changed_set_of_classes_is_refused(model_reference, clean, given, message):
    with pytest.raises(DriftguardError, match=f"classes have changed.*{message}"):
        model_reference.check(clean[:20].with_predictions(**given))


@pytest.mark.parametrize(
    ("before", "now"),
    [({}, {"classes": CLASSES}), ({"classes": [1, 2, 3, 4]}, {})],
    ids=["names-for-indices", "numbers-for-names"],
)
def test_top_classes_mean_the_same_whichever_side_lists_them(pool, before, now):
    probabilities, labels = outputs(500, 0)
    first = 1 if before else 0
    top, sure = probabilities.argmax(axis=1) + first, probabilities.max(axis=1)
    good = pool[:300].with_predictions(
        predicted=top[:300], confidence=sure[:300], labels=labels[:300] + first, **before
    )
    batch = pool[300:500].with_predictions(predicted=top[300:], confidence=sure[300:], **now)
    result = Reference.build(good).check(batch)
    assert result.status == "ok"
    assert result.to_pandas()["predicted"].astype(int).tolist() == top[300:].tolist()


def test_a_few_predictions_cannot_vouch_for_a_drift(model_reference, out_of_focus):
    result = model_reference.check(Scores.concat([classified(out_of_focus[:5]), out_of_focus[5:]]))
    assert (result.severity, result.impact) == ("page", None)
    assert "Only 5 of the 60" in result.notes[0]


def test_a_stored_reference_gives_the_same_estimate(model_reference, reference, clean, tmp_path):
    model_reference.save(tmp_path / "model.ref")
    classified(clean[:100], margin=2).save(tmp_path / "batch.parquet")
    stored = Reference.load(tmp_path / "model.ref").check(Scores.load(tmp_path / "batch.parquet"))
    assert stored == model_reference.check(classified(clean[:100], margin=2))
    assert model_reference.info.id != reference.info.id


def test_extending_with_unlabelled_images_does_not_hide_harm(model_reference, clean):
    extended = model_reference.extended(classified(clean[:300], margin=1))
    assert extended.check(classified(clean[300:500], 1, margin=1)).impact.harmful


def test_images_without_a_prediction_are_judged_and_left_out_of_the_estimate(
    model_reference, clean
):
    result = model_reference.check(Scores.concat([classified(clean[:150]), clean[150:200]]))
    assert (result.status, result.n_images, result.impact.n_images) == ("ok", 200, 150)


@pytest.mark.parametrize(
    ("relabel", "message"),
    [(lambda y: (y + 1) % 4, "count from 0"), (lambda y: np.array(CLASSES)[y], "classes' names")],
)
def test_labels_that_cannot_be_right_are_warned_of(pool, relabel, message):
    probabilities, labels = outputs(300, 0)
    with pytest.warns(DriftguardWarning, match=message):
        Reference.build(pool[:300].with_predictions(probabilities, relabel(labels)))
