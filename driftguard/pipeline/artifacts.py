"""Verdicts as Markdown artifacts in Prefect's UI."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING
from urllib.parse import quote
from zoneinfo import ZoneInfo

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from driftguard.monitoring.alerting.messages import format_time
from driftguard.monitoring.config.secrets import describe_error

if TYPE_CHECKING:
    from driftguard.monitoring.outcome import JudgedWindow, PassOutcome
    from driftguard.reference.result import Result
    from driftguard.rendering.context import HarmEpisode
    from driftguard.rendering.verdict import Example

_MOST_WINDOWS = 50
_MOST_EXAMPLES = 4


def create_pass_artifact(outcome: PassOutcome, zone: ZoneInfo) -> None:
    """The pass's latest harm or drift, or else its latest window, above a table of the windows."""
    if not (windows := outcome.windows):
        return
    lead = max(
        windows,
        key=lambda window: (
            window.result.harmful or bool(window.harm and window.harm.began),
            window.result.severity == "page",
            window.result.status == "drift",
            window.end,
        ),
    )
    name = " / ".join(filter(None, (lead.monitor, lead.segment)))
    parts = [
        *_verdict(lead.result, lead.harm),
        f"Report of {_text(name)}, window {lead.number}: {_link(lead.report_link)}",
        _windows(windows[-_MOST_WINDOWS:], zone),
    ]
    if len(windows) > _MOST_WINDOWS:
        parts.append(f"{len(windows) - _MOST_WINDOWS} more windows are in `driftguard history`.")
    _create(artifact_key(outcome.monitor), f"Image drift: {_text(outcome.monitor)}", parts)


def create_gate_artifact(result: Result, *, closed: bool) -> None:
    parts = _verdict(result)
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


def _verdict(result: Result, episode: HarmEpisode | None = None) -> list[str]:
    from driftguard.rendering.model_wording import summary_within
    from driftguard.rendering.wording import headline

    parts = [f"## {headline(result, episode)}", _text(summary_within(result, episode))]
    if result.status == "drift" or result.harmful:
        parts += _pictures("Most novel", result.examples.novel)
        parts += _pictures("Reference", result.examples.typical)
    return parts


def _pictures(title: str, examples: Sequence[Example]) -> list[str]:
    from driftguard.rendering.report import jpeg_uri

    jpegs = [example.jpeg for example in examples[:_MOST_EXAMPLES] if example.jpeg]
    # Outside a table, the UI gives each picture a line of its own.
    columns = [
        ["" if index else title, f"![{title}]({jpeg_uri(jpeg)})"]
        for index, jpeg in enumerate(jpegs)
    ]
    return [_table(columns)] if columns else []


def _windows(windows: Sequence[JudgedWindow], zone: ZoneInfo) -> str:
    from driftguard.rendering.model_wording import estimate
    from driftguard.rendering.wording import GRADE_NAMES, grade, size

    columns = {
        "Window": [str(w.number) for w in windows],
        "Segment": [_text(w.segment or "") for w in windows],
        "End": [format_time(w.end, zone) for w in windows],
        "Images": [str(w.result.n_images) for w in windows],
        "Verdict": [GRADE_NAMES[grade(w.result, w.harm)] for w in windows],
        "Accuracy": [estimate(w.result.impact) if w.result.impact else "" for w in windows],
        "Shift": [size(w.result) for w in windows],
        "Cause": [_text(w.result.causes[0].kind) if w.result.causes else "" for w in windows],
    }
    return _table([[title, *cells] for title, cells in columns.items() if any(cells)])


def _table(columns: Sequence[Sequence[str]]) -> str:
    """Each column is its title and then its cells."""
    ruled = ([title, "---", *cells] for title, *cells in columns)
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*ruled, strict=True))


def _link(location: str) -> str:
    """A browser follows no link from a page to a file or to a bucket."""
    if location.startswith(("http://", "https://")):
        return f"[open]({quote(location, safe='/:%?=&#')})"
    return _text(location)


def _text(text: str) -> str:
    """Markdown that shows exactly this, on one line."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))
