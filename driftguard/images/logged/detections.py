"""A detector's outputs for one image: boxes, their classes and their confidences."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from driftguard.errors import DriftguardError
from driftguard.images.logged import values
from driftguard.images.logged.predictions import Classes, class_name

MAX_DETECTIONS = 10_000
# As torchvision, Hugging Face and most tables spell them; the first is the one that we document.
_SPELLINGS = (
    ("boxes", "box", "bbox", "bboxes", "xyxy"),
    ("classes", "class", "labels", "label"),
    ("confidences", "confidence", "scores", "score"),
)
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class Detection(NamedTuple):
    box: tuple[float, ...]  # left, top, right, bottom: in pixels, or from 0 to 1
    label: str
    confidence: float


def detections_of(found: Any, classes: Classes | None) -> tuple[Detection, ...]:
    """`found`: a dict of three lists, or a list with a dict for each box."""
    if isinstance(found, Mapping):
        boxes, labels, confidences = (_part(found, names) for names in _SPELLINGS)
    elif isinstance(found, Iterable) and not isinstance(found, str):
        each = list(found)
        boxes, labels, confidences = ([_part(one, names) for one in each] for names in _SPELLINGS)
        boxes = [
            [box.get(c) for c in _CORNERS] if isinstance(box, Mapping) else box for box in boxes
        ]
    else:
        raise DriftguardError(f"Detections must be a dict or a list, not a {type(found).__name__}.")
    corners, sure = values.numbers(boxes, "boxes"), values.confidences(confidences)
    corners = corners if corners.size else corners.reshape(0, 4)
    if corners.ndim != 2 or corners.shape[1] != 4:
        raise DriftguardError(f"The boxes of one image must be (boxes, 4), not {corners.shape}.")
    if len(corners) > MAX_DETECTIONS:
        raise DriftguardError(f"An image has at most {MAX_DETECTIONS:,} boxes.")
    labels = labels.tolist() if hasattr(labels, "tolist") else labels
    if not (isinstance(labels, list | tuple) and sure.shape == (len(labels),) == corners.shape[:1]):
        raise DriftguardError(f"{len(corners)} boxes need as many classes and confidences.")
    if not np.isfinite(corners).all():
        raise DriftguardError("The boxes hold NaN or infinity.")
    if (corners[:, 2:] < corners[:, :2]).any():
        raise DriftguardError(
            "A box ends before it begins. Give left, top, right, bottom, not a width and a height."
        )
    count = classes and len(classes.names)
    names = [class_name(label, classes, count, "class") or "" for label in labels]
    return tuple(map(Detection, map(tuple, corners.tolist()), names, sure.tolist()))


def _part(found: Any, names: tuple[str, ...]) -> Any:
    for name in names if isinstance(found, Mapping) else ():
        if name in found:
            return found[name]
    raise DriftguardError(f"Detections need 'boxes', 'classes' and 'confidences'; no {names[0]}.")
