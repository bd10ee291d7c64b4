"""A window's verdict, as the ledger holds it."""

from typing import Any

from driftguard.images.item import Skipped
from driftguard.monitoring.ledger.schema import WindowRow
from driftguard.rendering.context import HarmEpisode
from driftguard.rendering.verdict import ExampleImages, ReferenceInfo, Verdict, typed_fields

_REASONS = {
    "permutation": "Compared with random draws from the reference.",
    "time_order": "Compared with the reference's own stretches of time.",
}


def stored_verdict(window: WindowRow) -> dict[str, Any]:
    """With the fields that release 1.0 did not store. Every drift was a page then."""
    result = window.result
    later_fields = {
        "severity": "page" if result["status"] == "drift" else "none",
        "net_effect": result["effect"],
        "kl_threshold": None,
        "explained_by": [],
        "impact": None,
        "prediction_changes": [],
        "calibration_reason": _REASONS[result["calibration"]],
    }
    return result | {name: value for name, value in later_fields.items() if name not in result}


def verdict_of(window: WindowRow) -> Verdict:
    """Without its pictures and plots, which take the scores."""
    stored = stored_verdict(window)
    rest: dict[str, Any] = {
        "skipped": tuple(Skipped(**file) for file in stored["skipped"]),
        "reference": ReferenceInfo(**stored["reference"]),
    }
    return Verdict(
        **typed_fields(stored) | rest, faults=(), misfits=(), examples=ExampleImages(), plots=None
    )


def harm_of(window: WindowRow) -> HarmEpisode | None:
    return HarmEpisode.from_dict(window.harm) if window.harm else None
