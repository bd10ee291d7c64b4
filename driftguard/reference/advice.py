"""What someone who has just built a reference should know about it."""

import numpy as np

from driftguard.features.blocks.detail import DETAIL
from driftguard.features.blocks.tone import TONE
from driftguard.features.remarks import remarks
from driftguard.features.scores import Scores
from driftguard.reference.baseline import Baseline
from driftguard.reference.criteria import DEFAULT_ALPHA, DEFAULT_MIN_EFFECT
from driftguard.reference.judge import Judge
from driftguard.stats.effect import STANDARD_DEVIATIONS_PER_UNIT

ADVISED_IMAGES = 100
TYPICAL_BATCH = 50
# Standard errors by which one of many measures must move to be caught four times in five.
DETECTABLE = 4.7
NEAR_COPY_DISTANCE = 0.02  # squared, as a share of the usual between two images
NEAR_COPY_SHARE = 0.1


def cautions(judge: Judge, scores: Scores, ordered: bool) -> tuple[str, ...]:
    baseline, choice = judge.baseline, judge.choice(ordered)
    sample, found = baseline.sample, remarks(scores.table)
    if len(scores.skipped) > len(scores):
        found.append(
            f"{len(scores.skipped):,} of the reference's files could not be read, and only "
            f"{len(scores):,} could. It may lack much of what is normal."
        )
    distinct = len(np.unique(sample.digests))
    if distinct < len(sample):
        found.append(
            f"{len(sample) - distinct:,} of the reference's {len(sample):,} images are exact "
            "duplicates of another. Each counts once."
        )
    if distinct < ADVISED_IMAGES:
        found.append(
            f"With only {distinct} images, the reference will miss small shifts. A few hundred "
            "are better."
        )
    if ordered and choice.doubt:
        found.append(choice.doubt)
    in_time_order = not choice.calibrator.assumes_independence
    if in_time_order and (strays := scores[baseline.time_order.strays].names):
        found.append(
            f"{len(strays):,} of the reference's images, such as {strays[0]}, are unlike all the "
            "rest. They are taken for a glitch, and do not count as normal."
        )
    unexplained = sample.groups is None and not ordered
    if unexplained and (choice.doubt or _holds_near_copies(baseline)):
        found.append(
            "The reference's images look dependent: some are much alike, as frames of a video "
            "are. Unless told, checks will raise false alarms. Give their groups (groups=, "
            "--group-column or --group-pattern), or say that they are in time order "
            "(ordered=True or --ordered). If they are only sorted by kind, all is well."
        )
    return (*found, *(judge.model.cautions() if judge.model else ()))


def smallest_shifts(judge: Judge, ordered: bool) -> str:
    """From single measures alone; the signatures often see less than this."""
    sample = judge.baseline.sample
    if not judge.choice(ordered).calibrator.assumes_independence:
        windows = np.array_split(np.arange(len(sample)), max(8, len(sample) // TYPICAL_BATCH))
        share = DETECTABLE
    else:
        windows = list(np.arange(len(sample))[:, None])
        held_out = judge.baseline.split.held_out
        batch_units = TYPICAL_BATCH * len(held_out.unit_starts) / len(held_out.projection)
        error = np.sqrt(1 / max(5, batch_units) + 1 / len(held_out.unit_starts))
        share = max(DETECTABLE * error, DEFAULT_MIN_EFFECT * STANDARD_DEVIATIONS_PER_UNIT)

    def shift(block: str, tolerances: dict[str, float], name: str) -> float:
        values = sample.blocks[block][:, list(tolerances).index(name)]
        return float(share * (np.std([values[rows].mean() for rows in windows]) + tolerances[name]))

    return (
        f"In a batch of {TYPICAL_BATCH} at alpha {DEFAULT_ALPHA}, expect to detect about "
        f"{max(1, shift('tone', TONE, 'brightness')):.0f} grey levels of brightness, "
        f"{max(1, shift('tone', TONE, 'red_cast')):.0f} of colour cast, or a loss of "
        f"{1 - np.exp(-shift('detail', DETAIL, 'sharpness')):.0%} in sharpness, "
        "and often less."
    )


def _holds_near_copies(baseline: Baseline) -> bool:
    blocks = baseline.split.held_out.projection.blocks
    points = np.hstack([blocks[name].normal for name in ("thumbnail", "layout") if name in blocks])
    squares = np.square(points).sum(axis=1)
    distances = squares[:, None] + squares - 2 * points @ points.T
    usual = distances.mean()
    np.fill_diagonal(distances, np.inf)
    return bool(np.mean(distances.min(axis=1) < NEAR_COPY_DISTANCE * usual) > NEAR_COPY_SHARE)
