"""What a report says first: the verdict that people were told, which may span windows."""

from typing import NamedTuple

from driftguard.rendering import model_wording, wording
from driftguard.rendering.context import HeldOpen, MonitorContext
from driftguard.rendering.verdict import Verdict

_MOST_WINDOWS_NAMED = 3
_NEAR_MISS = (
    "These images seem to differ from the reference, but not surely enough for an alert. "
    "If the next windows agree, one follows."
)


class Lead(NamedTuple):
    verdict: Verdict  # that the figures are of
    grade: str
    badge: str
    headline: str
    findings: list[str]
    incident: str  # why it is open, where this window by itself does not say


def lead(result: Verdict, context: MonitorContext | None) -> Lead:
    episode = context.harm if context else None
    if context and (pooled := context.pooled):
        grade, findings = wording.grade(pooled, episode), model_wording.findings(pooled)
        why = "" if episode else pooled_sentence(pooled)  # the answer on the model says it
        badge = wording.GRADE_NAMES[grade]
        return Lead(pooled, grade, badge, wording.headline(pooled), findings, why)
    grade, headline = wording.grade(result, episode), wording.headline(result, episode)
    badge, why = wording.GRADE_NAMES[grade], ""
    if context and context.alerting and not (episode or result.harmful):
        if context.held_open:
            why = held_open_sentence(context.held_open, result)
        elif result.status != "drift":  # a window of the first release, which kept no grounds
            why = "An incident is open because of earlier windows."
    if why and grade in ("ok", "notice"):
        calm = "shows no drift" if grade == "ok" else "shows no fault"
        grade, badge = "held", wording.INCIDENT_OPEN
        headline = f"This window {calm}, but the incident is open"
    findings = model_wording.findings(result)
    if context and result.near_miss and not result.causes and result.kl_threshold is None:
        findings = [_NEAR_MISS]  # its summary gives alpha, which a monitor varies
    return Lead(result, grade, badge, headline, findings, why)


def pooled_sentence(pooled: Verdict) -> str:
    return (
        "No window is enough by itself: it shows in the latest "
        f"{wording.counted(pooled.n_images, 'image')} together."
    )


def held_open_sentence(held: HeldOpen, result: Verdict) -> str:
    what = f"“{held.title}”" if held.title else "The drift"
    when = f"in window {held.seen_in}" if held.seen_in else "in earlier windows"
    ends = f"{held.calm_needed} calm windows in a row"
    if held.faint:
        return (
            f"{what} was last found {when}. It is too faint for every window to show it, so the "
            f"incident ends only after {ends}, and once the evidence of the latest ones has faded."
        )
    if result.status == "insufficient_data":
        progress = "a window without a verdict does not count"
    elif held.calm_windows:
        progress = f"this is number {held.calm_windows}"
    else:
        progress = "this one is too close to count"
    return f"{what} was last seen {when}. The incident ends after {ends}; {progress}."


def latecomers_sentence(result: Verdict, context: MonitorContext | None) -> str:
    if not (context and context.latecomers):
        return ""
    late, total = context.latecomers.values(), len(result.skipped)
    times = [file.time for file in late]
    windows = [str(number) for number in sorted({file.window for file in late if file.window})]
    if len(windows) > _MOST_WINDOWS_NAMED:
        windows = [f"{windows[0]} to {windows[-1]}"]
    during = f", during window{'s' * (len({f.window for f in late} - {None}) > 1)} "
    if total == 1:
        which = "The skipped file is"
    elif len(late) >= total:
        which = f"All {total:,} skipped files are"
    else:
        which = f"{len(late):,} of the {total:,} skipped files {'is' if len(late) == 1 else 'are'}"
    return (
        f"{which} from before this window: {wording.period(min(times), max(times), context.zone)}"
        f"{during + ' and '.join(windows) if windows else ''}. A file counts as unreadable only "
        "once it has had time to finish uploading, so it is listed this late."
    )
