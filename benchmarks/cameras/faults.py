"""Faults to lay over real frames. They share no code with those that driftguard rehearses."""

import io
import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image, ImageFilter, JpegImagePlugin
from scipy.signal import fftconvolve

GAMMA = 2.2


@dataclass(frozen=True)
class Draw:
    """`lasting` gives the same numbers in each frame, so that a fault stays where it is."""

    strength: float  # 1 is plain to the eye
    lasting: np.random.Generator
    fresh: np.random.Generator

    def sign(self) -> int:
        return int(self.lasting.choice([-1, 1]))


@dataclass(frozen=True)
class Fault:
    name: str
    cause: str
    change: Callable[[Image.Image, Draw], Image.Image]

    @property
    def whole_frame(self) -> bool:
        return self.cause not in ("obstruction", "moved")


def lay_over(file: bytes, faults: Sequence[tuple[Fault, float]], seed: str) -> bytes:
    """A JPEG file with these faults at these strengths, saved with the file's own tables."""
    original = Image.open(io.BytesIO(file))
    image = original.convert("RGB")
    for fault, strength in faults:
        lasting = np.random.default_rng(zlib.crc32(f"{seed} {fault.name}".encode()))
        image = fault.change(
            image, Draw(strength, lasting, np.random.default_rng(zlib.crc32(file)))
        )
    sampling = JpegImagePlugin.get_sampling(original)
    return _jpeg(image, qtables=original.quantization, subsampling=sampling)


def defocus(image: Image.Image, draw: Draw) -> Image.Image:
    """A lens spreads each point over a disc."""
    radius = draw.strength * draw.lasting.uniform(0.011, 0.016) * image.width
    reach = int(radius) + 1
    disc = (radius + 0.5 - np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1])).clip(0, 1)
    padded = np.pad(_pixels(image), [(reach, reach), (reach, reach), (0, 0)], mode="edge")
    kernel = (disc / disc.sum()).astype(np.float32)[..., None]
    return _image(fftconvolve(padded, kernel, mode="valid", axes=(0, 1)))


def noise(image: Image.Image, draw: Draw) -> Image.Image:
    """A sensor at high gain: read noise, and shot noise that grows with the signal."""
    pixels = _pixels(image)
    sd = draw.strength * draw.lasting.uniform(0.8, 1.2) * np.sqrt(14**2 + 2 * pixels)
    return _image(pixels + sd * draw.fresh.standard_normal(pixels.shape, np.float32))


def heavy_jpeg(image: Image.Image, draw: Draw) -> Image.Image:
    quality = 90 * (draw.lasting.uniform(7, 12) / 90) ** draw.strength
    return Image.open(io.BytesIO(_jpeg(image, quality=round(quality)))).convert("RGB")


def half_light(image: Image.Image, draw: Draw) -> Image.Image:
    return _image(_pixels(image) * 0.5**draw.strength)


def colour_cast(image: Image.Image, draw: Draw) -> Image.Image:
    """A wrong white balance: warm, cold, green or magenta."""
    axis = draw.lasting.choice(np.array([[0.5, 0, -0.6], [-0.3, 0.3, -0.3]], np.float32))
    return _image(_pixels(image) * np.exp(draw.sign() * draw.strength * axis / GAMMA))


def swapped_channels(image: Image.Image, draw: Draw) -> Image.Image:
    return Image.merge("RGB", image.split()[::-1])


def haze(image: Image.Image, draw: Draw) -> Image.Image:
    """A film on the glass scatters the scene's own light over the frame."""
    pixels = _pixels(image)
    veil = np.percentile(np.asarray(image.convert("L"))[::4, ::4], 85)
    share = draw.strength * draw.lasting.uniform(0.5, 0.65)
    return _image(pixels + share * (np.float32(veil) - pixels))


def upside_down(image: Image.Image, draw: Draw) -> Image.Image:
    return image.transpose(Image.Transpose.ROTATE_180)


def cover(image: Image.Image, draw: Draw) -> Image.Image:
    """Tape or a leaf over a quarter of the frame, from any side, lit as the scene is."""
    across, down = _coordinates(image.size)
    angle = draw.lasting.uniform(0, 2 * np.pi)
    depth = across * math.cos(angle) + down * math.sin(angle)
    edge = np.quantile(depth[::4, ::4], 1 - 0.25 * draw.strength)
    pixels = _pixels(image)
    colour = pixels.mean() * draw.lasting.uniform(0.15, 0.6) * draw.lasting.uniform(0.8, 1.2, 3)
    shaded = colour.astype(np.float32) * (1 - (depth - edge)[..., None])
    grain = 1.5 * draw.fresh.standard_normal((*depth.shape, 1), np.float32)
    return _blend(pixels, shaded + grain, (depth - edge) / 0.03 + 0.5)


