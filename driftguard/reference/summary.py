"""The verdict in a sentence."""

from driftguard.features.scores import Scores
from driftguard.reference.criteria import DEFAULT_ALPHA
from driftguard.reference.result import Result


def drift_summary(result: Result) -> str:
    return f"Drift in these {result.n_images:,} images. {result.causes[0].message}"


def ok_summary(result: Result) -> str:
    images = f"These {result.n_images:,} images"
    if result.p_value <= result.alpha and result.effect <= result.min_effect:
        return (
            f"{images} differ from the reference, but too little to matter: the effect is "
            f"{result.effect:.3f}, and the floor is {result.min_effect:g}."
        )
    if result.alpha < result.p_value <= DEFAULT_ALPHA and result.effect > result.min_effect:
        return (
            f"{images} seem to differ from the reference (p = {result.p_value:.2g}), but not "
            f"surely enough for alpha {result.alpha:.2g}."
        )
    if result.calibration == "time_order":
        return f"{images} are within the reference's normal variation over time."
    return f"{images} look like the reference."


def too_few_summary(scores: Scores, independent: int, needed: int) -> str:
    if not len(scores) and scores.skipped:
        return f"No verdict: none of the {len(scores.skipped):,} files could be read."
    if not len(scores):
        return "No verdict: no images were found."
    among = f" among its {len(scores):,}" if independent < len(scores) else ""
    return (
        f"No verdict: it takes {needed} independent images, and the batch has {independent}{among}."
    )
