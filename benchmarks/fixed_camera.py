"""A simulated camera over a production line: light follows the day, and products come in runs."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from PIL import Image

FRAMES_PER_DAY = 240
SIZE = (192, 144)
PRODUCTS = 6
RUN_LENGTHS = (30, 120)


def frames(
    background: Image.Image, products: Sequence[Image.Image], count: int, seed: int
) -> Iterator[Image.Image]:
    rng = np.random.default_rng(seed)
    scene = background.resize(SIZE)
    catalogue = [product.resize((88, 88)) for product in products[:PRODUCTS]]
    # Every product comes once in a round, so that a reference of a few days has seen them all.
    schedule = chain.from_iterable(rng.permutation(PRODUCTS) for _ in range(count))
    cloud, left_in_run = 0.0, 0
    for index in range(count):
        if not left_in_run:
            product, left_in_run = catalogue[next(schedule)], rng.integers(*RUN_LENGTHS)
        left_in_run -= 1
        turned = product.convert("RGBA").rotate(rng.normal(0, 6), Image.Resampling.BICUBIC)
        frame = scene.copy()
        frame.paste(turned, tuple(rng.normal((52, 28), 5).astype(int).tolist()), turned)

        sun = max(0.0, np.sin(2 * np.pi * index / FRAMES_PER_DAY))
        cloud = 0.98 * cloud + rng.normal(0, 0.04)
        daylight = 0.35 * sun * np.exp(cloud) * np.array([0.9, 1.0, 1.15])
        lamps = 0.6 * np.array([1.05, 1.0, 0.9])
        lit = np.asarray(frame) * (lamps + daylight)
        grain = rng.normal(0, 2.5 - sun, lit.shape)
        yield Image.fromarray((lit + grain).round().clip(0, 255).astype(np.uint8))
