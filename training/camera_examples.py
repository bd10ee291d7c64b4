"""Windows of one camera, healthy and faulty, as the fault network sees them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops

from driftguard.diagnosis.camera.frames import Frames
from driftguard.diagnosis.camera.lookalikes import Healthy, Pairs
from driftguard.diagnosis.camera.network import KINDS, MOST_FRAMES
from driftguard.diagnosis.camera.symptoms import Symptoms
from driftguard.diagnosis.faults.painting import Floats, Random
from driftguard.diagnosis.faults.takes import Take
from driftguard.diagnosis.measuring import measure
from driftguard.features.blocks.structure import CELLS
from training.camera_footage import Footage
from training.camera_large import LargeCamera
from training.camera_procession import Procession
from training.cameras import Camera

REAL_SHARE = 0.22
SPECIAL = {1: Procession, 7: LargeCamera}  # one camera in twelve each
WINDOWS = 12
FAULTS_BY_TAKE = (0, 1, 1, 1, 2)
COARSE_SHARE = 0.2  # of windows are also shown without the structure block
PARTIAL_SHARE = 0.12  # of faults strike only some of a window's frames
UNKNOWN = -1  # a label that is not learned from


class Example(NamedTuple):
    by_frame: Floats  # (MOST_FRAMES, figures)
    present: Floats  # (MOST_FRAMES,)
    by_place: Floats
    kinds: Floats  # (MOST_FRAMES, KINDS)
    covered: Floats  # (12, 12)


def examples_of_camera(seed: int, streams: Sequence[Path]) -> Example:
    """Stacked along a first axis."""
    rng = np.random.default_rng(seed)
    camera: Camera | Footage | Procession
    if special := SPECIAL.get(seed % 12):
        camera = special(rng)
    elif streams and rng.random() < REAL_SHARE:
        camera = Footage(rng, streams[rng.integers(len(streams))])
    else:
        camera = Camera(rng)
    examples = zip(*_examples(camera, rng), strict=True)
    return Example(*(np.array(part, np.float16) for part in examples))


def _examples(camera: Camera | Footage | Procession, rng: Random) -> Iterator[Example]:
    slowness = 3 if isinstance(camera, LargeCamera) else 1
    length = int(rng.choice([30, 70, 100, 140])) // slowness
    reference = measure(map(camera.saved, camera.reference(max(30, length))))
    healthy = {outlined: Healthy(Frames.of(reference, outlined)) for outlined in (True, False)}
    for _ in range(WINDOWS // slowness):
        frames = camera.window(int(rng.integers(3, MOST_FRAMES + 1)))
        takes = [Take.draw(rng, count, 0.25 if count else 1) for count in FAULTS_BY_TAKE]
        for take in (Take(None, {}, 0), *takes):
            partial = take.strengths and rng.random() < PARTIAL_SHARE
            first = int(rng.integers(1, len(frames))) if partial else 0
            sound = take._replace(strengths={})
            taken = [(take if at >= first else sound).apply(f) for at, f in enumerate(frames)]
            kinds = np.array([[kind in marks for kind in KINDS] for _, marks in taken], float)
            covered = np.full((CELLS, CELLS), -kinds[:, KINDS.index("obstruction")].max())
            if taken[-1][1] == {"obstruction"} and not partial:
                covered = _changed_cells(sound.apply(frames[-1])[0], taken[-1][0])
            if camera.travels:
                kinds[:, KINDS.index("moved")] *= UNKNOWN
            blocks = measure(camera.saved(image) for image, _ in taken)
            for outlined in (True, False)[: 1 + (rng.random() < COARSE_SHARE)]:
                by_frame, by_place = Symptoms.of(
                    Pairs(Frames.of(blocks, outlined), healthy[outlined])
                )
                present = np.ones(len(frames))
                yield Example(
                    _padded(by_frame), _padded(present), by_place, _padded(kinds), covered
                )


def _changed_cells(before: Image.Image, after: Image.Image) -> Floats:
    difference = (
        ImageChops.difference(before, after).convert("L").point(lambda gap: min(gap, 12) * 21)
    )
    shares = np.asarray(difference.resize((CELLS, CELLS), Image.Resampling.BOX)) / 255
    return np.where(shares > 0.5 * shares.max(), 1, np.where(shares > 0.05, UNKNOWN, 0))


def _padded(rows: Floats) -> Floats:
    return np.concatenate([rows, np.zeros((MOST_FRAMES - len(rows), *rows.shape[1:]))])
