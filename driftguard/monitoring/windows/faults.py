"""Following each kind of fault through an incident: it appears, may worsen, and ends by itself."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from driftguard.diagnosis.cause import CauseKind
from driftguard.monitoring.windows.evidence import CALM_WINDOWS

WORSE = 2.0  # times the strength that was last told
# With no live picture, nothing can be said of the other faults.
_HIDE_THE_OTHERS = {"blank", "frozen"}


@dataclass(frozen=True)
class OpenFault:
    kind: CauseKind
    strength: float  # as last told
    just_told: bool = True
    absent_windows: int = 0  # in a row
    settled: bool = False  # its latest step lies far enough back for another to be told apart


class Followed(NamedTuple):
    open: tuple[OpenFault, ...]
    new: tuple[CauseKind, ...] = ()
    worse: tuple[CauseKind, ...] = ()
    ended: tuple[CauseKind, ...] = ()


def follow(
    before: Sequence[OpenFault], seen: Mapping[CauseKind, float], sudden: Collection[CauseKind] = ()
) -> Followed:
    """From the latest window: the strength of each fault `seen`, and which changed at a step."""
    still, worse, ended = [], [], []
    for fault in before:
        stepped = fault.kind in sudden
        if fault.kind not in seen:
            absent = fault.absent_windows + _HIDE_THE_OTHERS.isdisjoint(seen)
            if absent >= CALM_WINDOWS:
                ended.append(fault.kind)
            else:
                still.append(replace(fault, just_told=False, absent_windows=absent))
        elif fault.just_told:  # it may have begun within that window, and show in full only now
            still.append(OpenFault(fault.kind, max(fault.strength, seen[fault.kind]), False))
        elif seen[fault.kind] >= WORSE * fault.strength or (stepped and fault.settled):
            worse.append(fault.kind)
            still.append(OpenFault(fault.kind, seen[fault.kind]))
        else:
            still.append(replace(fault, absent_windows=0, settled=not stepped))
    new = [kind for kind in seen if all(kind != fault.kind for fault in before)]
    still += [OpenFault(kind, seen[kind]) for kind in new]
    return Followed(tuple(still), tuple(new), tuple(worse), tuple(ended))
