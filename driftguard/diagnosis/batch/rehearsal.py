"""A reference as it is, and as each fault would leave it."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy.fft import dctn
from scipy.special import logsumexp

from driftguard.diagnosis.batch.density import Densities
from driftguard.diagnosis.batch.imagining import (
    REARRANGEMENTS,
    Hypothesis,
    Images,
    imagined,
    imagined_traits,
)
from driftguard.diagnosis.batch.mixture import proportions
from driftguard.diagnosis.traits import AT, TRAITS, Floats, flat, pattern
from driftguard.stats.fits import Fits

# Fewer images are each imagined several times, so that the scatter of the predictions is sampled.
ROWS = 256
# A change in a trait, or in a cosine coefficient of the layout, that nobody would care about.
TOLERANCE = 0.02
LINEAR_SDS = 2
RIDGE = 0.02
PATTERN_COEFFICIENTS = 63  # the first of the layout's features
# Sums of other traits add nothing, and the predictions' errors would not add up as they do.
INDEPENDENT = tuple(
    name
    for name in TRAITS
    if name not in ("sharpness", "coarse_edges", "texture", "grain", "log_aspect")
)
# What a resize leaves alone.
COARSE = (
    "brightness",
    "median",
    "highlights",
    "coarse_contrast",
    "red_tint",
    "blue_tint",
    "colorfulness",
)


class Features:
    def __init__(self, images: Images, traits: "_Scale", layout: "_Scale") -> None:
        self.traits = traits(images.traits)
        self._images, self._layout_scale = images, layout

    @cached_property
    def layout(self) -> Floats:
        """Most of the faults that are tried never need it."""
        return self._layout_scale(_layout(self._images))


class Model(NamedTuple):
    """The reference under some faults, laid on in this order."""

    faults: tuple[Hypothesis, ...]
    images: Images
    features: Features
    density: Densities  # of the traits
    slope: Floats  # of the log ratio to the reference in the layout, as is the next
    intercept: float

    @property
    def covered(self) -> bool:
        return any(fault.cover for fault in self.faults)

    def log(self, features: Features) -> Floats:
        layout = features.layout @ self.slope + self.intercept
        return np.asarray(self.density.log(features.traits)[:, 0] + layout)


class _Rehearsed(NamedTuple):
    """The `Densities` of the reference under each fault in turn."""

    whitenings: Floats  # the upper triangle of each, which is all that it has
    centres: Floats
    log_scales: Floats
    slopes: Floats  # (layout, REARRANGEMENTS), as a `Model` has them
    intercepts: Floats


class _Usual(NamedTuple):
    proportions: Floats


class _Scale:
    """Linear where the reference's values lie, and logarithmic beyond."""

    def __init__(self, values: Floats, columns: list[int] | slice) -> None:
        quantiles = np.quantile(values[:, columns], [0.16, 0.5, 0.84], axis=0)
        low, self._middle, high = quantiles.astype(np.float32)
        self._columns, self._width = columns, LINEAR_SDS * ((high - low) / 2 + TOLERANCE)

    def __len__(self) -> int:
        return len(self._middle)

    def __call__(self, values: Floats) -> Floats:
        moves = values[:, self._columns] - self._middle
        return np.asarray(np.arcsinh(moves / self._width, dtype=np.float32))


