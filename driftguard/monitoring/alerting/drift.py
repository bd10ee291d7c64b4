"""What a judged window does to its segment's drift incident, and in which words."""

from collections.abc import Sequence

from driftguard.diagnosis.cause import CauseKind
from driftguard.monitoring.alerting.incidents import Incidents
from driftguard.monitoring.alerting.messages import format_time, plain
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.schema import WindowRow
from driftguard.monitoring.windows.grounds import is_pooled
from driftguard.monitoring.windows.watch import News, Step
from driftguard.rendering.impact_wording import (
    accuracy_sentence,
    changes_sentence,
    explanation_sentence,
)
from driftguard.rendering.lead import pooled_sentence
from driftguard.rendering.wording import headline, p_statement, size_in_words

_BAD_NEWS = ("opened", "worsened")


def tell_of_drift(
    incidents: Incidents, monitor: Monitor, window: WindowRow, step: Step, link: str
) -> None:
    def detail(*lines: str) -> str:
        return "\n".join([*filter(None, lines), f"Report of window {window.number}: {link}"])

    def drift(first: Sequence[CauseKind] = ()) -> list[str]:
        return [*_describe(window, step, monitor, first), _advice(window, step)]

    segment = window.segment
    fresh = (kind for news in step.news if news.event in _BAD_NEWS for kind in news.kinds)
    kinds = [*fresh, *(cause.kind for cause in step.grounds.causes)]
    title = headline(step.grounds) if step.grounds.severity != "none" else None
    incidents.because_of(window.number, list(dict.fromkeys(kinds)), title)
    for news in step.news:
        if news.event == "opened":
            opening = detail(*drift(news.kinds))
            incidents.open("drift", segment, opening, news.severity, silent=news.silent)
        elif news.event == "worsened":
            incidents.worsen("drift", segment, detail(_whats_new(news, step), *drift(news.kinds)))
        elif news.event == "eased":
            incidents.ease("drift", segment, detail(_whats_over(news), _whats_left(step)))
        else:
            closing = detail(_whats_over(news), _recovery(step), _advice(window, step))
            to_notice = step.severity == "notice"
            incidents.close("drift", segment, closing, silent=news.silent, to_notice=to_notice)
    # While the model is hurt, a window that is too small to show it must not say otherwise.
    telling = step.result.harmful if step.state.harm.open else step.result.status == "drift"
    if not step.news and window.alerting and telling:
        incidents.open("drift", segment, detail(*drift()), step.severity)


def _describe(
    window: WindowRow, step: Step, monitor: Monitor, first: Sequence[CauseKind]
) -> list[str]:
    result = step.grounds
    causes = sorted(result.causes, key=lambda cause: cause.kind not in first[:1])
    cause = f"{causes[0].kind}. {plain(causes[0].message)}" if causes else "not identified"
    since = format_time(window.drift_started or window.start_time, monitor.zone)
    accuracy = accuracy_sentence(result.impact) if result.impact else ""
    return [
        accuracy if result.harmful else "",
        f"Likely cause: {cause}",
        plain(explanation_sentence(result.explained_by)),
        plain(changes_sentence(result.prediction_changes)),
        "" if result.harmful else accuracy,
        f"Size of the shift: {size_in_words(result)}, "
        f"{p_statement(result.p_value)} in the latest {result.n_images} images",
        pooled_sentence(result) if is_pooled(step) else "",
        f"Drifting since: {since}",
    ]


def _advice(window: WindowRow, step: Step) -> str:
    if step.severity != "notice" or step.state.faults:
        return ""
    reason = (
        "No fault is found, but the scene has left what the reference covers. Faults still page."
        if step.result.calibration == "time_order" or not step.result.impact
        else "A loss of accuracy still pages."
    )
    return (
        f"{reason} If this is normal, extend the reference: "
        f"driftguard versions accept CONFIG {window.number} --add"
    )


def _whats_new(news: News, step: Step) -> str:
    others = [fault.kind for fault in step.state.faults if fault.kind not in news.kinds]
    beside = f", beside {_listed(others)}" if others else ""
    return f"New or clearly worse: {_listed(news.kinds)}{beside}."


def _whats_over(news: News) -> str:
    return f"Over: {_listed(news.kinds)}." if news.kinds else ""


def _whats_left(step: Step) -> str:
    kinds = [fault.kind for fault in step.state.faults]
    if step.state.harm.open and not kinds:
        return "The model is still losing accuracy."
    return (
        f"Still there: {_listed(kinds)}."
        if kinds
        else "The images still differ from the reference."
    )


def _recovery(step: Step) -> str:
    if step.severity == "page":
        return "It is now a page."
    accuracy = accuracy_sentence(step.result.impact) if step.result.impact else ""
    if step.severity == "notice":
        return accuracy
    match = f"The latest windows match the reference (shift {step.result.net_effect:.2f})."
    return f"{match} {accuracy}".strip()


def _listed(kinds: Sequence[CauseKind]) -> str:
    return " and ".join(kinds)
