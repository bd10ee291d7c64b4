"""The 32x32 views that training draws from: whole-image thumbnails and native crops."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from driftguard.errors import DriftguardError
from driftguard.uen.geometry import VIEW

MAX_VIEWS_PER_KIND = 250_000
MAX_CROPS_PER_IMAGE = 128
VALIDATION_EVERY = 50
MAX_VALIDATION_VIEWS = 2_000
GREY_SHARE = 0.04

Views = NDArray[np.uint8]


@dataclass(frozen=True)
class TrainingViews:
    thumbnails: Views
    crops: Views
    validation: Views

    @classmethod
    def cut(cls, images: Iterable[Image.Image], seed: int) -> "TrainingViews":
        """Cut views from RGB images. Every fiftieth image is held out, whole, for validation."""
        rng = np.random.default_rng(seed)
        thumbnails = _Reservoir(MAX_VIEWS_PER_KIND, rng)
        crops = _Reservoir(MAX_VIEWS_PER_KIND, rng)
        validation = _Reservoir(MAX_VALIDATION_VIEWS, rng)
        for index, image in enumerate(images):
            thumbnail = np.asarray(image.resize((VIEW, VIEW), Image.Resampling.BICUBIC))
            if index % VALIDATION_EVERY == 0:
                validation.add([thumbnail, *_random_crops(image, rng)[:1]])
            else:
                thumbnails.add([thumbnail])
                crops.add(_random_crops(image, rng))
        if not thumbnails.seen:
            raise DriftguardError("Training needs at least two readable images.")
        return cls(thumbnails.views(), crops.views(), validation.views())

    def batch(self, size: int, rng: np.random.Generator) -> Views:
        """Half thumbnails and half crops, shuffled; some mirrored, a few turned grey."""
        pools = (self.thumbnails, self.crops if len(self.crops) else self.thumbnails)
        counts = (size - size // 2, size // 2)
        views = rng.permutation(
            np.concatenate(
                [
                    pool[rng.integers(len(pool), size=count)]
                    for pool, count in zip(pools, counts, strict=True)
                ]
            )
        )
        mirrored = rng.random(size) < 0.5
        views[mirrored] = views[mirrored, :, ::-1]
        grey = rng.random(size) < GREY_SHARE
        views[grey] = views[grey, :, :, 1:2]
        return views


def _random_crops(image: Image.Image, rng: np.random.Generator) -> list[Views]:
    pixels = np.asarray(image)
    spare_rows, spare_columns = max(0, image.height - VIEW), max(0, image.width - VIEW)
    count = min(MAX_CROPS_PER_IMAGE, spare_rows * spare_columns // VIEW**2)
    corners = rng.integers((spare_rows + 1, spare_columns + 1), size=(count, 2))
    return [pixels[top : top + VIEW, left : left + VIEW] for top, left in corners]


class _Reservoir:
    """A uniform sample of a stream, so that any source fits in memory."""

    def __init__(self, capacity: int, rng: np.random.Generator) -> None:
        self._views = np.empty((capacity, VIEW, VIEW, 3), np.uint8)
        self._rng = rng
        self.seen = 0

    def add(self, views: list[Views]) -> None:
        capacity = len(self._views)
        for view in views:
            slot = self.seen if self.seen < capacity else self._rng.integers(self.seen + 1)
            if slot < capacity:
                self._views[slot] = view
            self.seen += 1

    def views(self) -> Views:
        return self._views[: self.seen]
