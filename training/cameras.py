"""Generated cameras: indoors and out, fixed or on a vehicle, through weather, night and seasons."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter
from scipy.special import expit

from driftguard.diagnosis.faults.painting import Floats, Random, as_image, between
from training.optics import Optics
from training.scenery import Scene, Style, draw_scene, field, texture

SIZES = (
    (160, 120),
    (160, 120),
    (192, 144),
    (192, 108),
    (224, 168),
    (256, 144),
    (320, 240),
    (96, 72),
)
WARM = np.array([1, 0, -1], np.float32)


class Conditions(NamedTuple):
    """Each is about standard normal over a camera's life."""

    daylight: float
    cloud: float
    sun_angle: float
    fog: float
    season: float
    warmth: float
    exposure: float
    heading: float
    speed: float
    subject: float


class Camera:
    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self.optics = Optics.draw(rng)
        self._size = width, height = SIZES[rng.integers(len(SIZES))]
        self._outdoors, self.travels = rng.random() < 0.6, rng.random() < 0.22
        world = (4 * width, height) if self.travels else self._size
        style = Style.draw(rng)
        self._learn_scene(draw_scene(rng, world, style), world)
        self._subjects = [self._subject(style) for _ in range(8)]
        self._subject_share = rng.choice([0, 0.2, 0.5, 1])
        self._fidgeting = rng.choice([0, 0.01, 0.03, 0.2])
        self._adapting = rng.choice([0, 0.6, 0.9, 1]) if not self._outdoors else rng.uniform(0.5, 1)
        self._target, self._max_gain = (
            between(0.05, 0.36, rng.random() ** 0.5),
            between(5, 300, rng.random()),
        )
        self._faces_the_sun = rng.random() < 0.3
        self._infrared = rng.random() < 0.2
        self._has_night = rng.random() < (0.7 if self._outdoors else 0.25)
        # Video hardly changes from frame to frame; hourly frames have little in common.
        self._pace = rng.choice([0.02, 0.05, 0.15, 0.4, 0.8, 0.95])
        self._fogginess = between(0.4, 6, rng.random())
        self._bustle = rng.choice([0.05, 0.2, 0.5, 0.9])
        self._now = rng.normal(size=len(Conditions._fields))
        self._seen: list[Floats] = []

    def reference(self, count: int) -> list[Image.Image]:
        frames = []
        for _ in range(count):
            frames.append(self._next())
            self._seen.append(self._now)
        return frames

    def window(self, count: int) -> list[Image.Image]:
        """From a later time, in conditions that the reference may or may not have seen."""
        rng = self._rng
        novelty = rng.choice([0, 0.3, 0.7, 1], size=len(self._now)) * (rng.random() < 0.75)
        # Light goes slowly enough for a monitor to follow, and indoors its loss is a fault.
        novelty[0] *= self._outdoors * min(1, 0.3 + 2 * self._pace)
        known = self._seen[rng.integers(len(self._seen))]
        self._now = known * np.sqrt(1 - novelty**2) + novelty * rng.normal(size=len(known))
        return [self._next() for _ in range(count)]

    def saved(self, image: Image.Image) -> Image.Image:
        return self.optics.saved(image)

    def _learn_scene(self, scene: Scene, size: tuple[int, int]) -> None:
        rng, traits = self._rng, scene.traits
        down = np.linspace(0, 1, size[1], dtype=np.float32)[:, None]
        horizon = (
            rng.choice([-0.2, rng.uniform(0.1, 0.75)], p=[0.25, 0.75]) if self._outdoors else -1
        )
        below = down - horizon + 0.03 * field(rng, size, 9) + 0.1 * (traits[..., 0] - 0.5)
        self._sky = (0.5 - below * size[1]).clip(0, 1)[..., None].astype(np.float32)
        self._depth = (0.08 / (below.clip(min=0) + 0.08))[..., None].astype(np.float32) ** 1.5
        self._albedo = np.square(np.asarray(scene.colors, np.float32) / 255) + 0.003
        self._albedo *= np.float32(between(0.25, 1, rng.random() ** 0.5))
        if self.travels:  # the road stays where it is
            road = expit((down - rng.uniform(0.4, 0.8)) * 30)[..., None] * rng.uniform(0.6, 1)
            self._albedo += (road * (self._albedo.mean(axis=(0, 1)) - self._albedo)).astype(
                np.float32
            )
        self._sunlit = [
            expit(8 * (traits[..., at] - 0.35) + 2 * field(rng, size, 7))[..., None]
            for at in (0, 1, 2)
        ]
        self._changeable = expit(10 * (traits[..., 2:3] - 0.6) + 2 * texture(rng, size)[..., None])
        bulbs = (rng.random(size[::-1]) < between(1e-4, 5e-3, rng.random())) * (below > 0)
        glow = Image.fromarray(bulbs.astype(np.uint8) * 255).filter(ImageFilter.GaussianBlur(1))
        lamps = np.asarray(glow, np.float32) * 0.6 + np.exp(1.5 * field(rng, size, 5) - 2)
        self._lamps = (
            lamps[..., None]
            * np.exp(rng.uniform(0, 0.9) * WARM)
            * between(3e-4, 0.03, rng.random())
        )
        self._clouds = sum(
            field(rng, (2 * size[0], 2 * size[1]), n) * n**-0.6 for n in (5, 14, 40, 90)
        )

    def _subject(self, usual: Style) -> tuple[Floats, Floats, Floats]:
        """A person, a vehicle or a product: its colours, its mask and where it stands."""
        rng = self._rng
        shares = (
            between(0.1, 0.42, rng.random()) * np.exp(rng.normal(0, 0.35) * np.array([1, -1]))
        ).clip(0.06, 0.85)
        width, height = (shares * self._size).astype(int).tolist()
        style = Style.draw(rng)._replace(shapes=int(rng.integers(4, 30)), tint=usual.tint)
        scene = draw_scene(rng, (width, height), style)
        x, y = np.linspace(-1, 1, width), np.linspace(-1, 1, height)[:, None]
        mask = (x**4 + y**4) * np.exp(0.7 * field(rng, (width, height), 5)) < 0.8
        albedo = np.square(np.asarray(scene.colors, np.float32) / 255) * np.exp(
            rng.normal(-0.3, 0.6)
        )
        return albedo, mask[..., None], rng.uniform((0, 0.4), 1)

    def _next(self) -> Image.Image:
        rng = self._rng
        pace = np.full(len(self._now), self._pace)
        pace[[3, 4]] *= 0.5, 0.05  # fog and seasons last
        pace[-3:] = np.maximum(pace[-3:], self._bustle)
        self._now = self._now * np.sqrt(1 - pace**2) + pace * rng.normal(size=len(pace))
        now = Conditions(*self._now.tolist())
        darkness = max(0, -now.daylight - 0.3) * 5 * self._has_night
        light = self._lit(now, darkness)
        mean = float(light[::4, ::4].mean())
        gain = min(
            self._max_gain,
            (self._target / mean) ** self._adapting * (self._target / 0.2) ** (1 - self._adapting),
        )
        levels = 255 * np.sqrt(light * np.float32(gain * np.exp(0.1 * now.exposure)))
        if self._infrared and darkness > 3:
            levels = levels.mean(axis=2, keepdims=True).repeat(3, axis=2)
        if self.travels and now.speed > 0:
            smear = ImageFilter.BoxBlur((now.speed * self._size[0] / 160, 0))
            levels = np.asarray(as_image(levels).filter(smear), np.float32)
        return self._recorded(levels, gain)

    def _recorded(self, levels: Floats, gain: float) -> Image.Image:
        return self.optics.record(levels, self._rng, gain)

    def _lit(self, now: Conditions, darkness: float) -> Floats:
        width, height = self._size
        left = int(3 * width * expit(1.5 * now.heading)) if self.travels else 0
        view = np.s_[:, left : left + width]
        albedo = self._with_subjects(self._albedo[view], now)
        day, sun = np.exp(-darkness), expit(-2.5 * now.cloud) * (darkness < 1)
        turn = 1.99 * expit(1.5 * now.sun_angle)
        first, second = (self._sunlit[int(turn) + step][view] for step in (0, 1))
        sunlit = first + np.float32(turn % 1) * (second - first)
        tint = np.exp(
            (0.07 * now.warmth - 0.3 * min(darkness, 2) * self._outdoors * expit(-2 * now.warmth))
            * WARM
        )
        if not self._outdoors:
            light = albedo * (
                (0.8 + np.float32(0.6 * sun) * sunlit) * np.float32(day) + self._lamps[view]
            )
            return np.asarray(light * tint, np.float32)

        if abs(now.season) > 1:  # snow, or leaves that turn
            coat = np.float32(0.7) if now.season > 1 else albedo * np.exp(0.4 * WARM - 0.3)
            albedo = albedo + self._changeable[view] * np.float32(min(1, abs(now.season) - 1)) * (
                coat - albedo
            )
        sunlight = np.float32(1.3 * sun) * np.exp(0.15 * WARM)
        light = albedo * (
            (0.45 * np.exp(-0.06 * WARM) + sunlit * sunlight) * np.float32(day) + self._lamps[view]
        )
        top, start = int(height * expit(now.sun_angle)), int(width * expit(now.cloud))
        clouds = self._clouds[top : top + height, start : start + width, None]
        overcast = expit(6 * clouds + np.float32(3 * now.cloud))
        blue = np.array([0.2, 0.38, 0.75], np.float32)
        sky = (blue + overcast * (0.75 - 0.35 * clouds.clip(-1, 1.5) - blue)) * np.float32(day)
        light += self._sky[view] * (sky - light)
        if self._faces_the_sun:
            across = np.linspace(0, 1, width, dtype=np.float32) - np.float32(0.5 + now.sun_angle)
            down = np.linspace(-0.2, 0.6, height, dtype=np.float32)[:, None]
            light += (np.float32(0.02 * sun * day) / (0.004 + across**2 + down**2))[..., None]
        if now.fog > 0:
            veil = 1 - np.exp(self._depth[view] * np.float32(-self._fogginess * now.fog**2))
            light += veil * (np.float32(0.6 * day) - light)
        return np.asarray(light * tint, np.float32)

    def _with_subjects(self, albedo: Floats, now: Conditions) -> Floats:
        presence = float(expit(1.7 * now.subject))
        if presence > self._subject_share:
            return albedo
        colors, mask, place = self._subjects[int(8 * presence / self._subject_share) % 8]
        room = np.subtract(self._size, mask.shape[1::-1])
        left, top = (room * (place + self._rng.normal(0, self._fidgeting, 2)).clip(0, 1)).astype(
            int
        )
        albedo = albedo.copy()
        np.copyto(
            albedo[top : top + len(mask), left : left + mask.shape[1]], colors, "unsafe", mask
        )
        return albedo