def dirt(image: Image.Image, draw: Draw) -> Image.Image:
    """A ragged dark spot, out of focus, on about a twentieth of the frame."""
    distance, _ = _spot(image, draw, radius=draw.lasting.uniform(0.1, 0.13), ragged=0.12)
    pixels = _pixels(image)
    return _blend(pixels, pixels * (1 - 0.85 * draw.strength), (1.2 - distance) / 0.4)


def water(image: Image.Image, draw: Draw) -> Image.Image:
    """A drop is a small lens: it shows the scene around it inverted and smeared."""
    radius = draw.lasting.uniform(0.14, 0.18)
    distance, (x, y) = _spot(image, draw, radius, ragged=0.05)
    inverted = (-0.7, 0, 1.7 * x, 0, -0.7, 1.7 * y)
    seen = image.transform(image.size, Image.Transform.AFFINE, inverted, Image.Resampling.BILINEAR)
    smeared = _pixels(seen.filter(ImageFilter.GaussianBlur(0.025 * image.width)))
    smeared *= 1 - 0.2 * distance.clip(0, 1)[..., None] ** 4  # its rim bends light away
    return _blend(_pixels(image), smeared, draw.strength * ((1.1 - distance) / 0.2).clip(0, 1))


def knock(image: Image.Image, draw: Draw) -> Image.Image:
    """By a tenth of the frame, in any direction."""
    angle = draw.lasting.uniform(0, 2 * np.pi)
    shift = 0.1 * draw.strength * np.array([np.cos(angle), np.sin(angle)]) * image.size
    return _moved(image, translate=tuple(shift.round()), angle=0)


def tilt(image: Image.Image, draw: Draw) -> Image.Image:
    return _moved(image, angle=draw.sign() * draw.strength * draw.lasting.uniform(5, 8))


def _moved(image: Image.Image, **movement: object) -> Image.Image:
    """What comes into view is the frame's mirror image, since a black border would give it away."""
    margin = image.width // 8
    padded = np.pad(np.asarray(image), [(margin, margin), (margin, margin), (0, 0)], mode="reflect")
    moved = Image.fromarray(padded).rotate(resample=Image.Resampling.BICUBIC, **movement)
    return moved.crop((margin, margin, margin + image.width, margin + image.height))


@lru_cache(maxsize=1)
def _coordinates(size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """In units of the side of a square that is as large as the frame."""
    down, across = np.indices(size[::-1], np.float32)
    side = math.prod(size) ** 0.5
    return across / side, down / side


def _spot(
    image: Image.Image, draw: Draw, radius: float, ragged: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's distance from a spot's centre, which is 1 at its rim, and that centre."""
    place, phases = draw.lasting.uniform(0.25, 0.75, 2), draw.lasting.uniform(0, 2 * np.pi, 3)
    distance = _distance(image.size, tuple(place.tolist()), tuple(phases.tolist()), radius, ragged)
    return distance, place * image.size


@lru_cache(maxsize=1)  # it is the same in each frame
def _distance(
    size: tuple[int, int],
    place: tuple[float, ...],
    phases: tuple[float, ...],
    radius: float,
    ragged: float,
) -> np.ndarray:
    across, down = _coordinates(size)
    across, down = across - place[0] * across.max(), down - place[1] * down.max()
    angle = np.arctan2(down, across)
    waves = sum(np.sin(n * angle + phase) for n, phase in zip((2, 3, 5), phases, strict=True))
    return np.hypot(across, down) / (radius * (1 + ragged * waves))


def _blend(under: np.ndarray, over: np.ndarray, opacity: np.ndarray) -> Image.Image:
    return _image(under + opacity.clip(0, 1)[..., None] * (over - under))


def _pixels(image: Image.Image) -> np.ndarray:
    return np.asarray(image, np.float32)


def _image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray((pixels + 0.5).clip(0, 255).astype(np.uint8))


def _jpeg(image: Image.Image, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", **options)
    return file.getvalue()


FAULTS = {
    change.__name__: Fault(change.__name__, cause, change)
    for change, cause in [
        (defocus, "blur"),
        (noise, "noise"),
        (heavy_jpeg, "compression"),
        (half_light, "darker"),
        (colour_cast, "color"),
        (swapped_channels, "channel_order"),
        (haze, "contrast"),
        (upside_down, "orientation"),
        (cover, "obstruction"),
        (dirt, "obstruction"),
        (water, "obstruction"),
        (knock, "moved"),
        (tilt, "moved"),
    ]
}
