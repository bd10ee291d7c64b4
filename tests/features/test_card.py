"""The measures in torch give the values of those in NumPy: on the CPU, and on a card if any."""

import numpy as np
import pytest
import torch
from PIL import Image

import driftguard
from driftguard.features import dispatch, scoring
from driftguard.features.blocks.block import Chunk
from driftguard.features.blocks.detail import AVERAGE_BY_GROUP, DETAIL
from driftguard.features.blocks.registry import block_of
from driftguard.features.card.measures import CardMeasures, measure
from driftguard.features.card.views import CardViews
from driftguard.features.view_stack import ViewStack
from driftguard.features.views import cut_views
from tests.features.test_blocks import CORNER, registered
from tests.images.reading import encoded
from tests.pictures import scenes
from tests.uen.cards import CPU, CUDA, needs_cuda, on_each_device, on_flat_ground

ONE_COEFFICIENT = AVERAGE_BY_GROUP[:, [2, 4]].max() / 256  # of a mosaic's cells


@pytest.fixture(scope="module")
def images():
    rng = np.random.default_rng(0)
    made = [scenes(1, seed, tuple(rng.integers(1, 200, 2).tolist()))[0] for seed in range(12)]
    made += [*scenes(6, 0, (32, 32)), *scenes(2, 0, (9, 20)), *on_flat_ground(2, 0, 255)]
    made += [Image.fromarray(rng.integers(0, 256, (32, 32, 3), np.uint8)) for _ in range(3)]
    made += [image.convert("L") for image in made[::4]] + [Image.new("L", (40, 40))]
    return [made[row] for row in rng.permutation(len(made))]


def stack(images, lean=False):
    return ViewStack.of([cut_views(image, 2, (), False, lean=lean) for image in images])


def assert_same(column, found, expected):
    assert found.dtype == expected.dtype
    if column == "structure":  # a value on the very edge between two bytes may fall either way
        gaps = np.abs(found.astype(int) - expected)
        assert gaps.max() <= 1
        assert gaps.mean() < 1e-3
    else:
        allowed = block_of(column).tolerances(expected) / 50
        if column == "detail":  # so may one coefficient, of those that two shares count
            allowed = allowed + ONE_COEFFICIENT * np.char.startswith([*DETAIL], "empty_")
        assert (np.abs(found - expected) < allowed).all()


@on_each_device
def test_the_views_of_a_thumbnail_sized_image_are_made_exactly_on_the_card(images, device):
    whole, lean = stack(images), stack(images, lean=True)
    assert 0 < len(lean.overview) < len(images)
    for rows in (slice(0, 100), slice(5, 17)):
        made = CardViews.upload(lean, rows, device)
        for name in ("overview", "blocks", "outline"):
            np.testing.assert_array_equal(getattr(made, name).cpu(), getattr(whole, name)[rows])


@on_each_device
@pytest.mark.parametrize("batch", [7, 100])
def test_each_block_has_its_values(images, device, batch):
    card, chunk = CardMeasures(device), Chunk(stack(images), {})
    card.batch_size.limit = batch
    for column, found in card(stack(images, lean=True)).items():
        assert_same(column, found, block_of(column).measure(chunk))


@on_each_device
def test_workers_feed_the_card_and_measure_the_blocks_that_it_lacks(images, device, monkeypatch):
    files = [b"no image", *(encoded(image.convert("RGB")) for image in images)]
    with registered(CORNER):
        expected = driftguard.score(files, driftguard.Settings(device="cpu"))
    monkeypatch.setattr(dispatch, "REPAYING_SECONDS", 0)
    monkeypatch.setattr(scoring, "_card", CardMeasures)
    settings = driftguard.Settings(device=str(device))
    with registered(CORNER):
        assert (
            driftguard.score(files, settings).table.block("corner")
            == expected.table.block("corner")
        ).all()
    found = driftguard.score(files, settings)
    assert (found.names, found.skipped) == (expected.names, expected.skipped)
    assert found.table.values("digest") == expected.table.values("digest")
    for column in CardMeasures.columns:
        assert_same(column, found.table.block(column), expected.table.block(column))


def test_no_measure_needs_a_value_on_the_host(images):
    """Tensors on the meta device have none to give, and mix with no others."""
    views = CardViews.upload(stack(images, lean=True), slice(0, 9), torch.device("meta"))
    expected = measure(CardViews.upload(stack(images), slice(0, 9), CPU))
    assert [block.shape for block in measure(views)] == [block.shape for block in expected]


@needs_cuda
def test_the_host_queues_the_measures_without_waiting_for_the_card(images):
    views = stack(images, lean=True)
    expected = CardMeasures(CUDA)(views)["tone"]
    torch.cuda.set_sync_debug_mode("error")
    try:
        tone, *_ = measure(CardViews.upload(views, slice(0, len(views)), CUDA))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    np.testing.assert_allclose(tone.cpu(), expected, atol=1e-4)
