"""Batches and settings that must not be judged as if all were well."""

import warnings
from dataclasses import replace

import pytest

import driftguard
from driftguard import DriftguardError, DriftguardWarning, Reference, Scores, Settings
from driftguard.rendering.report import render_report
from tests.pictures import blurred, scenes

HALF = Settings(precision="bfloat16")


@pytest.fixture(scope="module")
def in_half_precision():
    return Scores.from_bytes(driftguard.score(scenes(100, seed=7), HALF).to_bytes())


def unstated(scores):
    return replace(scores, fingerprint=replace(scores.fingerprint, precision=None))


def test_scores_of_another_precision_are_refused_everywhere(reference, clean, in_half_precision):
    for use in (
        reference.check,
        reference.extended,
        lambda scores: Reference.build(scores, settings=Settings()),
        lambda scores: Scores.concat([unstated(clean), clean, scores]),
        lambda scores: reference.check(Scores.concat([unstated(clean), scores])),
    ):
        with pytest.raises(DriftguardError, match="precision is 'bfloat16', not 'float32'"):
            use(in_half_precision)


def test_a_reference_from_stored_scores_takes_their_precision(in_half_precision):
    assert Reference.build(in_half_precision).settings.precision == "bfloat16"


def test_scores_that_do_not_state_their_precision_are_accepted(reference, clean):
    assert reference.check(unstated(clean[:20])) == reference.check(clean[:20])


@pytest.mark.parametrize(
    ("faulty", "threshold", "status", "side"),
    [(True, 50, "ok", "within"), (False, 0, "drift", "above")],
)
def test_a_fixed_kl_threshold_explains_its_own_verdict(
    reference, clean, out_of_focus, faulty, threshold, status, side
):
    result = reference.check(out_of_focus if faulty else clean[:20], kl_threshold=threshold)
    assert (result.status, result.significant) == (status, faulty)
    report = render_report(result)
    for text in (result.summary, report):
        assert f"{side} the fixed threshold of {threshold}" in text
    for contradiction in ("look like the reference", "No sign", "Any change?"):
        assert contradiction not in result.summary + report


@pytest.mark.parametrize("options", [{}, {"kl_threshold": 50}, {"min_effect": 9}], ids=str)
def test_a_mostly_unreadable_batch_is_never_ok(reference, options):
    result = reference.check([*scenes(10, seed=1), *[b"?"] * 50], **options)
    assert result.status == "insufficient_data"
    assert "50 files could not be read" in result.summary
    assert "Most files could not be read" in render_report(result)


def test_a_few_unreadable_files_leave_the_verdict_and_many_do_not_hide_drift(reference):
    assert reference.check([*scenes(10, seed=1), *[b"?"] * 9]).status == "ok"
    assert reference.check([*map(blurred, scenes(10, seed=1)), *[b"?"] * 50]).status == "drift"


def test_a_mostly_unreadable_reference_brings_a_warning():
    with pytest.warns(DriftguardWarning, match="200 of the reference's files could not be read"):
        Reference.build([*scenes(100, seed=0), *[b"?"] * 200])


def test_images_of_the_reference_in_a_batch_bring_a_warning(reference, pool):
    with pytest.warns(DriftguardWarning, match="5 of its 25 images, such as image 295"):
        assert "overlaps the reference" in reference.check(pool[295:320]).notes[0]
    with warnings.catch_warnings(action="error"):
        assert reference.check(pool[300:320]).notes == ()
