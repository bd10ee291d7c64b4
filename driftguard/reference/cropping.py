"""The place in two images where a fault is easiest to see."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from driftguard.diagnosis.cause import CauseKind
from driftguard.features.close_ups import Crop
from driftguard.features.views import JPEG_GRID, Area
from driftguard.rendering.verdict import CropKind

# Faults that only native pixels show, and the kind of place that shows them.
_SHOWN_BY: dict[CauseKind | None, CropKind] = {
    "blur": "textured",
    "resolution": "textured",
    "noise": "flat",
    "compression": "flat",
    None: "textured",
}
_AREA_SIDE = 256  # pixels at most, in the crop of a covered area: more could swell a report
_AREA_MARGIN = 0.04


class Crops(NamedTuple):
    kind: CropKind
    before: Crop
    after: Crop


def native_crops(kind: CauseKind | None, before: list[Crop], after: list[Crop]) -> Crops | None:
    if (shown_by := _SHOWN_BY.get(kind)) is None:
        return None
    sides = [[_Look.of(crop.image) for crop in crops] for crops in (before, after)]

    def merit(place: int) -> float:
        """The two may show different scenes, so the place has to suit both."""
        was, now = (side[place] for side in sides)
        if shown_by == "textured":
            return was.fine * min(was.coarse, now.coarse) * was.usable * now.usable
        # Blocks show in gentle slopes, and not where there is nothing to round off.
        slopes = min(now.coarse, 2.0) ** 2 if kind == "compression" else 1
        return slopes * was.usable * now.usable / (1 + was.fine + max(was.coarse, now.coarse))

    place = max(range(len(before)), key=merit)
    return Crops(shown_by, before[place], after[place])


def area_crops(area: Area, before: bytes, after: bytes) -> Crops:
    """A cover is larger than a native crop, which would show its colour and not what it hides."""
    left, top, right, bottom = np.clip(np.add(area, np.repeat([-1, 1], 2) * _AREA_MARGIN), 0, 1)
    around = float(left), float(top), float(right), float(bottom)

    def cut(picture: bytes) -> Crop:
        image = Image.open(io.BytesIO(picture), formats=["JPEG"])
        (x, y), (end_x, end_y) = np.reshape(around, (2, 2)) * image.size
        part = image.crop((int(x), int(y), int(np.ceil(end_x)), int(np.ceil(end_y))))
        part.thumbnail((_AREA_SIDE, _AREA_SIDE))
        return Crop(around, part)

    return Crops("covered", cut(before), cut(after))


class _Look(NamedTuple):
    fine: float  # grey levels from pixel to pixel
    coarse: float  # from block to block, which neither noise nor mild blur changes
    usable: float  # near 0 where it is burnt out, black or ignored

    @classmethod
    def of(cls, image: Image.Image) -> "_Look":
        grey = image.convert("L")
        commonest = max(grey.histogram()) / (grey.width * grey.height)
        levels = np.asarray(grey)
        lit = float(np.mean((levels > 30) & (levels < 235)))
        blank = commonest > 0.9
        return cls(_steps(grey), _steps(grey.reduce(JPEG_GRID)), 0.01 + lit * (0.1 if blank else 1))


def _steps(grey: Image.Image) -> float:
    levels = np.asarray(grey, np.float32)
    steps = sum(np.abs(np.diff(levels, axis=axis)).sum() for axis in (0, 1))
    return float(steps / (2 * levels.size))
