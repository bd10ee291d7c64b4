from io import BytesIO
from itertools import count, islice

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset, IterableDataset, TensorDataset

from driftguard import DriftguardError
from driftguard.images.finding import find_images
from driftguard.images.item import UnreadableImage
from tests.images.reading import encoded, pixels, why_skipped
from tests.pictures import save_all, scenes

IMAGES = scenes(7, seed=0, size=(20, 12))
ARRAY = np.stack(IMAGES)  # its batches, of 4, 3 or 1, could be taken for channels
TENSOR = torch.from_numpy(ARRAY).permute(0, 3, 1, 2)
LABELS = torch.arange(7)


class Samples(Dataset):
    """Like many a dataset, it raises no IndexError past its end."""

    def __init__(self, make):
        self._make = make

    def __len__(self):
        return 7

    def __getitem__(self, index):
        return self._make(index % 7)


class Stream(IterableDataset):
    def __iter__(self):
        return zip(TENSOR, LABELS, strict=True)


def reusing_one_buffer():
    frame = np.empty_like(ARRAY[0])
    for image in ARRAY:
        frame[:] = image
        yield frame


def frames_of_one_file():
    first, *others = map(Image.fromarray, ARRAY)
    with Image.open(BytesIO(encoded(first, "TIFF", append_images=others))) as file:
        for index in range(7):
            file.seek(index)
            yield file


SOURCES = {
    "NHWC array": lambda: ARRAY,
    "NCHW array": lambda: TENSOR.numpy(),
    "float array": lambda: ARRAY / 255,
    "16-bit array": lambda: ARRAY.astype(np.uint16) * 257,
    "opaque RGBA array": lambda: np.stack([image.convert("RGBA") for image in IMAGES]),
    "tensor": lambda: TENSOR,
    "float tensor with a gradient": lambda: (TENSOR / 255).requires_grad_(),
    "half tensor": lambda: (TENSOR / 255).half(),
    "list of arrays": lambda: list(ARRAY),
    "list of tensors": lambda: list(TENSOR),
    "list of PIL images": lambda: IMAGES,
    "tuple of PIL images": lambda: tuple(IMAGES),
    "list of bytes": lambda: [encoded(image) for image in IMAGES],
    "mixed list": lambda: [IMAGES[0], ARRAY[1], encoded(IMAGES[2]), *TENSOR[3:]],
    "generator": lambda: (image for image in IMAGES),
    "generator that reuses a buffer": reusing_one_buffer,
    "generator of one file's frames": frames_of_one_file,
    "generator of batches": lambda: iter(TENSOR.split(3)),
    "generator of lists": lambda: iter([IMAGES[:2], IMAGES[2:]]),
    "dataset of images": lambda: Samples(lambda row: IMAGES[row]),
    "dataset with labels": lambda: Samples(lambda row: (IMAGES[row], "cat")),
    "dataset with masks": lambda: Samples(lambda row: (TENSOR[row], TENSOR[row, :1] > 99)),
    "dataset of dicts": lambda: Samples(lambda row: {"image": IMAGES[row], "label": row}),
    "tensor dataset": lambda: TensorDataset(TENSOR),
    "iterable dataset": Stream,
    "loader": lambda: DataLoader(TensorDataset(TENSOR / 255, LABELS), batch_size=3),
    "loader without labels": lambda: DataLoader(TensorDataset(TENSOR), batch_size=4),
    "loader without batches": lambda: DataLoader(Stream(), batch_size=None),
    "loader with masks": lambda: DataLoader(TensorDataset(TENSOR, TENSOR[:, 0]), batch_size=3),
    "loader of dicts": lambda: DataLoader(
        Samples(lambda row: {"pixel_values": TENSOR[row], "label": row}), batch_size=3
    ),
    "loader for detection": lambda: DataLoader(
        Samples(lambda row: (TENSOR[row], {"boxes": torch.zeros(2, 4)})),
        batch_size=2,
        collate_fn=lambda samples: tuple(zip(*samples, strict=True)),
    ),
    "frame of PIL images": lambda: pd.DataFrame({"image": IMAGES, "label": range(7)}),
    "frame of arrays": lambda: pd.DataFrame({"image": list(ARRAY)}),
    "series of arrays": lambda: pd.Series(list(ARRAY), index=range(10, 17)),
}


