"""Whether video clips are independent of each other, or one camera's recording."""

import numpy as np
import pandas as pd

from driftguard.features.blocks import layout
from driftguard.features.scores import Scores
from driftguard.images.frame_names import clip_of
from driftguard.stats.split import MIN_GROUPS

# The correlation of two frames' brightness across the frame, above which they show one scene.
SAME_SCENE = 0.6


def is_one_recording(scores: Scores) -> bool:
    """Whether all are frames, and each clip goes on with the scene of the one before."""
    if (clips := _clips(scores)) is None:
        return False
    across = _likeness(scores)[clips[1:] != clips[:-1]]
    return not len(across) or bool(np.median(across) >= SAME_SCENE)


def grouped_by_clip(scores: Scores, reference: Scores | None = None) -> Scores:
    """If they have no groups, and their clips or those of their reference are independent."""
    scores = grouped_like(reference, scores) if reference else scores
    if (clips := _clips(scores)) is None or scores.table.filled("group").any():
        return scores
    within = _likeness(scores)[clips[1:] == clips[:-1]]
    are_alike = len(within) > 0 and np.median(within) >= SAME_SCENE
    if clips.max() + 1 < MIN_GROUPS or not are_alike or is_one_recording(scores):
        return scores
    return scores.with_column("group", [*map(clip_of, scores.names)])


def grouped_like(reference: Scores, scores: Scores) -> Scores:
    """If its groups are clips, so are those of the frames that have none."""
    if not (clip := clip_of(reference.names[0])) or reference.table.values("group")[0] != clip:
        return scores
    given = zip(scores.table.values("group"), scores.names, strict=True)
    return scores.with_column("group", [group or clip_of(name) for group, name in given])


def _clips(scores: Scores) -> np.ndarray | None:
    """A number for each frame's clip."""
    if not (
        len(scores) and layout.BLOCK.column in scores.table and all(map(clip_of, scores.names))
    ):
        return None
    numbers: np.ndarray = pd.factorize(np.array([*map(clip_of, scores.names)], object))[0]
    return numbers


def _likeness(scores: Scores) -> np.ndarray:
    """Of each frame to the next, whatever the exposure. Two blank ones are alike."""
    grids = layout.grid(scores.table.block(layout.BLOCK.column), "brightness")
    cells = grids.reshape(len(scores), -1).astype(np.float64)
    cells -= cells.mean(axis=1, keepdims=True)
    noise = cells.shape[1] * layout.GRIDS["brightness"][1] ** 2
    energy = np.square(cells).sum(axis=1) + noise
    shared = (cells[1:] * cells[:-1]).sum(axis=1) + noise
    return np.asarray(shared / np.sqrt(energy[1:] * energy[:-1]))
