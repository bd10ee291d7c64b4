"""Faults that only reorder pixels or channels.

Their effect on the traits is known exactly. So each is applied to the reference, and named if the
batch then looks like it.
"""

from collections.abc import Callable, Set
from typing import NamedTuple

import numpy as np
from scipy.fft import dctn

from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.shift import MIN_Z, Finding, Shift, Symptom
from driftguard.diagnosis.traits import DARK, Floats, Traits

# The share of the batch's difference from the reference that a rearrangement may leave.
MAX_LEFT_OVER = 0.25
# Added to every feature's standard deviation, so that none decides by a hair.
TOLERANCE = 0.05
# Tints are compressed beyond this, or a few vivid images would outweigh the rest.
SMALL_TINT = 0.03


class Turn(NamedTuple):
    """Rows and columns change places, and then either may be reversed."""

    transposes: bool
    flips_rows: bool
    flips_columns: bool


TURNS = {
    "turned by 90 degrees anticlockwise": Turn(True, True, False),
    "turned by 90 degrees clockwise": Turn(True, False, True),
    "turned by 180 degrees": Turn(False, True, True),
    "flipped top to bottom": Turn(False, True, False),
    "mirrored left to right": Turn(False, False, True),
    "flipped along its main diagonal": Turn(True, False, False),
    "flipped along its other diagonal": Turn(True, True, True),
}
MAPS = {"pattern_map": 8, "sharpness_map": 4}
DIRECTIONS = ("fine_direction", "coarse_direction", "log_aspect")


class _Fit(NamedTuple):
    misfit: float  # squared standard scores that are left once the reference is rearranged
    left_over: float  # as a share of those before
    chance: float  # the misfit that sampling alone gives
    images: Shift


class _Features(NamedTuple):
    reference: Floats  # (images, features)
    batch: Floats
    moments: Floats  # (2, features) the reference's means and variances
    read: Callable[[Traits], Floats]

    @classmethod
    def of(cls, shift: Shift, read: Callable[[Traits], Floats]) -> "_Features":
        reference = read(shift.reference)
        return cls(reference, read(shift.now), _moments(reference), read)


def orientation(shift: Shift, found: Set[CauseKind]) -> Finding | None:
    features = _Features.of(shift, _geometry)
    fits = {
        name: fit
        for name, turn in TURNS.items()
        if (fit := _fit(shift, features, _turned(features.moments, turn)))
    }
    if not fits:
        return None
    best = min(fits, key=lambda name: (fits[name].left_over, fits[name].misfit))
    fit = fits[best]
    # Many scenes look alike in a mirror, and then two of the turns cannot be told apart.
    by_misfit = sorted(fits, key=lambda name: fits[name].misfit)
    close = [name for name in by_misfit if fits[name].misfit <= fit.misfit + fit.chance / 2]
    how = " or ".join(close[:2])
    if len(close) > 1 and all(TURNS[name].transposes for name in close):
        how = "turned by 90 degrees"
    return _finding("orientation", f"The picture is {how}", fit)


def channel_order(shift: Shift, found: Set[CauseKind]) -> Finding | None:
    swapped = _moments(_colors(shift.reference, red="blue", blue="red"))
    fit = _fit(shift, _Features.of(shift, _colors), swapped)
    if fit is None:
        return None
    return _finding("channel_order", "Red and blue are swapped (RGB against BGR)", fit)


def _finding(kind: CauseKind, what: str, fit: _Fit) -> Finding:
    message = (
        f"{what} {fit.images.extent}: undoing that removes {1 - fit.left_over:.0%} of the "
        f"difference in {'layout' if kind == 'orientation' else 'colour'}."
    )
    return Finding(kind, message, 2, fit.images)


def _fit(shift: Shift, features: _Features, rearranged: Floats) -> _Fit | None:
    """`rearranged` holds the moments that the reference's features would have."""
    reference, batch, moments, read = features
    usual, expected = moments[0], rearranged[0]
    # A turn may have changed the sign of a variance along with its mean's.
    variances = (moments[1] + np.abs(rearranged[1])) / 2 + TOLERANCE**2
    moves = np.square(expected - usual) / variances > 2 * MIN_Z**2 / len(reference)
    direction = moves * (expected - usual) / variances
    symptom = Symptom(reference @ direction, batch @ direction)
    if not moves.any() or symptom.batch.mean() <= symptom.reference.mean():
        return None
    images = shift.focus([symptom], margin=0)
    seen = (batch if images.now is shift.now else read(images.now)).mean(axis=0)
    if (seen - usual) @ direction < MIN_Z * images.chance * symptom.reference.std():
        return None
    # A window may resemble any one part of a reference that varies over time.
    sampling = images.chance**2 if shift.lookalikes is None else 1
    chance = float(sampling * (1 - TOLERANCE**2 / variances).sum())
    before, after = (float(np.sum((seen - mean) ** 2 / variances)) for mean in (usual, expected))
    left_over = max(0.0, after - 1.3 * chance) / max(before - chance, 1e-9)
    if left_over > MAX_LEFT_OVER or after > before:
        return None
    return _Fit(after, left_over, chance, images)


def _moments(features: Floats) -> Floats:
    return np.array([features.mean(axis=0), features.var(axis=0)])


def _geometry(images: Traits) -> Floats:
    """Cosine coefficients of the maps, which vary nearly independently, and the directions."""
    spectra = []
    for name, side in MAPS.items():
        spectrum = dctn(images[name], axes=(1, 2), norm="ortho") / side
        spectrum[:, 0, 0] = 0
        spectra.append(spectrum.reshape(len(images), -1))
    return np.column_stack([*spectra, *(images[name] for name in DIRECTIONS)])


def _turned(geometry: Floats, turn: Turn) -> Floats:
    *spectra, directions = np.split(
        geometry, np.cumsum([side**2 for side in MAPS.values()]), axis=1
    )
    parts = []
    for flat, side in zip(spectra, MAPS.values(), strict=True):
        spectrum = flat.reshape(-1, side, side)
        spectrum = spectrum.swapaxes(1, 2) if turn.transposes else spectrum
        # Reversing an axis changes the sign of its odd cosines.
        odd = np.arange(side) % 2
        signs = (-1) ** np.add.outer(odd * turn.flips_rows, odd * turn.flips_columns)
        parts.append((spectrum * signs).reshape(len(flat), -1))
    return np.hstack([*parts, -directions if turn.transposes else directions])


def _colors(images: Traits, red: str = "red", blue: str = "blue") -> Floats:
    level = images["brightness"][:, None] + DARK
    tints = []
    for channel in (red, blue):
        spectrum = dctn(images[f"{channel}_cast_map"], axes=(1, 2), norm="ortho") / 4
        tints += [spectrum.reshape(len(images), -1) / level, images[f"highlight_{channel}_tint"]]
    # A colour cast can mimic a swap on average, but it changes the saturation too.
    return np.column_stack(
        [np.arcsinh(np.column_stack(tints) / SMALL_TINT), images["colorfulness"]]
    )
