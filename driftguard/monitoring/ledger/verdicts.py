"""A window's verdict, as the ledger holds it."""

from typing import Any

from driftguard.monitoring.ledger.schema import WindowRow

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
