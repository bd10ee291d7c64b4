"""Which value of a metadata column, if any, is named for a shift."""

import numpy as np
import pytest

from driftguard import Reference, Scores
from driftguard.diagnosis.metadata import explain_by_metadata
from driftguard.stats.shift_scores import ShiftScores
from tests.classifier import classified


def bystanders(count, seed=0, columns=20):
    rng = np.random.default_rng(seed)
    return {
        "serial": [f"unit-{seed}-{index}" for index in range(count)],
        "temperature": rng.normal(size=count),
        "site": ["north"] * count,
        **{f"flag {n}": rng.integers(2 + n, size=count) for n in range(columns)},
    }


def named(result):
    return [(each.column, each.value, each.extent) for each in result.explained_by]


@pytest.fixture(scope="module")
def mixed(clean, out_of_focus):
    return Scores.concat([clean[:70], out_of_focus[:30]]).with_metadata(bystanders(100))


def test_the_value_that_the_changed_images_share_is_named(reference, mixed):
    result = reference.check(mixed.with_metadata({"firmware": ["2.0"] * 70 + ["2.1"] * 30}))
    assert named(result) == [("firmware", "2.1", "all")]
    assert "all from firmware 2.1" in result.summary


def test_unique_constant_and_unrelated_columns_name_nothing(reference, mixed):
    result = reference.check(mixed)
    assert (result.status, result.explained_by) == ("drift", ())


@pytest.mark.parametrize(
    ("with_it", "extent"),
    [(range(55, 100), "all"), (range(75, 100), "most"), (range(85, 100), None)],
)
def test_the_wording_follows_how_much_a_value_accounts_for(reference, mixed, with_it, extent):
    result = reference.check(mixed.with_metadata({"lens": np.isin(range(100), with_it) * 1}))
    assert named(result) == ([("lens", "1", extent)] if extent else [])


def test_columns_that_cannot_be_told_apart_are_all_named(reference, mixed):
    twins = {"camera": ["a"] * 70 + ["b"] * 30, "firmware": [2.0] * 70 + [2.1] * 30}
    assert (
        "all from camera b and firmware 2.1" in reference.check(mixed.with_metadata(twins)).summary
    )


def test_a_batch_without_drift_has_nothing_to_explain(reference, clean):
    novelty = reference.check(clean[:100]).to_pandas()["novelty"]
    assert reference.check(clean[:100].with_metadata({"odd": novelty > 1})).explained_by == ()


def test_a_value_that_is_new_to_the_reference_is_named_unless_each_batch_has_its_own(
    pool, out_of_focus
):
    before = {"firmware": ["2.0"] * 300, "day": ["2026-03-01"] * 300, "lot": np.arange(300) // 20}
    now = {"firmware": ["2.1"] * 60, "day": ["2026-03-09"] * 60, "lot": [99] * 60}
    reference = Reference.build(pool[:300].with_metadata(before | bystanders(300)))
    result = reference.check(out_of_focus.with_metadata(now | bystanders(60, seed=1)))
    assert named(result) == [("firmware", "2.1", "new")]


def test_a_known_value_that_takes_over_is_named_if_its_images_always_differed(pool, out_of_focus):
    images = Scores.concat([pool[:270], out_of_focus[:30]])
    before = {"camera": ["a"] * 270 + ["b"] * 30, "shift": ["day", "night"] * 150}
    now = {"camera": ["b"] * 30, "shift": ["night"] * 30}
    result = Reference.build(images.with_metadata(before)).check(
        out_of_focus[30:].with_metadata(now)
    )
    assert named(result) == [("camera", "b", "all")]


def test_a_change_in_the_predictions_alone_is_explained_too(pool, clean):
    reference = Reference.build(classified(pool[:300], labelled=True))
    batch = Scores.concat([classified(clean[:120], 1), classified(clean[120:200], 2, margin=1)])
    result = reference.check(batch.with_metadata({"model": ["v1"] * 120 + ["v2"] * 80}))
    assert named(result) == [("model", "v2", "all")]


def test_the_frames_of_one_clip_count_once(pool, mixed):
    """Thirty blurred images are three clips, and three clips can share a value by chance."""
    reference = Reference.build(pool[:300], np.arange(300) // 10)
    batch = mixed.with_metadata({"operator": ["ann"] * 70 + ["bo"] * 30})
    result = reference.check(batch, np.arange(100) // 10, alpha=0.2)
    assert (result.status, result.explained_by) == ("drift", ())


def test_many_unrelated_columns_seldom_name_anything():
    found = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        scores = ShiftScores(rng.normal(size=150), rng.normal(size=60) + 5 * (rng.random(60) < 0.2))
        found += bool(explain_by_metadata(scores, bystanders(60, seed, columns=40), {}))
    assert found <= 4


def test_in_time_order_a_value_must_begin_with_the_fault_and_not_keep_changing():
    rng, times = np.random.default_rng(0), np.arange(100)
    scores = ShiftScores(rng.normal(size=150), rng.normal(size=100) + 9 * (times >= 75))
    before = {"lot": np.arange(150) // 25, "crew": ["a"] * 150, "firmware": ["2.0"] * 150}
    now = {
        "lot": 6 + times // 25,
        "crew": np.where(times >= 60, "b", "a"),
        "firmware": np.where(times >= 75, "2.1", "2.0"),
    }
    assert [each.column for each in explain_by_metadata(scores, now, before, times)] == ["firmware"]
    del now["firmware"]
    assert explain_by_metadata(scores, now, before, times) == ()
