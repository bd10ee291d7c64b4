"""Images that say nothing about the scene: blank ones, and one frame over and over."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import bdtrc

from driftguard.diagnosis.cause import Cause
from driftguard.diagnosis.traits import Floats, Traits

# In grey levels, between eighths of the frame.
MAX_BLANK_CONTRAST = 1.5
# Fewer copies than this are a file saved twice.
MIN_COPIES = 4
# Near copies are this many times closer than the reference's closest images.
NEAR_COPY_RATIO = 4
MAX_CANDIDATE_FRAMES = 100
MAX_CHANCE = 0.01

Mask = NDArray[np.bool_]
Digests = NDArray[np.int64]


class Dead(NamedTuple):
    cause: Cause
    images: Mask


class Blanks:
    def __init__(self, reference: Traits) -> None:
        # Plain subjects, such as fabric, are blank only once they lose what little they have.
        self._least = [np.quantile(values, 0.2) / 3 for values in _contrasts(reference)]
        self._usual_share = _share_at_most(self._among(reference))

    def find(self, batch: Traits) -> Dead | None:
        blank = self._among(batch)
        if not _too_many(blank, self._usual_share):
            return None
        level = np.median(batch["brightness"][blank])
        shade = "black" if level < 40 else "white" if level > 215 else "one flat shade"
        message = (
            f"{_counted(blank)} are blank: {shade}, at a brightness of {level:.0f} out of 255, "
            "with no picture in them."
        )
        return Dead(Cause("blank", message), blank)

    def _among(self, images: Traits) -> Mask:
        coarse, overall = _contrasts(images)
        flatter: Mask = (coarse < self._least[0]) | (overall < self._least[1])
        return flatter & (coarse < MAX_BLANK_CONTRAST)


class Repeats:
    def __init__(self, reference: Traits, digests: Digests) -> None:
        self._usual_share = _share_at_most(_copied(digests))
        distances = _distances(reference)
        closest = np.where(distances > 0, distances, distances.max()).min(axis=1)
        self._near = float(np.quantile(closest, 0.1)) / NEAR_COPY_RATIO

    def find(self, batch: Traits, digests: Digests, blank: Mask) -> Dead | None:
        exact = _copied(digests) & ~blank
        if _too_many(exact, self._usual_share):
            frames = len(np.unique(digests[exact]))
            of = "one frame" if frames == 1 else f"{frames:,} frames"
            return Dead(Cause("frozen", f"{_counted(exact)} are exact copies of {of}."), exact)
        alike = (_distances(batch) < self._near) & ~blank
        near = alike[alike.sum(axis=1).argmax()]
        if near.sum() >= max(MIN_COPIES, len(batch) / 5) and _too_many(near, self._usual_share):
            message = (
                f"{_counted(near)} are near copies of one frame: they are over {NEAR_COPY_RATIO} "
                "times as alike as the reference's images get."
            )
            return Dead(Cause("frozen", message), near)
        return None


def _contrasts(images: Traits) -> tuple[Floats, Floats]:
    """In grey levels: between eighths of the frame with the noise taken out, and overall."""
    coarse, overall = np.expm1(images["coarse_contrast"]), np.expm1(images["log_contrast"])
    pixels_a_cell = np.exp(images["log_width"] + images["log_height"]) / 64
    return np.sqrt((coarse**2 - overall**2 / pixels_a_cell).clip(min=0)), overall


def _copied(digests: Digests) -> Mask:
    _, which, copies = np.unique(digests, return_inverse=True, return_counts=True)
    return copies[which] >= MIN_COPIES


def _distances(images: Traits) -> Floats:
    """From some of the images to all of them."""
    patterns = images["pattern_map"].reshape(len(images), -1)
    distances: Floats = cdist(patterns[:: -(-len(images) // MAX_CANDIDATE_FRAMES)], patterns)
    return distances


def _share_at_most(images: Mask) -> float:
    """What a reference has never shown may still happen now and then."""
    return (int(images.sum()) + 1) / (len(images) + 1)


def _too_many(images: Mask, usual_share: float) -> bool:
    by_chance = bdtrc(images.sum() - 1, len(images), usual_share)
    return bool(images.mean() > 1.5 * usual_share and by_chance < MAX_CHANCE)


def _counted(images: Mask) -> str:
    if images.all():
        return f"All {len(images):,} images"
    return f"{images.sum():,} of the {len(images):,} images ({images.mean():.0%})"
