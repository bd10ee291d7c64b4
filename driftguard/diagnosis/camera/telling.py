"""A camera's fault in words and figures, and how strong it is."""

import numpy as np
from scipy import ndimage

from driftguard.diagnosis import sentences
from driftguard.diagnosis.camera.alignment import WARPS, Alignment, turn_fits
from driftguard.diagnosis.camera.evidence import Evidence
from driftguard.diagnosis.camera.lookalikes import LOOKALIKES, Pairs
from driftguard.diagnosis.cause import Cause, CauseKind
from driftguard.diagnosis.traits import Blocks, Rows, enlarged, flat
from driftguard.diagnosis.turns import TURNS
from driftguard.features.blocks.layout import GRIDS

# kind: (the traits that measure it, the change in them that is just plain to the eye)
_MEASURES: dict[CauseKind, tuple[tuple[str, ...], float]] = {
    "blur": (("falloff_0", "falloff_1", "texture"), 0.5),
    "noise": (("noise_floor",), 1),
    "compression": (("blockiness",), 1),
    "darker": (("highlights",), 0.5),
    "brighter": (("median",), 0.5),
    "contrast": (("log_contrast",), 0.5),
    "color": (("red_tint", "blue_tint"), 0.25),
}
PLAIN_COVER = 0.15  # of the frame
# Below this correlation of edges, the old view is not to be found in the new one.
LEAST_MATCH = 0.3


def told(kind: CauseKind, evidence: Evidence, live_share: float) -> tuple[Cause, float]:
    """And its strength, which is at least 1."""
    chances = evidence.by_frame(kind)
    rows = np.flatnonzero(chances >= min(0.5, chances.max() / 2))
    pairs = Pairs(evidence.frames[rows], evidence.healthy)
    usual = _rows(evidence.known.blocks, _compared_with(kind, pairs))
    now = _rows(evidence.now, rows)
    extent = sentences.extent(live_share * len(rows) / len(chances))
    if kind == "obstruction":
        area = covered_area(evidence)
        message, strength = sentences.covered(area, usual, now, extent), area.mean() / PLAIN_COVER
    elif kind == "moved":
        message, strength = _moved(pairs), 1
    elif kind == "orientation":
        fits = turn_fits(pairs.now, pairs.healthy).sum(axis=(0, 1))[1:]
        message, strength = sentences.turned([*TURNS][fits.argmax()], usual, now, extent), 1
    else:
        names, plain = _MEASURES.get(kind, ((), 1))
        changes = [np.mean(pairs.now.trait(name) - pairs.usual.trait(name)) for name in names]
        message, strength = (
            sentences.describe(kind, usual, now, extent),
            np.linalg.norm(changes) / plain,
        )
    return Cause(kind, message), max(1.0, float(strength))


def changed_scene(evidence: Evidence) -> Cause:
    message = "No fault is found: the light, the weather or what is in view has changed."
    if words := sentences.differences(evidence.known.blocks, evidence.now):
        message += f" The picture is {words} than in most of the reference."
    return Cause("content", message)


def _compared_with(kind: CauseKind, pairs: Pairs) -> Rows:
    """Light is told against the nearest normal hour, so that its loss is not overstated."""
    if kind not in ("darker", "brighter"):
        return pairs.lookalikes.ravel()
    alike = np.argsort(-pairs.likeness, axis=1)[:, : 4 * LOOKALIKES]
    usual, now = pairs.healthy.frames.trait("brightness"), pairs.now.trait("brightness")
    nearest = np.argsort(np.abs(usual[alike] - now[:, None]), axis=1)[:, :LOOKALIKES]
    return np.take_along_axis(alike, nearest, axis=1).ravel()


def covered_area(evidence: Evidence) -> np.ndarray:
    """Around the surest cell, on the grid that sentences take their figures from."""
    logits = enlarged(evidence.covered, GRIDS["brightness"][0])
    labels, _ = ndimage.label(logits >= min(0, logits.max() - 1))
    return np.asarray(labels == labels.flat[logits.argmax()])


def _moved(pairs: Pairs) -> str:
    lasting = pairs.now.edges.mean(axis=0, keepdims=True)
    alignment = Alignment.between(lasting, pairs.healthy.mean.edges)
    (by_shift,), ((down, across),) = alignment.best_shifts()
    by_warp = flat(alignment.by_warp)[0, 1:]
    if max(by_shift, by_warp.max()) < LEAST_MATCH:
        return "The camera has moved: little of its usual view can be found in the picture."
    if by_warp.max() > by_shift:
        tilt, zoom = WARPS[1 + by_warp.argmax()]
        way = "anticlockwise" if tilt > 0 else "clockwise"
        changes = [f"tilted {way} by about {abs(tilt)} degrees"] * bool(tilt)
        changes += [f"enlarged by about {zoom - 1:.0%}"] * (zoom > 1)
        return f"The camera has moved: the scene is {' and '.join(changes)}."
    steps = [
        f"{ways[int(share > 0)]} by about {abs(share):.0%} of the {side}"
        for share, ways, side in (
            (across, ("left", "right"), "width"),
            (down, ("up", "down"), "height"),
        )
        if share
    ]
    return f"The camera has moved: the scene has shifted {' and '.join(steps)}."


def _rows(blocks: Blocks, rows: Rows) -> Blocks:
    return {column: block[rows] for column, block in blocks.items()}
