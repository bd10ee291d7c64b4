"""Passes and verdicts as Markdown artifacts in Prefect's UI."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from driftguard.monitoring.alerting.messages import format_time
from driftguard.monitoring.config.secrets import describe_error
from driftguard.pipeline.markdown import filled_table, is_web, link, table, text
from driftguard.pipeline.segment_states import states_table, tally
from driftguard.rendering.wording import GRADE_NAMES, clipped, grade, headline, size

if TYPE_CHECKING:
    from driftguard.monitoring.config.file import Config
    from driftguard.monitoring.outcome import JudgedWindow, PassOutcome
    from driftguard.reference.result import Result
    from driftguard.rendering.context import HarmEpisode
    from driftguard.rendering.verdict import Example

_MOST_WINDOWS = 50
_MOST_EXAMPLES = 4


def create_pass_artifact(outcome: PassOutcome, config: Config) -> None:
    """The state of all segments comes first, since the UI shows the latest artifact of a key."""
    zone, segments = config.monitor(outcome.monitor).zone, outcome.segments
    answer = tally(segments) if segments else "State unknown"
    if outcome.error:
        answer = f"The pass failed. {answer}"
    parts = [f"## {answer}"]
    if outcome.error:
        parts.append(text(outcome.error))
    if segments:
        parts += states_table(segments, config, zone)
    if outcome.windows:
        parts += _of_the_windows(outcome, zone)
    _create(artifact_key(outcome.monitor), f"Image drift: {text(outcome.monitor)}. {answer}", parts)


def create_gate_artifact(result: Result, *, closed: bool) -> None:
    parts = [*_verdict(result), *_examples(result)]
    parts.insert(1, f"The gate is {'closed' if closed else 'open'}.")
    _create(f"driftguard-gate-{result.reference.id}", "Image drift gate", parts)


def artifact_key(monitor: str) -> str:
    """Keys take only a-z, digits and dashes, so a hash tells apart names that hold more."""
    slug = re.sub(r"[^a-z0-9]+", "-", monitor.lower())
    if slug != monitor:
        slug = f"{slug.strip('-')}-{hashlib.sha256(monitor.encode()).hexdigest()[:6]}".lstrip("-")
    return f"driftguard-{slug}"


def _create(key: str, description: str, parts: Iterable[str]) -> None:
    try:
        create_markdown_artifact("\n\n".join(parts), key=key, description=description)
    except Exception as error:  # the verdict stands without it
        get_run_logger().warning("The artifact was not stored: %s", describe_error(error))


def _of_the_windows(outcome: PassOutcome, zone: ZoneInfo) -> list[str]:
    """A table of them, and the gravest verdict. Only one that is news brings its pictures."""
    windows = outcome.windows
    parts = ["### Windows of this pass", _windows(windows[-_MOST_WINDOWS:], zone)]
    if len(windows) > _MOST_WINDOWS:
        parts.append(f"{len(windows) - _MOST_WINDOWS} more windows are in `driftguard history`.")
    troubled = {c.segment for c in outcome.incidents if c.kind == "drift" and c.event != "closed"}

    def is_news(window: JudgedWindow) -> bool:
        return window.segment in troubled or bool(window.harm and window.harm.began)

    lead = max(
        windows,
        key=lambda window: (
            is_news(window),
            window.result.harmful or bool(window.harm and window.harm.began),
            window.result.severity == "page",
            window.result.status == "drift",
            window.end,
        ),
    )
    if lead.result.status != "ok" or lead.result.harmful or lead.harm:
        subject = f"{text(clipped(lead.segment))}: " if lead.segment else ""
        parts += _verdict(lead.result, lead.harm, f"### {subject}")
        parts += _examples(lead.result) if is_news(lead) else []
    report = lead.report_link
    shown = link("open", report) if is_web(report) else text(report)
    return [*parts, f"Report of window {lead.number}: {shown}"]


def _verdict(result: Result, episode: HarmEpisode | None = None, start: str = "## ") -> list[str]:
    from driftguard.rendering.model_wording import summary_within

    return [f"{start}{headline(result, episode)}", text(summary_within(result, episode))]


def _examples(result: Result) -> list[str]:
    if result.status != "drift" and not result.harmful:
        return []
    examples = result.examples
    return [*_pictures("Most novel", examples.novel), *_pictures("Reference", examples.typical)]


def _pictures(title: str, examples: Sequence[Example]) -> list[str]:
    from driftguard.rendering.report import jpeg_uri

    jpegs = [example.jpeg for example in examples[:_MOST_EXAMPLES] if example.jpeg]
    # Outside a table, the UI gives each picture a line of its own.
    columns = [
        ["" if index else title, f"![{title}]({jpeg_uri(jpeg)})"]
        for index, jpeg in enumerate(jpegs)
    ]
    return [table(columns)] if columns else []


def _windows(windows: Sequence[JudgedWindow], zone: ZoneInfo) -> str:
    from driftguard.rendering.model_wording import estimate

    columns = {
        "Window": [link(str(w.number), w.report_link) for w in windows],
        "Segment": [text(clipped(w.segment or "")) for w in windows],
        "End": [format_time(w.end, zone) for w in windows],
        "Images": [str(w.result.n_images) for w in windows],
        "Verdict": [GRADE_NAMES[grade(w.result, w.harm)] for w in windows],
        "Accuracy": [estimate(w.result.impact) if w.result.impact else "" for w in windows],
        "Shift": [size(w.result) for w in windows],
        "Cause": [text(w.result.causes[0].kind) if w.result.causes else "" for w in windows],
    }
    return filled_table(columns)
