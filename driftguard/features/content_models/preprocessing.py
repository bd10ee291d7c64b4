"""A model's own preprocessing, as a few numbers.

Decoding workers apply it, and they load neither transformers nor torch. Every family of models
spells its settings differently, so the numbers are found by trying its processor on probes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.Image import Resampling

Processor = Callable[[Image.Image], NDArray[np.float32]]  # gives (height, width, 3)

_LEAST_SHARE_KEPT = 0.7  # of a side, by a centre crop
_MOST_CROPS_RESIZED = 16
_ROUNDING = 0.75  # grey levels, on average
# Enough for some to leave an odd margin, whatever the model's size.
_PROBE_SHAPES = ((61, 97), (101, 67), (73, 89), (83, 59), (71, 79), (53, 101), (97, 71), (67, 73))
_RESAMPLINGS = (Resampling.BICUBIC, Resampling.BILINEAR, Resampling.LANCZOS, Resampling.NEAREST)


class Normalization(NamedTuple):
    """Of pixels from 0 to 1. The default is ImageNet's."""

    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    sd: tuple[float, ...] = (0.229, 0.224, 0.225)
    is_bgr: bool = False


@dataclass(frozen=True)
class Framing:
    """A resize, and then a centre crop to `width` and `height`."""

    width: int
    height: int
    margin: int = 0  # by how many pixels the resized sides, or the shorter one, exceed the crop
    keeps_aspect: bool = False
    resampling: int = Resampling.BICUBIC.value
    rounds: bool = False  # an odd margin is halved as torchvision does it, and otherwise floored

    def __call__(self, image: Image.Image) -> NDArray[np.uint8]:
        width, height = self.width + self.margin, self.height + self.margin
        if self.keeps_aspect:
            width, height = (int(width * side / min(image.size)) for side in image.size)
        left, top = (
            round(spare / 2) if self.rounds else spare // 2
            for spare in (width - self.width, height - self.height)
        )
        crop = left, top, left + self.width, top + self.height
        if width * height <= _MOST_CROPS_RESIZED * self.width * self.height:
            framed = image.resize((width, height), self.resampling, reducing_gap=3).crop(crop)
        else:  # a long strip, which would be blown up whole
            box = np.divide(np.multiply(crop, image.size * 2), (width, height) * 2).tolist()
            framed = image.resize((self.width, self.height), self.resampling, tuple(box))
        return np.asarray(framed.convert("RGB"))


def normalization_of(processor: Processor) -> Normalization:
    def middle(colour: str) -> NDArray[np.float64]:
        given = processor(Image.new("RGB", (64, 64), colour))
        return np.asarray(given[given.shape[0] // 2, given.shape[1] // 2], np.float64)

    black = middle("black")
    sd = 1 / (middle("white") - black)
    is_bgr = ((middle("red") - black) * sd).argmax() == 2
    return Normalization(tuple((0 - black * sd).tolist()), tuple(sd.tolist()), bool(is_bgr))


def framing_of(processor: Processor, normalization: Normalization) -> Framing | None:
    """None if it does more than resize and crop, or if its size follows the image's."""
    noise = np.random.default_rng(0).integers(0, 256, (101, 101, 3), np.uint8)
    probes = [Image.fromarray(noise[:rows, :columns]) for rows, columns in _PROBE_SHAPES]
    order = slice(None, None, -1 if normalization.is_bgr else 1)
    wanted = [
        255 * (processor(probe) * normalization.sd + normalization.mean)[..., order]
        for probe in probes
    ]
    if len({each.shape for each in wanted}) > 1:
        return None
    for framing in _framings(*wanted[0].shape[1::-1]):
        errors = (
            np.abs(framing(probe)[::3, ::3] - pixels[::3, ::3]).mean()
            for probe, pixels in zip(probes, wanted, strict=True)
        )
        if all(error < _ROUNDING for error in errors):
            return framing
    return None


def _framings(width: int, height: int) -> Iterator[Framing]:
    margins = range(int(width / _LEAST_SHARE_KEPT) - width + 1)
    aspects = (False, True) if width == height else (False,)
    for margin, resampling, keeps_aspect in product(margins, _RESAMPLINGS, aspects):
        for rounds in (False, True) if keeps_aspect or margin % 2 else (False,):
            yield Framing(width, height, margin, keeps_aspect, resampling.value, rounds)
