"""What a healthy camera sees happen to its scene. Rehearsed too, so that it wakes nobody."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from driftguard.diagnosis.faults.geometry import reframed
from driftguard.diagnosis.faults.painting import (
    Change,
    Random,
    as_image,
    between,
    coordinates,
    fresh_random,
    mottle,
    overlaid,
    plain,
    with_curves,
)


def adjustment(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """Automatic exposure and white balance settle somewhere else."""
    gains = np.exp(rng.uniform(-0.22, 0.22) + rng.normal(0, 0.03) * np.array([1, 0, -1]))
    gains *= np.exp(rng.normal(0, 0.01, 3))
    power = np.exp(rng.normal(0, 0.07))
    return with_curves(image, lambda level: 255 * (level / 255) ** power * gains)


def cloud(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """Sunlit ground dims and turns bluer, while the sky and what lay in shade stay as they were."""
    luma = np.asarray(image.convert("L").resize((96, 96), Image.Resampling.BOX), np.float32)
    shade, sky = np.quantile(luma, [0.05, rng.uniform(0.75, 0.97)])
    sunlit = ((luma - shade) / 40).clip(0, 1) * ((sky - luma) / 15).clip(0, 1)
    gains = between(0.8, 0.45, strength) ** (1 + rng.uniform(0, 0.25) * np.array([1, 0, -1]))
    dimmed = with_curves(image, lambda level: level * gains)
    return overlaid(image, dimmed, sunlit * (0.9 + 0.2 * mottle(rng, 3)))


def fog(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """It hides the distance, which is mostly up, and leaves what is near."""
    _, down = coordinates(image, (0.5, rng.uniform(0.65, 0.95)), rng.normal(0, 0.2))
    depth = (0.06 * mottle(rng, 6) - down).clip(min=0)
    shade = np.quantile(np.asarray(image.convert("L").reduce(4)), rng.uniform(0.6, 0.9))
    return overlaid(image, plain(shade), 1 - np.exp(-between(0.7, 5, strength) * depth))


def sun(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """It stands high in the frame, with a wide halo, and travels."""
    centre = rng.uniform(0, (1, 0.35)) + fresh_random(image).normal(0, rng.uniform(0.005, 0.1), 2)
    distance = np.hypot(*coordinates(image, centre)) / between(0.04, 0.16, strength)
    return overlaid(image, plain((255, 252, 245)), (1.3 / (1 + distance**2)).clip(max=1))


def mist(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """On a window in front of the camera. It comes and goes, and parts of the view stay sharp."""
    passing = fresh_random(image).random()
    soft = image.filter(ImageFilter.GaussianBlur(max(image.size) / 130))
    veil = Image.blend(soft, plain(np.asarray(soft.reduce(8)).mean() + 20).resize(soft.size), 0.2)
    return overlaid(image, veil, (passing * (0.6 + 0.3 * mottle(rng, 4))).clip(0, 0.8))


def visitors(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """A crowd, or one parked thing. Unlike dirt they are sharp, and have parts."""
    count, size = (1, between(0.06, 0.17, strength)) if rng.random() < 0.6 else (25, 0.035)
    image, light = image.copy(), np.asarray(image.reduce(8)).mean() + 10
    draw = ImageDraw.Draw(image)
    for centre in rng.uniform((0, 0.25), 1, (rng.integers(count // 3 + 1, count + 1), 2)):
        extent = size * np.exp(rng.normal(0, 0.25) * np.array([1, -1]))
        for part in range(rng.integers(4, 10) if count == 1 else 2):
            half = extent * (rng.uniform(0.1, 0.5, 2) if part else 1)
            middle = centre + (extent - half) * rng.uniform(-1, 1, 2)
            box = (np.array([middle - half, middle + half]) * image.size).ravel().tolist()
            shade = as_image(light * rng.uniform(0.15, 2) * np.exp(rng.normal(0, 0.2, (1, 1, 3))))
            (draw.ellipse if rng.random() < 0.4 else draw.rectangle)(box, shade.getpixel((0, 0)))
    return image


def person(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """Someone near the camera, in plain clothes, who never stands quite still."""
    height = between(0.35, 0.95, strength) * image.height
    feet = rng.uniform((0.1, 0.75), (0.9, 1.15)) * image.size
    feet += fresh_random(image).normal(0, rng.uniform(0.003, 0.03) * height, 2)
    lean, light = rng.normal(0, 0.12), np.asarray(image.reduce(8)).mean() + 10
    legs, shirt, skin = light * np.exp(rng.normal(-0.4, 0.7, (3, 1)) + rng.normal(0, 0.3, (3, 3)))
    left, right = rng.uniform(0.05, 0.25, 2)
    # From (across, up) to (across, up), and how thick, all as shares of the height.
    limbs = [
        (legs, (-0.08, 0), (-0.05, 0.5), 0.11),
        (0.8 * legs, (0.08, 0), (0.05, 0.5), 0.11),
        (shirt, (0, 0.48), (0, 0.85), 0.24),
        (0.8 * shirt, (-0.13, 0.82), (-left, 0.55), 0.07),
        (skin, (0.13, 0.82), (right, 0.6), 0.06),
        (skin, (0, 0.85), (0, 0.97), 0.1),
        (0.3 * skin, (0, 0.96), (0, 1), 0.1),
    ]
    image = image.copy()
    for shade, *ends, thickness in limbs:
        points = [(feet + height * np.array([x + lean * up, -up])).tolist() for x, up in ends]
        ImageDraw.Draw(image).line(points, plain(shade).getpixel((0, 0)), round(thickness * height))
    return image


def subject(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """Another product or vehicle, as detailed as the scene. It is made from a piece of it."""
    piece = np.roll(np.asarray(image), rng.integers(min(image.size), size=2), axis=(0, 1))
    gains = np.exp(rng.normal(0, 0.3) + rng.normal(0, 0.2, 3))
    layer = with_curves(Image.fromarray(piece[::-1]), lambda level: level * gains)
    centre = rng.uniform(0.3, 0.7, 2) + fresh_random(image).normal(0, rng.uniform(0, 0.04), 2)
    along, across = coordinates(image, centre, rng.normal(0, 0.3))
    distance = (along**4 + across**4) ** 0.25 * np.exp(0.15 * mottle(rng, 5))
    plainest = np.asarray(layer.convert("L").resize(distance.shape))[distance < 0.12].std()
    if plainest < 15:  # it would be a cover
        return visitors(image, strength, rng)
    return overlaid(image, layer, (distance < between(0.12, 0.33, strength)) * 1.0)


def sway(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    return reframed(image, rng, rng.uniform(-0.017, 0.017, 2), degrees=rng.choice([0, 0.6]))


def drizzle(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """Rain and mist take a little of the sharpness, and more in some parts than in others."""
    soft = image.filter(ImageFilter.GaussianBlur(between(0.5, 1, strength)))
    return overlaid(fog(image, strength / 2, rng), soft, 0.5 + 0.2 * mottle(rng, 3))


HARMLESS: tuple[Change, ...] = (
    *(adjustment, adjustment, cloud, fog, drizzle, mist, sun),
    *(visitors, person, subject, sway),
)
