"""Making a new normal of judged windows, from their stored scores; no image is read."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from driftguard.errors import DriftguardError, warn
from driftguard.features.scores import Scores
from driftguard.monitoring.ledger.schema import VersionRow, WindowRow
from driftguard.monitoring.references.versions import Versions
from driftguard.reference.advice import cautions
from driftguard.reference.reference import Reference
from driftguard.stats.time_order import PARTS


def accept(versions: Versions, numbers: Sequence[int], *, add: bool) -> list[VersionRow]:
    """A new version for each of their segments. With `add`, it keeps the old normal too."""
    by_segment = defaultdict(list)
    with versions.ledger.begin() as session:
        for number in sorted(set(numbers)):
            window = session.get(WindowRow, (versions.monitor.name, number))
            if window is None:
                raise DriftguardError(f"there is no window {number}; see `driftguard history`")
            by_segment[window.segment].append(window)
    return versions.add(
        {segment: _accepted(versions, windows, add) for segment, windows in by_segment.items()}
    )


def _accepted(versions: Versions, windows: list[WindowRow], add: bool) -> tuple[Reference, str]:
    current = versions.get(windows[0].segment)
    replaced = versions.load(current)
    scores = Scores.concat([Scores.load(versions.folder.scores(each.number)) for each in windows])
    scores = scores[np.argsort(scores.table.column("time"), kind="stable")]
    origin = f"windows {', '.join(str(each.number) for each in windows)}"
    if add:
        if not (versions.monitor.consecutive and replaced.judge.order.is_time):
            warn(
                "Windows are compared with the whole mixture of old and new, as this reference is "
                "not judged in time order. One that holds only the new kind will still be drift: "
                "if that is all that comes now, accept without --add."
            )
        return replaced.extended(scores), f"version {current.number} and {origin}"

    reference = replaced.replaced_by(scores)
    for caution in cautions(reference.judge, reference.scores, reference.judge.order.is_time):
        warn(caution)
    varies = any(each.result["calibration"] == "time_order" for each in windows)
    if varies and len(windows) < PARTS:
        warn(
            f"These images vary over time, and {origin} may not show all that is normal: expect "
            f"false alerts. Accept {PARTS} or more windows that span day, night and every "
            "product, or keep the old normal too with --add."
        )
    return reference, origin
