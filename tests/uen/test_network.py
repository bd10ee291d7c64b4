import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from driftguard.uen.erasing import PLACEMENTS, WHOLE_VIEW, erase, to_unit_range
from driftguard.uen.folded import FoldedUEN
from driftguard.uen.weights import Weights

every_patch = pytest.mark.parametrize("patch", [p for group in PLACEMENTS.values() for p in group])


@pytest.fixture(scope="module")
def network():
    return Weights.read("uen-1").network().requires_grad_(False)


def random_views(seed, count=2):
    pixels = np.random.default_rng(seed).integers(256, size=(count, 32, 32, 3), dtype=np.uint8)
    return to_unit_range(torch.from_numpy(pixels))


def z_of(network, views, patch, region):
    return network.z(network.upsample(network.encode(erase(views, patch)), region))


@every_patch
def test_erased_pixels_cannot_change_z_and_the_others_do(network, patch):
    views, changed = random_views(0), random_views(0)
    patch.of(changed)[:] = patch.of(random_views(1))
    z = z_of(network, views, patch, WHOLE_VIEW)
    assert z.shape == (2, 100, 32 * 32)
    assert torch.equal(z, z_of(network, changed, patch, WHOLE_VIEW))
    assert not torch.equal(z, z_of(network, random_views(1), patch, WHOLE_VIEW))


@every_patch
def test_z_of_the_patch_alone_is_that_part_of_the_whole(network, patch):
    whole = z_of(network, random_views(2), patch, WHOLE_VIEW).unflatten(2, (32, 32))
    alone = z_of(network, random_views(2), patch, patch)
    torch.testing.assert_close(alone, patch.of(whole).flatten(2), atol=1e-3, rtol=1e-4)


@every_patch
def test_the_folded_network_gives_the_same_z(network, patch):
    folded = FoldedUEN(network, torch.device("cpu"), torch.float32)
    z = folded.z(folded.upsample(folded.encode(erase(random_views(3), patch)), patch))
    expected = z_of(network, random_views(3), patch, patch).transpose(0, 1).flatten(1)
    torch.testing.assert_close(z, expected, atol=1e-3, rtol=1e-4)


def test_a_view_costs_under_40_mflop_and_the_weights_under_5_mb(network):
    (centre,) = PLACEMENTS["center"]
    with FlopCounterMode(display=False) as counter:
        z_of(network, random_views(0, count=1), centre, centre)
    assert counter.get_total_flops() < 40e6
    assert len(Weights.read("uen-1").content) < 5e6