def read_all(source):
    return [pixels(item.read()) for item in list(find_images(source))]


@pytest.mark.parametrize("kind", SOURCES)
def test_every_kind_of_source_gives_the_same_pixels(kind):
    np.testing.assert_array_equal(read_all(SOURCES[kind]()), ARRAY)


def test_paths_come_in_any_container_and_keep_their_names(tmp_path):
    paths = save_all(IMAGES, tmp_path)
    names = list(map(str, paths))

    def closed_after_use():
        for path in paths:
            with Image.open(path) as image:
                yield image

    for source in (
        paths,
        iter(names),
        np.array(names),
        pd.Series(names),
        pd.DataFrame({"path": paths}),
        [(name, 0) for name in names],
        DataLoader(names, batch_size=2),
        closed_after_use(),
        list(closed_after_use()),
    ):
        items = list(find_images(source))
        assert [item.name for item in items] == names
        np.testing.assert_array_equal(read_all(items), ARRAY)


@pytest.mark.parametrize(
    "source", [ARRAY[..., 0], ARRAY[..., :1], TENSOR[:, :1], DataLoader(TENSOR[:, 0], batch_size=3)]
)
def test_grey_stacks(source):
    np.testing.assert_array_equal(read_all(source), ARRAY[..., 0])


@pytest.mark.parametrize("source", [IMAGES[0], ARRAY[0], encoded(IMAGES[0]), [TENSOR[0]]], ids=type)
def test_one_image_is_a_batch_of_one(source):
    np.testing.assert_array_equal(read_all(source), ARRAY[:1])


def test_bfloat16_is_read_to_its_precision():
    np.testing.assert_allclose(read_all((TENSOR / 255).bfloat16()), ARRAY, atol=1)


def test_an_opened_image_is_left_undecoded_and_usable():
    image = Image.open(BytesIO(encoded(IMAGES[0])))
    np.testing.assert_array_equal(read_all([image, image]), ARRAY[[0, 0]])
    assert image.tile
    np.testing.assert_array_equal(image, ARRAY[0])


def test_one_bad_image_is_named_and_the_others_are_kept():
    closed = IMAGES[0].copy()
    closed.close()
    items = list(find_images(iter([[IMAGES[0], None, closed, ARRAY[1] * np.nan, IMAGES[2]]])))
    assert [item.name for item in items] == [f"image {index}" for index in range(5)]
    np.testing.assert_array_equal(read_all([items[0], items[4]]), ARRAY[[0, 2]])
    assert "NaN" in why_skipped(items[3].read())
    for item, cause in ((items[1], "None was given"), (items[2], "closed")):
        with pytest.raises(UnreadableImage, match=cause):
            item.read()


def test_a_generator_is_drawn_from_only_as_needed():
    drawn = count()
    assert len(list(islice(find_images(IMAGES[0] for _ in drawn), 3))) == 3
    assert next(drawn) == 3


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (TENSOR[0], "one colour image or three grey ones"),
        (ARRAY[None], r"shape \(1, 7, 12, 20, 3\)"),
        (None, "type NoneType"),
        ([1, 2], "image 0 is of type int"),
        (ARRAY.tolist(), "of type int"),
        ({"north": IMAGES}, "'path' or 'image'"),
        (pd.DataFrame({"x": [1]}), "Its columns: x"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_holds_no_images_is_refused_with_the_cause(source, message):
    with pytest.raises(DriftguardError, match=message):
        read_all(source)
