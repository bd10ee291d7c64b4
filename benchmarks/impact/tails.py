"""How often chance alone is called harm. It takes too many batches to run whole checks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.impact.batches import known_rows
from benchmarks.impact.tasks import Pool
from benchmarks.impact.trials import gathered
from driftguard.impact.classifications import Classifications
from driftguard.impact.estimator import AccuracyEstimator
from driftguard.stats.sample import Sample

ALPHAS = (0.01, 1e-4)
BATCHES = {20: 300, 50: 200, 200: 50}  # by size, for each reference
REFERENCES = 4
FRAMES = ("clean", "JPEG 75", "noise 6", "times 1.1", "blur 0.5")  # of one image, as a clip
SMALL_REFERENCE, SMALL_REFERENCES = 100, 40
CLIPS, CLIP_BATCHES = 20, 25


def clean_batches(pools: dict[str, Pool]) -> Iterator[dict]:
    """Each reference is drawn afresh, as its own luck is a part of the chance."""
    rng = np.random.default_rng(5)
    pool = gathered(pools, {name: known_rows(pools[name]) for name in ("reference", "clean")})
    sample = Sample.of(pool.scores)
    for _ in range(REFERENCES):
        own, others = np.array_split(rng.permutation(len(sample)), 2)
        estimator = AccuracyEstimator(_side(pool, sample, own))
        for size, count in BATCHES.items():
            for _ in range(count):
                batch = _side(pool, sample, rng.permutation(others)[:size])
                yield _tried(f"{size} images", estimator, batch)


def small_references(pools: dict[str, Pool]) -> Iterator[dict]:
    rng = np.random.default_rng(7)
    pool = gathered(pools, {name: known_rows(pools[name]) for name in ("reference", "clean")})
    sample = Sample.of(pool.scores)
    for _ in range(SMALL_REFERENCES):
        own, others = np.split(rng.permutation(len(sample)), [SMALL_REFERENCE])
        estimator = AccuracyEstimator(_side(pool, sample, own))
        case = f"200 images, against only {SMALL_REFERENCE}"
        yield _tried(case, estimator, _side(pool, sample, others[:200]))


def clean_clips(pools: dict[str, Pool]) -> Iterator[dict]:
    rng, rows = np.random.default_rng(6), known_rows(pools[FRAMES[-1]])
    pool = gathered(pools, dict.fromkeys(FRAMES, rows))
    plain = Sample.of(pool.scores)
    grouped = replace(plain, groups=np.tile(np.arange(len(rows)), len(FRAMES)))

    def frames(sample: Sample, clips: np.ndarray) -> Classifications:
        return _side(pool, sample, (clips[:, None] + len(rows) * np.arange(len(FRAMES))).ravel())

    for _ in range(REFERENCES):
        own, others = np.array_split(rng.permutation(len(rows)), 2)
        for told, sample in (("in groups", grouped), ("in order", plain), ("untold", plain)):
            estimator = AccuracyEstimator(frames(sample, own))
            for _ in range(CLIP_BATCHES):
                batch = frames(sample, rng.permutation(others)[:CLIPS])
                case = f"{CLIPS} clips of {len(FRAMES)} frames, {told}"
                yield _tried(case, estimator, batch, consecutive=told == "in order")


def _side(pool: Pool, sample: Sample, rows: np.ndarray) -> Classifications:
    given = pool.probabilities[rows].astype(np.float32)
    return Classifications(sample[rows], given.argmax(1), given.max(1), given, pool.labels[rows])


def _tried(
    case: str, estimator: AccuracyEstimator, batch: Classifications, consecutive: bool = False
) -> dict:
    row = {"case": case} | dict.fromkeys(ALPHAS, False)
    for alpha in ALPHAS:
        impact = estimator.estimate(
            batch, max_accuracy_loss=0, alpha=alpha, consecutive=consecutive
        )
        row[alpha] = impact.harmful
        if not impact.harmful:
            break
    return row | {"held": impact.low <= np.mean(batch.predicted == batch.labels) <= impact.high}
