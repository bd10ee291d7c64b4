"""Learning what faults do to one camera, by laying them over its reference's own frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.special import expit

from driftguard.diagnosis.camera.evidence import family_of, with_bias
from driftguard.diagnosis.camera.frames import Frames
from driftguard.diagnosis.camera.lookalikes import Healthy, Pairs, evenly
from driftguard.diagnosis.camera.network import KINDS, MOST_FRAMES, shipped_network
from driftguard.diagnosis.camera.symptoms import Symptoms
from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.faults import FAULTS
from driftguard.diagnosis.faults.harmless import HARMLESS
from driftguard.diagnosis.faults.takes import Take
from driftguard.diagnosis.measuring import measure
from driftguard.diagnosis.traits import Blocks, Floats, sizes_of
from driftguard.features.blocks import structure

PARTS = 4  # each is compared with the others, as a later window will be with all of them
HEALTHY_WINDOWS_PER_PART = 8
WINDOW = 24
FRAMES_PER_TAKE = 4
# The work is bounded in pixels, so that it takes a few seconds at any size.
MOST_TAKES, MOST_PIXELS = 64, 50_000_000
# How firmly the shipped network is believed. With no fault to hold it up, it must be firmer.
PRIOR, PRIOR_WITHOUT_FAULTS = 3.0, 30.0
STEPS = 60


class Prop(NamedTuple):
    """A frame of the reference to rehearse on."""

    image: Image.Image
    finish: Callable[[Image.Image], Image.Image]  # what befalls a frame between lens and scores


class _Scene(NamedTuple):
    symptoms: Symptoms
    kinds: Sequence[set[CauseKind]]  # by frame


def rehearse(reference: Blocks, props: Mapping[int, Callable[[], Prop | None]]) -> Floats | None:
    """What to add to the network's logits for this camera, as weights on its features.

    props: By row of the reference. Each is read only if needed. None if none could be.
    """
    scenes = list(_scenes(reference, props, np.random.default_rng(0)))
    if not any(kinds for scene in scenes for kinds in scene.kinds):
        return None
    return _correction(scenes, PRIOR)


def rehearse_health(reference: Blocks) -> Floats:
    """Without pixels, what can still be learned: that the reference's own windows have no fault."""
    scenes = list(_scenes(reference, {}, np.random.default_rng(0)))
    return _correction(scenes, PRIOR_WITHOUT_FAULTS)


def _correction(scenes: Sequence[_Scene], prior: float) -> Floats:
    readings = shipped_network().read([scene.symptoms for scene in scenes])
    features = with_bias(np.vstack([reading.features for reading in readings])).astype(float)
    logits = np.vstack([reading.logits for reading in readings])
    labels = np.array([[k in kinds for k in KINDS] for scene in scenes for kinds in scene.kinds])
    # The frames of one take are much alike, and count as one.
    weights = np.concatenate([np.full(len(s.kinds), 1 / len(s.kinds)) for s in scenes])
    columns = [
        _fitted(features, *kind, weights, prior) for kind in zip(logits.T, labels.T, strict=True)
    ]
    correction = np.column_stack(columns).astype(np.float32)
    # Rehearsed mist and drizzle would teach it to doubt a plain defocus.
    correction[:, [KINDS.index(kind) for kind in family_of("blur")]] = 0
    return correction


def _scenes(
    reference: Blocks, props: Mapping[int, Callable[[], Prop | None]], rng: np.random.Generator
) -> Iterator[_Scene]:
    def frames(rows: np.ndarray) -> Frames:
        blocks = {name: block[rows] for name, block in reference.items()}
        return Frames.of(blocks, structure.BLOCK.column in blocks)

    sizes, takes = sizes_of(reference), _takes(rng)
    affordable = MOST_PIXELS // (FRAMES_PER_TAKE * int(np.median(sizes.prod(axis=1))))
    rows = np.arange(len(sizes))
    for part in np.array_split(rows, PARTS):
        healthy = Healthy(frames(evenly(np.setdiff1d(rows, part))))
        span = min(WINDOW, len(part))
        for first in np.unique(
            np.linspace(0, len(part) - span, HEALTHY_WINDOWS_PER_PART, dtype=int)
        ):
            window = frames(evenly(part[first : first + span], MOST_FRAMES))
            yield _Scene(Symptoms.of(Pairs(window, healthy)), [set()] * len(window))

        here = [row for row in part.tolist() if row in props]
        clips = [here[at : at + FRAMES_PER_TAKE] for at in range(0, len(here), FRAMES_PER_TAKE)]
        count = np.clip(affordable // PARTS, 1, MOST_TAKES // PARTS)
        for share in np.array_split(np.arange(count), min(len(clips), count)) if clips else ():
            clip = list(filter(None, (props[row]() for row in clips.pop(rng.integers(len(clips))))))
            for _ in share if clip else ():
                take = next(takes)
                taken = [take.apply(prop.image) for prop in clip]
                finished = (p.finish(image) for p, (image, _) in zip(clip, taken, strict=True))
                symptoms = Symptoms.of(Pairs(Frames.of(measure(finished), True), healthy))
                yield _Scene(symptoms, [kinds for _, kinds in taken])


def _takes(rng: np.random.Generator) -> Iterator[Take]:
    """Round after round of every fault, the commonest first, with harmless changes between."""
    names = sorted(FAULTS, key=lambda name: -FAULTS[name].frequency)
    for number, name in enumerate(cycle([*names[:-4], *names[:5], *names[-4:]])):
        yield Take(None, {name: rng.uniform(0, 0.7)}, int(rng.integers(2**31)))
        if number % 5 == 4:
            yield Take(int(rng.integers(len(HARMLESS))), {}, int(rng.integers(2**31)))


def _fitted(
    features: Floats, logits: Floats, labels: Floats, weights: Floats, prior: float
) -> Floats:
    """Logistic regression that starts from `logits`, and stays there unless they are wrong."""
    correction = np.zeros(features.shape[1])
    # A bound on the curvature, which makes every step an improvement.
    curvature = (features.T * weights / 4) @ features + prior * np.eye(len(correction))
    inverse = np.linalg.inv(curvature)
    for _ in range(STEPS):
        errors = weights * (expit(logits + features @ correction) - labels)
        correction -= inverse @ (features.T @ errors + prior * correction)
    return correction