class Rehearsal:
    def __init__(
        self, images: Images, specimens: Sequence[Hypothesis], fits: Fits, fine_detail: bool = True
    ) -> None:
        self.distinct = min(ROWS, len(images.traits))
        self._images = images = images.take(np.arange(ROWS) % self.distinct)
        self._columns = [AT[name] for name in (INDEPENDENT if fine_detail else COARSE)]
        self.scaled = _Scale(images.traits, self._columns)
        self._layout_scale = _Scale(
            _layout(images), slice(None if fine_detail else PATTERN_COEFFICIENTS)
        )
        self.usual = self.model()
        self.specimens, self.faults = specimens, (*specimens, *REARRANGEMENTS)
        self._rehearsed = rehearsed = fits.kept(_Rehearsed, self._rehearse)
        width = len(self._columns)
        whitenings = np.zeros((width, len(self.faults), width), np.float32)
        rows, columns = np.triu_indices(width)
        whitenings[rows, :, columns] = rehearsed.whitenings
        self._densities = Densities(whitenings, rehearsed.centres, rehearsed.log_scales)
        # Some sound images look soft, dark or turned. They are part of what is usual.
        (self._proportions,) = fits.kept(
            _Usual, lambda: _Usual(proportions(self._logs(self.usual.features)))
        )

    def features(self, images: Images) -> Features:
        return Features(images, self.scaled, self._layout_scale)

    def logs(self, features: Features) -> tuple[Floats, Floats]:
        """Log densities with each of `faults` (images, faults), and with none (images,)."""
        logs = self._logs(features)
        return logs[:, 1:], logsumexp(logs + self._proportions, axis=1)

    def model(self, *faults: Hypothesis) -> Model:
        images = reduce(imagined, faults, self._images)
        features = self.features(images)
        density = Densities.fit(features.traits[None], self.distinct, RIDGE)
        slope, intercept = np.zeros(len(self._layout_scale), np.float32), 0.0
        if any(fault.rearranges for fault in faults):
            slope, intercept = self._discriminant(features.layout)
        return Model(faults, images, features, density, slope, intercept)

    def whitening(self, *sets: Floats) -> Floats:
        """By how the images vary within each set."""
        centred = np.vstack([features - features.mean(axis=0) for features in sets])
        return Densities.fit(centred[None], self.distinct, RIDGE).whitenings[:, 0]

    def _rehearse(self) -> _Rehearsed:
        traits, rearranged = self._images.traits, [self.model(fault) for fault in REARRANGEMENTS]
        samples = [self.scaled(imagined_traits(traits, f, self.distinct)) for f in self.specimens]
        samples += [model.features.traits for model in rearranged]
        whitenings, centres, log_scales = Densities.fit(np.stack(samples), self.distinct, RIDGE)
        rows, columns = np.triu_indices(len(self._columns))
        slopes = np.column_stack([model.slope for model in rearranged])
        intercepts = np.array([model.intercept for model in rearranged], np.float32)
        return _Rehearsed(whitenings[rows, :, columns], centres, log_scales, slopes, intercepts)

    def _logs(self, features: Features) -> Floats:
        logs, rehearsed = self._densities.log(features.traits), self._rehearsed
        logs[:, len(self.specimens) :] += features.layout @ rehearsed.slopes + rehearsed.intercepts
        return np.column_stack([self.usual.log(features), logs])

    def _discriminant(self, layout: Floats) -> tuple[Floats, float]:
        """Fisher's, on the coefficients that move beyond chance: the rest would only add noise."""
        usual = self.usual.features.layout
        moves = layout - usual
        moved = np.abs(moves.mean(axis=0)) > 3 * moves.std(axis=0) / np.sqrt(self.distinct) + 1e-3
        slope = np.zeros(len(moved), np.float32)
        if moved.any():
            whitening = self.whitening(usual[:, moved], layout[:, moved])
            slope[moved] = whitening @ (moves.mean(axis=0)[moved] @ whitening)
        return slope, -float(slope @ (usual + layout).mean(axis=0)) / 2


def _layout(images: Images) -> Floats:
    """Cosine coefficients, which vary nearly independently. The means are among the traits."""
    cells = dctn(pattern(images.cells), axes=(1, 2), norm="ortho") / 8
    sharpness, *tints = dctn(images.maps, axes=(2, 3), norm="ortho").swapaxes(0, 1) / 4
    spectra = (cells, sharpness, *(tint[:, :3, :3] for tint in tints))
    return np.hstack([flat(spectrum)[:, 1:] for spectrum in spectra])
