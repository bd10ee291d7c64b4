"""An incident in a few words."""

import re

from driftguard.monitoring.ledger.schema import IncidentRow
from driftguard.rendering.wording import cause_headline

TROUBLES = {  # what it is called, and what its end is called
    "drift": ("image drift", "the drift is over"),
    "silence": ("no new images", "images are arriving again"),
    "unreadable": ("unreadable files", "files are readable again"),
    "no_verdict": ("windows without a verdict", "windows have verdicts again"),
    "unknown_segment": ("images without a reference", "images have a reference"),
    "failure": ("the monitor is failing", "the monitor works again"),
    "misfit": ("the model's outputs do not fit the reference", "the model's outputs fit again"),
    "dropped": ("the recorder is dropping images", "the recorder keeps up again"),
    "blind": ("the monitor may miss gross shifts", ""),
}


def incident_title(incident: IncidentRow) -> str:
    # An incident of an earlier release has its cause only in its text.
    cause = re.search(r"^Likely cause: (\w+)\.", incident.detail, re.MULTILINE)
    headline = incident.title or (cause_headline(cause[1]) if cause else None)
    return headline or TROUBLES[incident.kind][0].capitalize()
