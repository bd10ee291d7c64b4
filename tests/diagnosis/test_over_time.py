"""A window is compared with the part of the reference that it resembles."""

import re
from functools import partial

import numpy as np
import pytest

from benchmarks import cause_faults as faults
from benchmarks.camera_faults import blur, gain, noise
from benchmarks.fixed_camera import FRAMES_PER_DAY, frames
from tests.pictures import scenes

DAYS = 2
NIGHT = slice(160, 190)


@pytest.fixture(scope="module")
def camera():
    background, *products = scenes(7, seed=6)
    return partial(frames, background, products)


@pytest.fixture(scope="module")
def days(camera):
    return list(camera(DAYS * FRAMES_PER_DAY, seed=0))


@pytest.fixture(scope="module")
def explain(explainer_of, days):
    return explainer_of(days[::2], by_time=True)


@pytest.fixture(scope="module")
def night(days):
    return days[NIGHT.start + 1 : NIGHT.stop : 2]


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        ("blur", partial(blur, radius=2)),
        ("noise", partial(noise, sd=10)),
        ("color", partial(gain, by=(0.8, 1, 0.8))),
        ("channel_order", faults.swapped),
        ("obstruction", partial(faults.covered, area=(0, 0, 0.3, 0.4), level=0)),
        ("orientation", partial(faults.turned, how="ROTATE_180")),
    ],
)
def test_night_is_not_named_beside_a_fault(explain, night, kind, fault):
    assert [cause.kind for cause in explain(map(fault, night))] == [kind]


def test_darkness_is_measured_against_the_night(explain, night):
    (cause,) = explain(gain(image, 0.5) for image in night)
    before, after = map(int, re.search(r"from (\d+) to (\d+)", cause.message).groups())
    assert cause.kind == "darker"
    assert before == pytest.approx(np.mean([image.convert("L") for image in night]), abs=3)
    assert after == pytest.approx(before / 2, abs=3)


def test_a_new_product_is_content(explain):
    background = scenes(1, seed=6)[0]
    window = list(frames(background, scenes(6, seed=7), 20, seed=1))
    assert [cause.kind for cause in explain(window)] == ["content"]
