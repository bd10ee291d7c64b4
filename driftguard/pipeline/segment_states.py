"""The head of a pass's artifact: the state of all the monitor's segments."""

from collections import Counter
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from driftguard.monitoring.alerting.messages import format_time
from driftguard.monitoring.config.file import Config
from driftguard.monitoring.fleet import STATE_NAMES, SegmentState
from driftguard.monitoring.links import console_link, incident_path, segment_path
from driftguard.pipeline.markdown import filled_table, link, text
from driftguard.rendering.wording import clipped

_MOST_ROWS = 50


def tally(segments: Sequence[SegmentState]) -> str:
    """Such as "Fault: 1, Healthy: 2". `segments` come worst first."""
    if len(segments) == 1:
        return STATE_NAMES[segments[0].state]
    counts = Counter(segment.state for segment in segments)
    return ", ".join(f"{STATE_NAMES[state]}: {count:,}" for state, count in counts.items())


def states_table(segments: Sequence[SegmentState], config: Config, zone: ZoneInfo) -> list[str]:
    listed, others = segments[:_MOST_ROWS], segments[_MOST_ROWS:]
    columns = {
        "Segment": [text(clipped(each.segment)) for each in listed],
        "State": [STATE_NAMES[each.state] for each in listed],
        "Cause": [text(each.cause) for each in listed],
        "Since": [format_time(each.since, zone) if each.since else "" for each in listed],
        "Console": [_links(each, config) for each in listed],
    }
    parts = [filled_table(columns)]
    if others:
        parts.append(f"And {len(others):,} more ({tally(others)}).")
    if fleet := console_link(config):
        parts.append(link("Open the console", fleet))
    return parts


def _links(state: SegmentState, config: Config) -> str:
    if not config.console_url:
        return ""
    paths = {"history": segment_path(state.monitor, state.segment)}
    if state.incident:
        paths["incident"] = incident_path(state.incident.id)
    return ", ".join(link(words, console_link(config, path)) for words, path in paths.items())
