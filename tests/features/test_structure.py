import numpy as np

import driftguard
from benchmarks.camera_faults import gain
from benchmarks.cause_faults import covered
from driftguard.features.blocks.structure import Structure
from tests.pictures import scenes


def structure_of(images):
    return Structure.unpack(driftguard.score(images).table.block("structure"))


def likeness(a, b):
    return np.vdot(a, b).real / (np.linalg.norm(a) * np.linalg.norm(b))


def test_edges_follow_the_scene_and_not_the_light():
    scene, other = scenes(2, seed=1)
    negative = scene.point(lambda level: 255 - level)
    usual, dim, reversed_, elsewhere = structure_of(
        [scene, gain(scene, 0.4), negative, other]
    ).edges
    assert likeness(usual, dim) > 0.97
    assert likeness(usual, reversed_) > 0.8
    assert likeness(usual, elsewhere) < 0.3


def test_a_cover_takes_the_detail_from_its_own_place_alone():
    (scene,) = scenes(1, seed=2)
    before, after = structure_of([scene, covered(scene, area=(0, 0, 0.5, 0.5), level=90)]).fine
    assert (before - after)[:5, :5].min() > 1
    assert np.array_equal(before[7:], after[7:])


def test_it_is_stored_as_bytes():
    scores = driftguard.Scores.from_bytes(driftguard.score(scenes(3, seed=3)).to_bytes())
    block = scores.table.block("structure")
    assert (block.dtype, block.shape) == (np.uint8, (3, 1584))
