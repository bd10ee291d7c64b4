"""The verdict in a few sentences."""

from driftguard.features.scores import Scores
from driftguard.rendering.impact_wording import (
    accuracy_sentence,
    changes_sentence,
    explanation_sentence,
)
from driftguard.rendering.verdict import Verdict


def summarize(verdict: Verdict) -> str:
    sentences = (
        _of_the_images(verdict),
        explanation_sentence(verdict.explained_by),
        changes_sentence(verdict.prediction_changes),
        accuracy_sentence(verdict.impact) if verdict.impact else "",
    )
    return " ".join(filter(None, sentences))


def _of_the_images(verdict: Verdict) -> str:
    images = f"these {verdict.n_images:,} images"
    if verdict.kl_threshold is not None:
        side = "above" if verdict.status == "drift" else "within"
        rule = f"KL is {verdict.kl:.3g}, {side} the fixed threshold of {verdict.kl_threshold:g}"
        if verdict.status == "drift":
            return f"Drift in {images}: {rule}. {verdict.causes[0].message}"
        return f"{images.capitalize()} pass: {rule}."
    if verdict.status == "drift":
        return f"Drift in {images}. {verdict.causes[0].message}"
    return f"{images.capitalize()} {_why_ok(verdict)}."


def _why_ok(verdict: Verdict) -> str:
    if verdict.significant:
        return (
            "differ from the reference, but too little to matter: the effect is "
            f"{verdict.effect:.3f}, and the floor is {verdict.min_effect:g}"
        )
    if verdict.near_miss:
        return (
            f"seem to differ from the reference (p = {verdict.p_value:.2g}), but not surely "
            f"enough for alpha {verdict.alpha:.2g}"
        )
    if verdict.calibration == "time_order":
        return "are within the reference's normal variation over time"
    return "look like the reference"


def unreadable_summary(scores: Scores) -> str:
    return (
        f"No verdict: {len(scores.skipped):,} files could not be read, and the {len(scores):,} "
        "that could are too small a share to vouch for them."
    )


def too_few_summary(scores: Scores, independent: int, needed: int) -> str:
    if not len(scores) and scores.skipped:
        return f"No verdict: none of the {len(scores.skipped):,} files could be read."
    if not len(scores):
        return "No verdict: no images were found."
    among = f" among its {len(scores):,}" if independent < len(scores) else ""
    return (
        f"No verdict: it takes {needed} independent images, and the batch has {independent}{among}."
    )
