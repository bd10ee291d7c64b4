"""When a reference's order counts as time."""

from dataclasses import replace

import pandas as pd
import pytest

import driftguard
from driftguard import DriftguardWarning, Reference, Scores
from driftguard.reference.criteria import Criteria
from driftguard.reference.order import Order
from tests.release.commands import FIXTURES
from tests.release.pictures import CLASSES, LEFT_OUT_CLASS, camera, classes

pytestmark = pytest.mark.filterwarnings("ignore::driftguard.DriftguardWarning")

TIMES = list(pd.date_range("2026-03-02", periods=160, freq="min", tz="UTC"))
FOLDERS = [f"/d/{CLASSES[n // 40]}/{n:04}.png" for n in range(160)]
NUMBERED = [f"/d/{n:04}.png" for n in range(160)]


@pytest.fixture(scope="module")
def by_class():
    return driftguard.score([image for some in classes(40, seed=1).values() for image in some])


@pytest.fixture(scope="module")
def frames():
    return driftguard.score(camera(range(180)))


@pytest.fixture(scope="module")
def left_out():
    return driftguard.score(classes(20, 2, [LEFT_OUT_CLASS])[LEFT_OUT_CLASS])


def labelled(scores, **columns):
    for name, values in columns.items():
        scores = scores.with_column(name, values)
    return scores


@pytest.mark.parametrize(
    ("columns", "ordered", "evidence", "in_a_check", "in_a_monitor"),
    [
        ({"name": FOLDERS}, True, "built as ordered", "time_order", "time_order"),
        ({"name": FOLDERS, "time": TIMES}, False, "'checks' and", "permutation", "permutation"),
        ({"time": TIMES}, False, "capture times", "time_order", "time_order"),
        ({"name": NUMBERED}, False, "running number", "permutation", "time_order"),
        ({}, False, "unsure", "permutation", "permutation"),
    ],
)
def test_the_first_evidence_that_fits_decides_and_is_given(
    frames, tmp_path, columns, ordered, evidence, in_a_check, in_a_monitor
):
    Reference.build(labelled(frames[:160], **columns), ordered=ordered).save(tmp_path / "a.ref")
    reference = Reference.load(tmp_path / "a.ref")
    checked, monitored = (
        reference.check(frames[160:]),
        reference.judge.check(frames[160:], Criteria()),
    )
    assert (checked.calibration, monitored.calibration) == (in_a_check, in_a_monitor)
    assert evidence in checked.calibration_reason
    assert evidence in monitored.to_dict()["calibration_reason"]
    if in_a_monitor == "permutation":
        assert "--ordered" in monitored.calibration_reason
    monitored.save_html(tmp_path / "report.html")
    assert evidence.replace("'", "&#39;") in (tmp_path / "report.html").read_text()


def test_file_times_are_no_evidence(frames):
    stored = replace(labelled(frames[:160], time=TIMES), file_times=True).to_bytes()
    assert not Reference.build(Scores.from_bytes(stored)).judge.order.is_time


def test_a_class_sorted_reference_has_no_weakness_and_sees_a_new_class(by_class, left_out):
    reference = Reference.build(labelled(by_class, name=FOLDERS))
    assert reference.notes == ()
    assert reference.judge.check(left_out, Criteria(alpha=1e-4)).severity == "page"


def test_a_class_sorted_reference_of_the_first_release_sees_again(left_out):
    reference = Reference.load(FIXTURES / "class-folders-1.ref")
    result = reference.check(left_out)
    assert (reference.ordered, result.calibration, result.status) == (False, "permutation", "drift")


@pytest.mark.parametrize(
    ("columns", "ordered", "alike_within_kinds", "is_time"),
    [
        ({}, True, False, True),
        ({"name": FOLDERS}, True, False, False),
        ({"name": FOLDERS}, True, True, True),
        ({"name": FOLDERS}, False, True, False),
        ({"time": TIMES[:1] * 160}, True, False, False),  # `versions build` over a table
        (
            {"name": NUMBERED[:120] + FOLDERS[120:], "time": [None] * 120 + TIMES[120:]},
            False,
            False,
            True,
        ),
    ],
)
def test_what_format_1_is_taken_to_mean(frames, columns, ordered, alike_within_kinds, is_time):
    order = Order.of_format_1(
        labelled(frames[:160], **columns), ordered, lambda: alike_within_kinds
    )
    assert order.is_time == is_time


def test_an_extended_reference_keeps_its_kind_of_order(frames):
    reference = Reference.build(labelled(frames[:160], name=NUMBERED))
    extended = reference.extended(labelled(frames[160:], name=FOLDERS[:20]))
    assert extended.judge.order == reference.judge.order


@pytest.mark.parametrize(
    ("building", "checking"),
    [({"ordered": True}, {}), ({}, {"consecutive": True})],
    ids=["ordered", "consecutive"],
)
def test_time_order_that_is_asked_of_too_few_images_is_not_dropped_unsaid(
    frames, building, checking
):
    result = Reference.build(frames[:30], **building).check(frames[160:], **checking)
    assert result.calibration == "permutation"
    assert "40 images" in result.calibration_reason
    assert any("not judged in time order" in note for note in result.notes)


def test_building_from_too_few_ordered_images_warns(frames):
    with pytest.warns(DriftguardWarning, match="40 images, and this one has 30"):
        Reference.build(frames[:30], ordered=True)


@pytest.mark.parametrize(("columns", "ordered"), [({}, True), ({"name": NUMBERED}, False)])
def test_classes_that_are_taken_for_time_are_found_blind_when_built(by_class, columns, ordered):
    with pytest.warns(DriftguardWarning, match="blind to a gross shift.*sorted by kind"):
        Reference.build(labelled(by_class, **columns), ordered=ordered)


def test_a_camera_is_not_called_blind(frames):
    assert not any("blind" in note for note in Reference.build(frames, ordered=True).notes)
