import numpy as np
import pytest
from PIL import Image

from driftguard.diagnosis.faults import FAULTS, with_fault
from tests.pictures import scenes


def changed(before, after):
    return np.abs(np.asarray(before, int) - np.asarray(after.resize(before.size))).max(axis=2)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_plain_and_seeded_and_leaves_its_frame_alone(name):
    (scene,) = scenes(1, seed=1)
    original = scene.copy()
    for seed in range(5):
        faulty = with_fault(scene, name, seed=seed)
        assert changed(scene, faulty).max() > 15
        assert faulty == with_fault(scene, name, seed=seed)
    assert scene == original


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.parametrize("size", [(1, 1), (7, 90), (33, 32)])
def test_any_size_of_grey_image_takes_any_fault(name, size):
    for seed, strength in enumerate((-0.8, 0, 1)):
        faulty = with_fault(Image.new("L", size, 90), name, strength, seed)
        assert (faulty.mode, sorted(faulty.size)) == ("RGB", sorted(size))


def test_dirt_stays_in_place_while_noise_changes_from_frame_to_frame():
    first, second = (Image.new("RGB", (96, 72), (level,) * 3) for level in (150, 151))
    spots, grains = (
        [changed(frame, with_fault(frame, name, seed=3)).ravel() for frame in (first, second)]
        for name in ("dirt", "noise")
    )
    assert np.corrcoef(*spots)[0, 1] > 0.99
    assert abs(np.corrcoef(*grains)[0, 1]) < 0.1
