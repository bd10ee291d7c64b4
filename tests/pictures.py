"""Photo-like images for tests, made from a seed."""

import io
import zipfile

import numpy as np
from PIL import Image, ImageDraw, ImageFilter


def scenes(count, seed, size=(96, 72)):
    """Independent draws from one source: a few shapes on a textured ground, with sensor noise."""
    return [_scene(np.random.default_rng([seed, index]), size) for index in range(count)]


def clips(count, frames, seed):
    """Independent scenes, each filmed for a few frames by a slowly panning camera."""
    wide = scenes(count, seed, size=(96 + frames, 72))
    return [scene.crop((left, 0, left + 96, 72)) for scene in wide for left in range(frames)]


def blurred(image, radius=2):
    return image.filter(ImageFilter.GaussianBlur(radius))


def save_all(images, folder, prefix="image"):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{prefix}-{index:04}.png" for index in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save(path, compress_level=1)
    return paths


def holds_pixels(content):
    """Whether a JPEG or a PNG is in a file: plainly, in base64, or within a zip or Parquet."""
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return any(holds_pixels(archive.read(name)) for name in archive.namelist())
    if content.startswith(b"PAR1"):
        import pyarrow.parquet as pq  # a program that only draws scenes must not load it

        columns = pq.read_table(io.BytesIO(content)).to_pydict().values()
        cells = (cell for column in columns for cell in column if isinstance(cell, bytes))
        return any(map(holds_pixels, cells))
    return any(mark in content for mark in (b"JFIF\0", b"\x89PNG", b"/9j/4AAQ", b"iVBORw0KGgo"))


def _scene(rng, size):
    ground = rng.normal(125, 25, (5, 6, 1)) + rng.normal(0, 12, (5, 6, 3)) + [12, 0, -12]
    image = Image.fromarray(ground.clip(0, 255).astype(np.uint8)).resize(size)
    draw = ImageDraw.Draw(image)
    for _ in range(rng.integers(4, 10)):
        corner = rng.uniform(-0.1, 0.9, 2) * size
        box = [*corner, *(corner + rng.uniform(0.1, 0.4, 2) * size)]
        colour = (rng.uniform(30, 220) + rng.normal(0, 20, 3)).clip(0, 255).astype(int)
        (draw.ellipse if rng.random() < 0.5 else draw.rectangle)(box, fill=tuple(colour))
    grain = rng.normal(0, rng.uniform(2, 4), (size[1], size[0], 1))
    return Image.fromarray((np.asarray(image) + grain).clip(0, 255).astype(np.uint8))
