import numpy as np
import pandas as pd
import pytest
from PIL import Image

import driftguard
from benchmarks import fixed_camera
from benchmarks.camera_faults import VISIBLE, noise
from driftguard import Reference
from tests.pictures import blurred, scenes

REFERENCE_FRAMES, WINDOW = 3 * fixed_camera.FRAMES_PER_DAY, 30


@pytest.fixture(scope="module")
def frames():
    background, *products = scenes(7, seed=0)
    return list(fixed_camera.frames(background, products, REFERENCE_FRAMES + 20 * WINDOW, seed=0))


@pytest.fixture(scope="module")
def scores(frames):
    return driftguard.score(frames)


@pytest.fixture(scope="module")
def camera(scores):
    return Reference.build(scores[:REFERENCE_FRAMES], ordered=True)


@pytest.mark.filterwarnings("ignore:The batch's images look dependent")
def test_night_and_single_products_are_normal_only_in_time_order(camera, scores):
    windows = [scores[at : at + WINDOW] for at in range(REFERENCE_FRAMES, len(scores), WINDOW)]
    results = [camera.check(window) for window in windows]
    assert {result.calibration for result in results} == {"time_order"}
    assert sum(result.status == "drift" for result in results) <= 1
    shuffled = [camera.check(window, consecutive=False) for window in windows]
    assert all(result.status == "drift" and "false alarm" in result.notes[0] for result in shuffled)


@pytest.mark.parametrize("fault", VISIBLE)
def test_a_visible_fault_is_beyond_the_normal_variation(camera, frames, fault):
    assert camera.check([VISIBLE[fault](frame) for frame in frames[-WINDOW:]]).status == "drift"


def test_the_net_effect_leaves_out_the_normal_variation_and_keeps_a_fault(camera, scores, frames):
    starts = range(REFERENCE_FRAMES, len(scores), WINDOW)
    healthy = [camera.check(scores[at : at + WINDOW]) for at in starts]
    assert np.median([result.effect for result in healthy]) > 0.2
    assert np.median([result.net_effect for result in healthy]) == 0
    faulty = camera.check([blurred(frame) for frame in frames[-WINDOW:]])
    assert 0.8 * faulty.effect < faulty.net_effect < faulty.effect


def test_a_frozen_camera_is_drift_though_its_frame_is_normal(camera, frames):
    result = camera.check(frames[-1:] * WINDOW)
    assert (result.status, result.causes[0].kind) == ("drift", "frozen")


def test_a_frozen_picture_is_drift_under_fresh_sensor_noise(camera, frames):
    result = camera.check([noise(frames[-1], sd=0.7 + step / 1000) for step in range(WINDOW)])
    assert (result.status, result.causes[0].kind) == ("drift", "frozen")


def test_a_few_black_frames_in_the_reference_do_not_blind_it(scores):
    black = driftguard.score(
        [
            noise(Image.new("RGB", (192, 144), (3, 3, 3)), sd=2 + step / 100)
            for step in range(WINDOW + 8)
        ]
    )
    with pytest.warns(driftguard.DriftguardWarning, match="8 of the reference's images.*glitch"):
        glitched = Reference.build(
            driftguard.Scores.concat([scores[:300], black[:8], scores[300:REFERENCE_FRAMES]]),
            ordered=True,
        )
    assert glitched.check(black[8:], alpha=0.0001).status == "drift"


def test_order_within_a_window_changes_nothing(camera, scores):
    window = scores[-WINDOW:]
    assert camera.check(window[::-1]) == camera.check(window)


def test_independent_images_in_time_order_keep_the_exact_test(pool, clean):
    result = Reference.build(pool[:300], ordered=True).check(clean[:50])
    assert (result.status, result.calibration) == ("ok", "permutation")
    assert result.net_effect == result.effect


def test_a_time_column_puts_the_reference_in_order(frames):
    table = pd.DataFrame(
        {
            "image": frames[:100],
            "time": pd.date_range("2030-01-01", periods=100, freq="min", tz="UTC"),
        }
    )
    reference = Reference.build(table.sample(frac=1, random_state=0))
    assert reference.ordered
    assert np.array_equal(
        reference.scores.to_pandas()["nll"], driftguard.score(frames[:100]).to_pandas()["nll"]
    )
