"""Whatever a sample holds beside its image is never scored, however samples are batched."""

from collections import namedtuple

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, IterableDataset, TensorDataset, default_collate

from driftguard.images.finding import find_images
from tests.images.reading import pixels
from tests.pictures import scenes

COUNT = 11
COLOUR = np.stack(scenes(COUNT, seed=0, size=(20, 12)))
GREY = np.ascontiguousarray(COLOUR[..., 1])
IMAGES = torch.from_numpy(GREY)
MASKS = (IMAGES > 128).to(torch.uint8)
Sample = namedtuple("Sample", "image mask")

SAMPLES = {
    "mask": lambda row: (IMAGES[row], MASKS[row]),
    "wide mask": lambda row: (IMAGES[row] / 255, MASKS[row].long()),
    "label": lambda row: (IMAGES[row], row),
    "as a list": lambda row: [IMAGES[row], MASKS[row]],
    "named": lambda row: Sample(IMAGES[row], MASKS[row]),
    "two masks": lambda row: (IMAGES[row], MASKS[row], 1 - MASKS[row]),
    "mask and label": lambda row: (IMAGES[row], MASKS[row], row),
    "dict": lambda row: {"mask": MASKS[row], "image": IMAGES[row]},
    "dict as target": lambda row: (IMAGES[row], {"mask": MASKS[row]}),
    "numpy": lambda row: (GREY[row], MASKS[row].numpy()),
    "one channel": lambda row: (IMAGES[row, None], MASKS[row]),
}
COLLATIONS = {
    "default": None,
    "wrapped": lambda samples: default_collate(samples),
    "plain list": list,
}


class Stream(IterableDataset):
    def __init__(self, samples):
        self._samples = samples

    def __iter__(self):
        return iter(self._samples)


def read_all(source):
    return [pixels(item.read()) for item in list(find_images(source))]


def samples(kind):
    return [SAMPLES[kind](row) for row in range(COUNT)]


@pytest.mark.parametrize("collation", COLLATIONS)
@pytest.mark.parametrize("kind", SAMPLES)
def test_a_loader_gives_its_grey_images_alone_at_every_batch_size(kind, collation):
    for size in (8, 4, 3, 2, 1, 16):
        loader = DataLoader(samples(kind), batch_size=size, collate_fn=COLLATIONS[collation])
        np.testing.assert_array_equal(read_all(loader), GREY, f"in batches of {size}")


@pytest.mark.parametrize("kind", SAMPLES)
def test_so_do_samples_that_come_singly(kind):
    given = samples(kind)
    for source in (given, iter(given), Stream(given), DataLoader(given, batch_size=None)):
        np.testing.assert_array_equal(read_all(source), GREY)


@pytest.mark.parametrize("kind", ["mask", "wide mask", "label", "two masks", "dict"])
@pytest.mark.parametrize("size", [8, 4, 3])
def test_so_do_a_loaders_batches_without_the_loader(kind, size):
    batches = list(DataLoader(samples(kind), batch_size=size))
    if kind == "dict" and size < 5:
        batches = [[batch["image"], batch["mask"]] for batch in batches]
    np.testing.assert_array_equal(read_all(iter(batches)), GREY)


@pytest.mark.parametrize("size", [8, 4, 3, 2])
def test_a_target_that_looks_like_an_image_is_left_out_too(size):
    pairs = [(IMAGES[row], 255 - IMAGES[row]) for row in range(COUNT)]
    np.testing.assert_array_equal(read_all(DataLoader(pairs, batch_size=size)), GREY)
    triples = [(*pair, pair[1]) for pair in pairs]
    for dataset in (Stream(triples), TensorDataset(IMAGES, 255 - IMAGES, 255 - IMAGES)):
        np.testing.assert_array_equal(read_all(dataset), GREY)


@pytest.mark.parametrize("size", [8, 4, 3, 2, 1])
def test_a_list_of_colour_images_is_still_a_batch(size):
    tensors = [*torch.from_numpy(COLOUR).permute(0, 3, 1, 2)]
    loader = DataLoader(tensors, batch_size=size, collate_fn=list)
    np.testing.assert_array_equal(read_all(loader), COLOUR)
    np.testing.assert_array_equal(read_all(iter(loader)), COLOUR)


@pytest.mark.parametrize(
    "beside",
    [lambda row: [IMAGES[row]], lambda row: [IMAGES[row]] * 2, lambda row: [torch.ones(3)]],
    ids=["depth", "two planes", "three scores"],
)
@pytest.mark.parametrize("form", [list, tuple])
def test_a_colour_image_is_told_from_what_has_its_dtype_or_its_length(beside, form):
    tensors = torch.from_numpy(COLOUR).permute(0, 3, 1, 2)
    given = [form([tensors[row], *beside(row)]) for row in range(COUNT)]
    for source in (given, Stream(given)):
        np.testing.assert_array_equal(read_all(source), COLOUR)


def test_a_black_frame_is_no_mask_and_an_empty_mask_no_image():
    frames = GREY[:10].copy()
    frames[5] = 0
    batches = ([*frames[at : at + 2]] for at in range(0, 10, 2))
    np.testing.assert_array_equal(read_all(batches), frames)
    masked = [[Image.fromarray(frame), Image.new("L", (20, 12))] for frame in frames]
    np.testing.assert_array_equal(read_all(masked), frames)
