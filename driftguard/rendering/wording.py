"""How verdicts, figures, times and file names are put to a reader, the same in every output."""

import re
from datetime import UTC, datetime, tzinfo

import numpy as np

from driftguard.diagnosis.cause import CauseKind
from driftguard.rendering.context import HarmEpisode, WindowSummary
from driftguard.rendering.verdict import Verdict

STATUS_NAMES: dict[str, str] = {
    "ok": "No drift",
    "drift": "Drift",
    "insufficient_data": "No verdict",
}
GRADE_NAMES = {**STATUS_NAMES, "notice": "Notice", "harm": "Model hurt"}
INCIDENT_OPEN = "Incident open"
SHADE_NAMES = {**GRADE_NAMES, "held": INCIDENT_OPEN}
NOTICE = "This is a notice: the images have changed, but nobody needs to be woken for it."
_CAUSE_HEADLINES: dict[CauseKind, str] = {
    "blur": "The images are blurred",
    "noise": "The noise in the images has changed",
    "compression": "The images are compressed differently",
    "resolution": "The resolution has changed",
    "darker": "The images are darker",
    "brighter": "The images are brighter",
    "contrast": "The contrast has changed",
    "color": "The colours have shifted",
    "channel_order": "The colour channels are swapped",
    "obstruction": "Something is blocking the view",
    "orientation": "The images are turned or flipped",
    "moved": "The camera has moved",
    "frozen": "The picture is frozen",
    "blank": "The images are blank",
    "content": "The images show something different",
    "predictions": "The model's predictions have changed",
}
SMALL = "small"
_SMALLEST_NET_EFFECT = 0.05
_LONGEST_TEXT = 400
_LONGEST_NAME = 80
_SMALLEST_P_VALUE = 1e-6


def grade(window: Verdict | WindowSummary, episode: HarmEpisode | None = None) -> str:
    """Its status, but for drift that is only a notice, and for harm. A key of `GRADE_NAMES`."""
    episode = window.harm if isinstance(window, WindowSummary) else episode
    if window.harmful or (episode and window.status != "insufficient_data"):
        return "harm"
    return "notice" if window.severity == "notice" else window.status


def shade(window: WindowSummary) -> str:
    """Its grade, but never all-clear within an incident. A key of `SHADE_NAMES`."""
    return "held" if window.alerting and grade(window) == "ok" else grade(window)


def status_or_harm(result: Verdict, episode: HarmEpisode | None = None) -> str:
    """For outputs in which "ok" is an all-clear."""
    return grade(result, episode) if result.status == "ok" else result.status


def headline(result: Verdict, episode: HarmEpisode | None = None) -> str:
    if result.status == "insufficient_data":
        if result.skipped and not result.n_images:
            return "No image could be read"
        if len(result.skipped) > result.n_images:
            return "Most files could not be read"
        return "Too few images to judge"
    if grade(result, episode) == "harm" and (
        result.status == "ok" or result.severity != "page" or result.causes[0].kind == "predictions"
    ):
        return "The model is losing accuracy"
    if result.status == "ok":
        if result.kl_threshold is not None:
            return "KL is within the fixed threshold"
        if result.significant:
            return "The change is too small to matter"
        if result.near_miss:
            return "A change is possible, but not sure"
        return "The images look like the reference"
    if result.severity == "notice" and result.calibration == "time_order" and not result.faults:
        return "The scene has changed, and no fault is found"
    if result.causes:
        return _CAUSE_HEADLINES[result.causes[0].kind]
    return "The images differ from the reference"


def cause_headline(kind: str) -> str | None:
    """None for a kind of a later release."""
    return next((words for known, words in _CAUSE_HEADLINES.items() if known == kind), None)


def figure(value: float, digits: int = 3) -> str:
    """So many significant digits, without an exponent."""
    if abs(value) >= 10**digits:
        return f"{value:,.0f}"
    value = round(float(value), 10) + 0.0  # rounding noise and -0 both read as 0
    return np.format_float_positional(value, precision=digits, fractional=False, trim="-")


def p_figure(p_value: float) -> str:
    """Time order extrapolates far beyond any alpha, and that must not read as 0."""
    return figure(p_value, 2) if p_value >= _SMALLEST_P_VALUE else f"< {figure(_SMALLEST_P_VALUE)}"


def p_statement(p_value: float) -> str:
    return f"p = {p_figure(p_value)}".replace("= <", "<")


def effect_figure(effect: float) -> str:
    """With a third decimal where it is close to the usual floor."""
    return f"{effect:.3f}" if effect < 0.1 else f"{effect:.2f}"


def size_figure(status: str, effect: float, net_effect: float) -> str:
    """A fault such as a frozen picture is drift, yet may lie within the normal variation."""
    if status == "drift" and net_effect < min(effect, _SMALLEST_NET_EFFECT):
        return SMALL
    return effect_figure(net_effect) if net_effect else "0"


def size(window: Verdict | WindowSummary) -> str:
    return size_figure(window.status, window.effect, window.net_effect)


def size_in_words(result: Verdict) -> str:
    if result.calibration == "permutation":
        return f"effect {result.effect:.2f} (floor {result.min_effect:g})"
    if size(result) == SMALL:
        return f"little beyond the normal variation (effect {result.effect:.2f} in all)"
    return f"{size(result)} beyond the normal variation (effect {result.effect:.2f} in all)"


def percent(share: float) -> str:
    return f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(time: datetime, zone: tzinfo = UTC) -> str:
    return f"{time.astimezone(zone):%Y-%m-%d %H:%M %Z}"


def period(start: datetime, end: datetime, zone: tzinfo = UTC) -> str:
    (day, time, named), last = moment(start, zone).split(), moment(end, zone)
    if not last.endswith(f" {named}"):  # the clocks changed in between
        return f"{day} {time} {named} to {last}"
    if last.startswith(f"{day} {time}"):
        return last
    return f"{day} {time} to {last.removeprefix(day).strip()}"


def file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1] or path


def shortened(text: str, longest: int = _LONGEST_TEXT) -> str:
    """Both ends of a text so long that it would swell a report."""
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[-half:]}"


def clipped(name: str) -> str:
    """A class, an id or a metadata value, short enough for a table's cell."""
    return shortened(name, _LONGEST_NAME)


def encodable(text: str) -> str:
    """A file name that is not UTF-8 holds surrogates, which no page or server accepts."""
    return text.encode(errors="backslashreplace").decode()
