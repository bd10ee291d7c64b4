"""Faults laid over sound frames: to learn what they do, and to show what would be caught."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.faults import geometry, obstructions, whole_frame
from driftguard.diagnosis.faults.painting import Change, JpegTables, as_jpeg


class FaultForm(NamedTuple):
    kind: CauseKind
    change: Change
    frequency: float = 1  # in rehearsal: those with many shapes, or easily missed, come more often


# In the order in which light meets them, which is how two at once are laid on.
FAULTS = {
    "knock": FaultForm("moved", geometry.knock, 1.2),
    "swing": FaultForm("moved", geometry.swing, 0.25),
    "tilt": FaultForm("moved", geometry.tilt, 1.1),
    "zoom": FaultForm("moved", geometry.zoom, 0.3),
    "water": FaultForm("obstruction", obstructions.water, 2.5),
    "dirt": FaultForm("obstruction", obstructions.dirt, 1.8),
    "cover": FaultForm("obstruction", obstructions.cover, 2),
    "wrapping": FaultForm("obstruction", obstructions.wrapping, 0.3),
    "glare": FaultForm("obstruction", obstructions.glare, 0.15),
    "blur": FaultForm("blur", whole_frame.blur),
    "haze": FaultForm("contrast", whole_frame.contrast, 1.2),
    "darker": FaultForm("darker", whole_frame.darkening, 1.2),
    "brighter": FaultForm("brighter", whole_frame.brightening, 0.8),
    "color": FaultForm("color", whole_frame.color, 1.4),
    "noise": FaultForm("noise", whole_frame.noise, 0.6),
    "enlarged": FaultForm("resolution", whole_frame.enlargement, 0.5),
    "turned": FaultForm("orientation", geometry.turn, 0.8),
    "swapped channels": FaultForm("channel_order", whole_frame.swapped_channels, 1),
    "compression": FaultForm("compression", whole_frame.compression, 0.7),
}


def with_fault(image: Image.Image, name: str, strength: float = 0.5, seed: int = 0) -> Image.Image:
    """The image in RGB, with one of `FAULTS`.

    strength: 0 is just plain to the eye, and 1 is severe. Below 0 it is mild.
    seed: Settles the form, place and colour, which are the same on every frame.
    """
    return FAULTS[name].change(image.convert("RGB"), strength, np.random.default_rng(seed))


def resaved(image: Image.Image, tables: JpegTables | None) -> Image.Image:
    """As the camera would have saved it: with its JPEG tables, if it has any."""
    return as_jpeg(image, qtables=tables) if tables else image
