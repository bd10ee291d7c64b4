import dataclasses
import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from driftguard import DriftguardError, DriftguardWarning, Reference, Scores, Settings
from driftguard.reference.summary import summarize
from tests.pictures import scenes

# Some batches here are clean images followed by faulty ones.
pytestmark = pytest.mark.filterwarnings("ignore:The batch.s images look dependent")


def assert_finite(result):
    assert np.isfinite([result.p_value, result.score, result.kl, result.effect]).all()
    assert json.loads(result.to_json())["status"] == result.status


def with_patch(image, box, colour="black"):
    marked = image.copy()
    ImageDraw.Draw(marked).rectangle(box, fill=colour)
    return marked


def test_a_clean_batch_is_ok_and_names_no_cause(reference, clean):
    result = reference.check(clean[:50])
    assert (result.status, result.causes, result.n_images) == ("ok", (), 50)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.status = "drift"


def test_five_blurred_images_are_drift(reference, out_of_focus):
    result = reference.check(out_of_focus[:5])
    assert result.status == "drift"
    assert result.p_value <= 0.01
    assert result.causes[0].kind == "blur"


def test_every_test_gives_its_figures_and_kl_comes_first(reference, out_of_focus):
    result = reference.check(out_of_focus)
    kl, *others = result.tests
    assert (kl.name, kl.statistic) == ("kl", result.kl)
    assert {"thumbnail", "tiles", "layout"} <= {test.name for test in others}
    for test in result.tests:
        assert (test.statistic > test.threshold) == (test.p_value <= result.alpha)


def test_kl_alone_and_with_a_fixed_threshold(reference, out_of_focus):
    alone = reference.check(out_of_focus, tests="kl")
    assert [test.name for test in alone.tests] == ["kl"]
    assert alone.status == "drift"
    assert reference.check(out_of_focus, kl_threshold=alone.kl * 0.99).status == "drift"
    assert reference.check(out_of_focus, kl_threshold=alone.kl * 1.01).status == "ok"


def test_the_kl_threshold_falls_as_batches_grow(reference, clean):
    thresholds = [reference.check(clean[:size]).tests[0].threshold for size in (5, 50, 500)]
    assert thresholds == sorted(thresholds, reverse=True)


def test_the_score_goes_on_growing_where_the_p_value_cannot(reference, clean, out_of_focus):
    half = reference.check(Scores.concat([clean[:30], out_of_focus[:30]]))
    whole = reference.check(out_of_focus)
    assert half.p_value == whole.p_value
    assert whole.score > half.score
    assert whole.effect > half.effect


def test_a_tiny_alpha_can_be_reached(reference, out_of_focus):
    assert reference.check(out_of_focus[:20], alpha=0.00005).p_value <= 0.00005


def test_a_near_miss_and_many_skipped_files_are_not_passed_over(reference, clean):
    assert "20 unreadable" in reference.check([*scenes(6, seed=1), *[b"?"] * 20]).notes[0]
    near_miss = dataclasses.replace(
        reference.check(clean[:50]), p_value=0.002, alpha=0.001, effect=0.5
    )
    assert "not surely enough" in summarize(near_miss)


def test_a_reference_too_small_for_alpha_says_so(pool, out_of_focus):
    with pytest.warns(DriftguardWarning, match="only 20 images"):
        small = Reference.build(pool[:20])
    result = small.check(out_of_focus[:5], alpha=0.00005)
    assert result.status == "insufficient_data"
    assert "too small for alpha" in result.summary


@pytest.mark.parametrize("seed", range(3))
def test_order_changes_nothing(reference, pool, clean, out_of_focus, seed):
    rng = np.random.default_rng(seed)
    batch = Scores.concat([clean[:40], out_of_focus[: 10 * seed]])
    first = reference.check(batch)
    second = Reference.build(pool[rng.permutation(300)]).check(batch[rng.permutation(len(batch))])
    assert dataclasses.replace(second, reference=first.reference) == first


@pytest.mark.parametrize("count", [0, 1, 4])
def test_too_few_images_give_no_verdict(reference, out_of_focus, count):
    result = reference.check(out_of_focus[:count])
    assert result.status == "insufficient_data"
    assert_finite(result)


@pytest.mark.parametrize(
    ("frame", "kind"), [(Image.new("RGB", (96, 72)), "blank"), (scenes(1, seed=2)[0], "frozen")]
)
def test_one_frame_repeated_is_drift_and_no_reference(reference, frame, kind):
    result = reference.check([frame] * 30)
    assert (result.status, result.causes[0].kind) == ("drift", kind)
    assert_finite(result)
    with pytest.raises(DriftguardError, match=r"different images.*1 \(30 with their copies\)"):
        Reference.build([frame] * 30)


def test_one_grey_level_in_a_large_batch_is_a_tiny_effect(reference):
    result = reference.check([image.point(lambda v: min(255, v + 1)) for image in scenes(600, 3)])
    assert result.status == "ok"
    assert result.effect < 0.1


def test_the_floor_on_the_effect_can_be_raised(reference, out_of_focus):
    effect = reference.check(out_of_focus).effect
    result = reference.check(out_of_focus, min_effect=effect * 1.1)
    assert result.status == "ok"
    assert "too little to matter" in result.summary


def test_a_few_far_off_images_are_drift_and_the_most_novel(pool):
    static = np.random.default_rng(0).integers(256, size=(12, 72, 96, 3), dtype=np.uint8)
    larger = Reference.build(pool[:600])
    result = larger.check(Scores.concat([pool[600:], larger.score(static)]))
    assert result.status == "drift"
    assert set(result.to_pandas().nlargest(12, "novelty").index) == set(range(300, 312))


@pytest.mark.parametrize("size", [(192, 144), (96, 54)])
def test_another_resolution_or_aspect_is_drift(reference, size):
    result = reference.check(scenes(10, seed=4, size=size))
    assert (result.status, result.causes[0].kind) == ("drift", "resolution")


def test_a_fault_in_a_corner_is_seen_unless_that_area_is_ignored(reference):
    stamped = [with_patch(image, (0, 0, 11, 8)) for image in scenes(30, seed=5)]
    assert reference.check(stamped).status == "drift"
    ignoring = Reference.build(scenes(100, seed=0), settings=Settings(ignore=[(0, 0, 0.15, 0.15)]))
    assert ignoring.check(stamped) == ignoring.check(scenes(30, seed=5))


@pytest.mark.parametrize(
    "wrong",
    [{"alpha": 0}, {"alpha": 5}, {"alpha": np.nan}, {"min_effect": -1}, {"tests": "mmd"}],
    ids=str,
)
def test_a_wrong_criterion_is_named(reference, clean, wrong):
    with pytest.raises(DriftguardError, match=next(iter(wrong))):
        reference.check(clean, **wrong)
