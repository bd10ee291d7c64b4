"""How a backtest's findings are put to a reader, the same in the terminal and in the report."""

from collections import Counter
from datetime import tzinfo

from driftguard.backtest.findings import FaultFinding, Findings, Frame
from driftguard.rendering.wording import counted, file_name

ABOUT_NOTICES = "A notice wakes nobody. If this is normal, extend the reference to cover it."
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


def headline(findings: Findings) -> str:
    chosen = findings.recommended
    pages = counted(chosen.pages, "page") if chosen.pages else "No page"
    notices = counted(chosen.notices, "notice") if chosen.notices else "no notice"
    return f"{pages} and {notices} in {counted(chosen.n_windows, 'window')}"


def extent(findings: Findings, zone: tzinfo) -> str:
    images, first, last = counted(findings.n_images, "image"), findings.first, findings.last
    if not (first.time and last.time):
        return f"{images}, in the order of their names"
    start, end = first.time.astimezone(zone), last.time.astimezone(zone)
    return f"{images}, from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M %Z}"


def when(frame: Frame, zone: tzinfo) -> str:
    time = frame.time
    return f"{time.astimezone(zone):%Y-%m-%d %H:%M}" if time else file_name(frame.name)


def outcome(fault: FaultFinding) -> str:
    if fault.images_to_page is None:
        return "missed"
    delay = counted(fault.images_to_page, "image")
    if fault.seconds_to_page is not None:
        delay += f" ({duration(fault.seconds_to_page)})"
    how_often = "" if fault.caught == fault.tried else f" {fault.caught} of {fault.tried} times,"
    wrong = ", ".join(Counter(kind for kind in fault.named if kind != fault.cause))
    return f"caught{how_often} within {delay}" + (f", but called {wrong}" if wrong else "")


def duration(seconds: float) -> str:
    unit, length = next(((u, s) for u, s in _UNITS if seconds >= 2 * s), ("second", 1))
    return counted(max(1, round(seconds / length)), unit)
