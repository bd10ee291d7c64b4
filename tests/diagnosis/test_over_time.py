"""A camera's faults, through days and nights."""

import re
from functools import partial

import numpy as np
import pytest
from PIL import Image

from benchmarks import cause_faults
from benchmarks.camera_faults import gain
from benchmarks.cameras.faults import FAULTS
from benchmarks.fixed_camera import FRAMES_PER_DAY, frames
from driftguard.diagnosis.camera.detector import Detector, History, Lessons
from driftguard.diagnosis.camera.rehearsal import Prop, rehearse
from driftguard.diagnosis.measuring import measure
from driftguard.diagnosis.traits import NEEDED_BLOCKS
from driftguard.stats.sample import Sample
from tests.camera_faults import faulty
from tests.pictures import scenes

NOON, NIGHT = slice(50, 74), slice(160, 184)


def sample(images):
    images = list(images)
    return Sample(measure(images), np.array([hash(image.tobytes()) for image in images]), None)


def kinds(findings):
    return [fault.kind for fault in findings.faults]


@pytest.fixture(scope="module")
def camera():
    background, *products = scenes(7, seed=6)
    return partial(frames, background, products)


@pytest.fixture(scope="module")
def days(camera):
    return list(camera(2 * FRAMES_PER_DAY, seed=0))


@pytest.fixture(scope="module")
def reference(days):
    return sample(days)


@pytest.fixture(scope="module")
def later(camera):
    return list(camera(FRAMES_PER_DAY, seed=1))


@pytest.fixture(scope="module")
def examine(reference, days):
    """Rehearsed, and with a healthy past, as in a monitor at its defaults."""
    props = {row: partial(Prop, days[row], Image.Image.copy) for row in range(0, len(days), 4)}
    detector = Detector(reference, Lessons(rehearse(reference.blocks, props)))
    past = History(healthy=sample(days[-FRAMES_PER_DAY:]))
    return lambda images, history=past: detector.examine(sample(images), history)


def test_a_healthy_day_has_no_fault(examine, later):
    assert [kinds(examine(later[at : at + 24])) for at in range(0, len(later), 24)] == [[]] * 10


@pytest.mark.parametrize("hours", [NOON, NIGHT], ids=["noon", "night"])
@pytest.mark.parametrize("name", [name for name in FAULTS if name != "half_light"])
def test_a_fault_is_named_alone_at_any_hour(examine, later, name, hours):
    assert kinds(examine(faulty(later[hours], name))) == [FAULTS[name].cause]


@pytest.mark.parametrize("name", ["defocus", "noise", "swapped_channels", "upside_down", "cover"])
def test_a_reference_without_the_structure_block_still_finds_faults(reference, later, name):
    detector = Detector(reference.only(NEEDED_BLOCKS), Lessons())
    assert kinds(detector.examine(sample(later[NOON]), History())) == []
    window = sample(faulty(later[NOON], name))
    assert kinds(detector.examine(window, History())) == [FAULTS[name].cause]


def test_darkness_is_measured_against_the_night(examine, later):
    (cause,) = examine(gain(image, 0.5) for image in later[NIGHT]).causes
    before, after = map(int, re.search(r"from (\d+) to (\d+)", cause.message).groups())
    assert cause.kind == "darker"
    assert before == pytest.approx(np.mean([image.convert("L") for image in later[NIGHT]]), abs=3)
    assert after == pytest.approx(before / 2, abs=3)


def test_a_new_product_is_no_fault(examine):
    findings = examine(frames(scenes(1, seed=6)[0], scenes(6, seed=7), 24, seed=1))
    assert (kinds(findings), [cause.kind for cause in findings.causes]) == ([], ["content"])


@pytest.mark.parametrize(
    ("area", "place"), [((0, 0, 0.3, 0.4), "top left"), ((0.7, 0.6, 1, 1), "bottom right")]
)
def test_a_cover_is_told_with_its_place(examine, later, area, place):
    covered = (cause_faults.covered(image, area=area, level=0) for image in later[NOON])
    (cause,) = examine(covered).causes
    assert place in cause.message


def test_a_knock_and_a_tilt_are_told_with_their_way(examine, later):
    shifted = (image.rotate(0, translate=(image.width // 8, 0)) for image in later[NOON])
    assert "shifted right by about 12% of the width" in examine(shifted).causes[0].message
    tilted = (image.rotate(8, resample=2) for image in later[NOON])
    assert "tilted anticlockwise by about 8 degrees" in examine(tilted).causes[0].message


def test_a_fault_that_the_past_has_grown_used_to_is_found_against_the_reference(examine, later):
    soft = faulty(later[: NOON.stop], "defocus")
    history = History(previous=sample(soft[26:50]), healthy=sample(soft[:26]))
    assert kinds(examine(soft[NOON], history)) == ["blur"]


def test_a_second_fault_is_found_beside_the_first(examine, later):
    covered = faulty(later[: NOON.stop], "cover")
    history = History(sample(covered[26:50]), None, sample(covered[:50]), ["obstruction"])
    assert kinds(examine(covered[NOON], history)) == ["obstruction"]
    both = faulty(covered[NOON], "defocus")
    assert sorted(kinds(examine(both, history))) == ["blur", "obstruction"]
    assert kinds(examine(later[NOON], history)) == []


def test_a_camera_on_a_vehicle_is_never_moved_but_can_be_covered():
    views = scenes(200, seed=8)
    detector, window = Detector(sample(views[:176]), Lessons()), views[176:]
    assert not detector.has_fixed_view
    found = [
        kinds(detector.examine(sample(images), History()))
        for images in (window, faulty(window, "knock"), faulty(window, "cover"))
    ]
    assert found == [[], [], ["obstruction"]]


def test_what_a_vehicle_stops_in_front_of_is_no_cover():
    views, rng = scenes(177, seed=8), np.random.default_rng(0)
    (wall,) = faulty(views[176:], "cover")
    grain = rng.normal(0, 2, (48, 72, 96, 1))
    standing = [*map(Image.fromarray, (np.asarray(wall) + grain).clip(0, 255).astype(np.uint8))]
    history = History(previous=sample(standing[:24]))
    findings = Detector(sample(views[:176]), Lessons()).examine(sample(standing[24:]), history)
    assert "obstruction" not in kinds(findings)


def test_a_new_size_is_one_fault_and_hides_no_other(examine, later):
    small = [image.resize((96, 72)) for image in later[: NOON.stop]]
    history = History(sample(small[26:50]), None, sample(small[:50]), ["resolution"])
    assert kinds(examine(small[NOON])) == kinds(examine(small[NOON], history)) == ["resolution"]
    assert kinds(examine(faulty(small[NOON], "cover"), history)) == ["resolution", "obstruction"]
    assert kinds(examine(faulty(small[NOON], "defocus", 2), history)) == ["resolution", "blur"]
    assert kinds(examine(faulty(later[NOON], "defocus"), history)) == ["blur"]


def test_the_order_within_a_long_window_changes_nothing(examine, later):
    window = faulty(later[:60], "defocus", 0.3)
    assert examine(window) == examine(window[::-1])
