"""Whether a verdict is worth waking someone for."""

from driftguard.impact.impact import Impact
from driftguard.rendering.verdict import Severity


def severity_of(drifted: bool, impact: Impact | None, *, camera: bool, faulty: bool) -> Severity:
    if impact and impact.harmful:
        return "page"
    if not drifted:
        return "none"
    if camera:
        return "page" if faulty else "notice"
    return "notice" if impact else "page"
