"""What needs no learning to be told: blank images, one frame over and over, and a new size."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import bdtrc

from driftguard.diagnosis import sentences
from driftguard.diagnosis.cause import Cause
from driftguard.diagnosis.traits import AT, Blocks, Floats, flat, pattern, sizes_of, traits_of
from driftguard.features.blocks.layout import grid
from driftguard.stats.sample import Sample

# Fewer than this are stray files.
MIN_IMAGES = 3
MIN_COPIES = 4
MAX_CHANCE = 0.01
# In grey levels, between eighths of the frame.
MAX_BLANK_CONTRAST = 1.0
# Between pixels. More than this is a fine pattern, and no sensor's noise.
MAX_BLANK_NOISE = 16
# Blank images are this many times flatter, and near copies this many times closer, than usual.
FLATTER, CLOSER = 3, 4
MAX_CANDIDATE_FRAMES = 300

Mask = NDArray[np.bool_]


class Fact(NamedTuple):
    cause: Cause
    images: Mask


class ExactRules:
    def __init__(self, reference: Sample, over_time: bool = False) -> None:
        """`over_time`: Batches are stretches of a camera's frames. A whole one may then fall in a
        night or a lull, so whatever the reference shows at any time is normal."""
        self._blanks = _Blanks(reference, over_time)
        self._repeats = _Repeats(reference, self._blanks.among(reference), over_time)
        self._sizes = _Sizes(reference)

    def find(self, batch: Sample) -> list[Fact]:
        """The most widespread first. No image is in two of them."""
        facts = [self._blanks.find(batch)]
        # Blank frames are all alike, whether or not there are too many of them.
        facts.append(self._repeats.find(batch, ~self._blanks.among(batch)))
        facts.append(self._sizes.find(batch, ~concerned(list(filter(None, facts)), len(batch))))
        return sorted(filter(None, facts), key=lambda fact: -fact.images.sum())

    def has_new_size(self, images: Sample) -> bool:
        return self._sizes.find(images, np.ones(len(images), bool)) is not None

    def comparable(self, images: Sample, batch: Sample) -> Mask:
        """Those that hold a picture, in a size that the batch has too."""
        return np.isin(_size_codes(images), _size_codes(batch)) & ~self._blanks.among(images)


def concerned(facts: list[Fact], count: int) -> Mask:
    return np.asarray(np.any([np.zeros(count, bool), *(fact.images for fact in facts)], axis=0))


class _Blanks:
    def __init__(self, reference: Sample, over_time: bool) -> None:
        # Plain subjects, such as fabric, are blank only once they lose what little they have.
        plainest = np.quantile(_contrasts(reference.blocks), 0.05 if over_time else 0.2, axis=1)
        self._least = plainest[:, None] / FLATTER
        self._usual_share = _share_at_most(self.among(reference))

    def among(self, images: Sample) -> Mask:
        contrasts = _contrasts(images.blocks)
        flatter = np.any(contrasts < self._least, axis=0)
        coarse, overall = contrasts
        return np.asarray(flatter & (coarse < MAX_BLANK_CONTRAST) & (overall < MAX_BLANK_NOISE))

    def find(self, batch: Sample) -> Fact | None:
        blank = self.among(batch)
        if not _too_many(blank, self._usual_share):
            return None
        level = np.median(grid(batch.blocks["layout"], "brightness")[blank])
        shade = "black" if level < 40 else "white" if level > 215 else "one flat shade"
        message = (
            f"{_counted(blank)} are blank: {shade}, at a brightness of {level:.0f} out of 255, "
            "with no picture in them."
        )
        return Fact(Cause("blank", message), blank)


class _Repeats:
    def __init__(self, reference: Sample, blank: Mask, over_time: bool) -> None:
        copies = _copies(reference) * ~blank
        # A video encoder repeats frames while nothing moves, and for how long varies.
        self._min_copies = max(MIN_COPIES, 2 * int(copies.max()) if over_time else 0)
        self._usual_share = _share_at_most(copies >= self._min_copies)
        distances = _distances(reference)
        closest = np.where(distances > 0, distances, distances.max()).min(axis=1)
        self._near = float(np.quantile(closest, 0.01 if over_time else 0.1)) / CLOSER
        self._min_near_share = 0.5 if over_time else 0.2

    def find(self, batch: Sample, candidates: Mask) -> Fact | None:
        exact = (_copies(batch) >= self._min_copies) & candidates
        if _too_many(exact, self._usual_share):
            frames = len(np.unique(batch.digests[exact]))
            of = "one frame" if frames == 1 else f"{frames:,} frames"
            return Fact(Cause("frozen", f"{_counted(exact)} are exact copies of {of}."), exact)
        alike = (_distances(batch) < self._near) & candidates
        near = alike[alike.sum(axis=1).argmax()]
        enough = max(self._min_copies, self._min_near_share * len(batch))
        if near.sum() < enough or not _too_many(near, self._usual_share):
            return None
        message = (
            f"{_counted(near)} are near copies of one frame: they are over {CLOSER} times as "
            "alike as the reference's images get."
        )
        return Fact(Cause("frozen", message), near)


class _Sizes:
    def __init__(self, reference: Sample) -> None:
        self._usual = reference.blocks
        self._known, which, counts = np.unique(
            _size_codes(reference), return_inverse=True, return_counts=True
        )
        # Sizes that were seen only once tell how often one is new by chance.
        self._usual_share = _share_at_most(counts[which] == 1)

    def find(self, batch: Sample, candidates: Mask) -> Fact | None:
        new = ~np.isin(_size_codes(batch), self._known) & candidates
        if not _too_many(new, self._usual_share):
            return None
        extent = sentences.extent((new.mean() - self._usual_share) / (1 - self._usual_share))
        message = sentences.resized(self._usual, batch[np.flatnonzero(new)].blocks, extent)
        return Fact(Cause("resolution", message), new)


def _contrasts(blocks: Blocks) -> Floats:
    """In grey levels: between eighths of the frame with the noise taken out, and overall."""
    coarse, overall = np.expm1(traits_of(blocks)[:, [AT["coarse_contrast"], AT["log_contrast"]]]).T
    pixels_per_cell = sizes_of(blocks).prod(axis=1) / 64
    return np.array([np.sqrt((coarse**2 - overall**2 / pixels_per_cell).clip(min=0)), overall])


def _copies(images: Sample) -> NDArray[np.intp]:
    _, which, copies = np.unique(images.digests, return_inverse=True, return_counts=True)
    return copies[which]


def _distances(images: Sample) -> Floats:
    """From some of the images, chosen by their pixels alone, to all of them."""
    patterns = flat(pattern(grid(images.blocks["layout"], "brightness")))
    some = np.unique(images.digests, return_index=True)[1][:MAX_CANDIDATE_FRAMES]
    distances: Floats = cdist(patterns[some], patterns)
    return distances


def _size_codes(images: Sample) -> NDArray[np.int64]:
    """By short and long side, which a quarter turn leaves alone."""
    return np.asarray(np.sort(sizes_of(images.blocks), axis=1) @ np.array([1 << 32, 1]))


def _share_at_most(images: Mask) -> float:
    """What a reference has never shown may still happen now and then."""
    return (int(images.sum()) + 1) / (len(images) + 1)


def _too_many(images: Mask, usual_share: float) -> bool:
    if images.sum() < MIN_IMAGES or images.mean() <= 1.5 * usual_share:
        return False
    return bool(bdtrc(images.sum() - 1, len(images), usual_share) < MAX_CHANCE)


def _counted(images: Mask) -> str:
    if images.all():
        return f"All {len(images):,} images"
    return f"{images.sum():,} of the {len(images):,} images ({images.mean():.0%})"
