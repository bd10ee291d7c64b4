"""The commands init, run, backfill and history."""

import json
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo

import typer

from driftguard.cli.monitor_options import (
    AnyMonitor,
    AnySegment,
    ConfigFile,
    complain,
    print_table,
    say,
)
from driftguard.errors import DriftguardError

if TYPE_CHECKING:
    from driftguard.monitoring.outcome import PassOutcome

app = typer.Typer()

_WINDOWS_SHOWN = 20
_PARTLY_LABELLED = (
    "* Too few are labelled to stand for the window, unless they were drawn at random. "
    "`driftguard export` picks the hardest."
)


@app.command()
def init(config_file: ConfigFile = Path("driftguard.toml")) -> None:
    """Write a commented configuration for a monitor, which watches a source of images."""
    from driftguard.storage.files import write_atomically

    if config_file.exists():
        raise DriftguardError(f"{config_file} already exists, and was left as it is")
    template = files("driftguard.monitoring.config").joinpath("template.toml").read_bytes()
    write_atomically(config_file, template)
    say(f"Wrote {config_file}. Set its source and alerts, then:")
    say(f"  driftguard versions build {config_file} HEALTHY_IMAGES")
    say(f"  driftguard run {config_file}")


@app.command()
def run(config_file: ConfigFile, monitor: AnyMonitor = None) -> None:
    """Judge the images that have arrived since the last run, and send the alerts that are due.

    Exits 1 if a monitor failed. Drift is told by alerts, not by the exit code.
    """
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.run import run_monitor

    config = load_config(config_file)
    failed = False
    for each in config.select(monitor):
        outcome = run_monitor(config, each.name)
        _print_outcome(outcome)
        failed |= outcome.error is not None
    raise typer.Exit(int(failed))


@app.command()
def backfill(
    config_file: ConfigFile,
    start: Annotated[str, typer.Option("--from", help="Such as 2026-03-01 or 2026-03-01T08:00.")],
    end: Annotated[str | None, typer.Option("--to", help="Not included; by default, now.")] = None,
    monitor: AnyMonitor = None,
) -> None:
    """Judge the images of a past range that are in no window yet.

    Pages nobody, and lists the incidents that a live monitor would have opened.
    """
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.config.values import parse_moment
    from driftguard.monitoring.run import run_monitor

    config = load_config(config_file)
    failed = False
    for each in config.select(monitor):
        since = parse_moment(start, each.zone)
        until = parse_moment(end, each.zone) if end else datetime.now(UTC)
        if since >= until:
            raise DriftguardError("--from must be earlier than --to")
        outcome = run_monitor(config, each.name, backfill=(since, until))
        _print_outcome(outcome)
        failed |= outcome.error is not None or outcome.busy
    raise typer.Exit(int(failed))


@app.command()
def history(
    config_file: ConfigFile,
    monitor: AnyMonitor = None,
    segment: AnySegment = None,
    last: Annotated[int | None, typer.Option(min=1, max=10**9, help="The latest so many.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print them as JSON.")] = False,
) -> None:
    """List a monitor's verdicts, one for each window of images, oldest first."""
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.ledger.history import read_history

    config = load_config(config_file)
    windows = read_history(config, monitor, segment, last)
    if as_json:
        typer.echo(json.dumps(windows, indent=2))
    else:
        rows = [_table_row(window, config.monitors[window["monitor"]].zone) for window in windows]
        print_table(rows, otherwise="No window has been judged yet.")
        if any(each["n_labelled"] and each["measured_accuracy"] is None for each in windows):
            say(_PARTLY_LABELLED)


def _table_row(window: dict[str, Any], zone: ZoneInfo) -> dict[str, object]:
    from driftguard.monitoring.alerting.messages import format_time
    from driftguard.rendering.wording import size_figure

    return {
        "Monitor": window["monitor"],
        "Segment": window["segment"],
        "Window": window["window"],
        "End": format_time(datetime.fromisoformat(window["end"]), zone),
        "Images": window["n_images"],
        "Skipped": len(window["skipped"]) or None,
        "Status": window["status"],
        "Severity": None if window["severity"] == "none" else window["severity"],
        "Shift": size_figure(window["status"], window["effect"], window["net_effect"]),
        "Cause": window["causes"][0]["kind"] if window["causes"] else None,
        "Estimated accuracy": _estimated(window["impact"]),
        "Measured accuracy": _measured(window),
        "": " ".join(flag for flag in ("alerting", "backfill") if window[flag]),
    }


def _estimated(impact: dict[str, Any] | None) -> str | None:
    if impact is None:
        return None
    return f"{impact['accuracy']:.0%} ({100 * impact['low']:.0f}-{impact['high']:.0%})"


def _measured(window: dict[str, Any]) -> str | None:
    labelled = window["n_labelled"]
    if window["measured_accuracy"] is not None:
        return f"{window['measured_accuracy']:.0%} ({labelled:,} labels)"
    return f"{window['n_correct']:,} of {labelled:,} labelled*" if labelled else None


def _print_outcome(outcome: "PassOutcome") -> None:
    name = outcome.monitor
    if outcome.busy:
        complain(f"{name}: another run is working on this monitor, so this one did nothing")
        return
    if outcome.error is None:
        counts = {
            "new images": outcome.n_taken,
            "windows judged": len(outcome.windows),
            "waiting for their window": outcome.n_waiting or None,
            "unreadable so far": outcome.n_unsettled or None,
            "copied again": outcome.n_copies or None,
            "skipped": outcome.n_skipped or None,
            "dropped by the recorder": outcome.n_dropped or None,
            "messages sent": outcome.n_messages or None,
        }
        say(f"{name}: " + ", ".join(f"{what} {n}" for what, n in counts.items() if n is not None))
    if (hidden := len(outcome.windows) - _WINDOWS_SHOWN) > 0:
        say(f"  ({hidden} more windows are in `driftguard history`)")
    for window in outcome.windows[-_WINDOWS_SHOWN:]:
        result = window.result
        where = f" of {window.segment}" if window.segment else ""
        notice = ", a notice" if result.severity == "notice" else ""
        cause = f" ({result.causes[0].kind}){notice}" if result.causes else ""
        say(f"  window {window.number}{where}: {result.status}{cause}  {window.report}")
    for change in outcome.incidents:
        where = f" for {change.segment}" if change.segment else ""
        what = "notice" if change.severity == "notice" else "incident"
        say(f"  {change.kind} {what} {change.event}{where}{' (muted)' if change.muted else ''}")
    segments = {window.number: window.segment for window in outcome.windows}
    for number, news in outcome.would_have:
        where = f" of {segments[number]}" if segments[number] else ""
        kinds = f" ({', '.join(news.kinds)})" if news.kinds else ""
        say(f"  window {number}{where}: a {news.severity} would have {news.event}{kinds}")
    for warning in outcome.warnings:
        complain(f"Warning: {name}: {warning}")
    if outcome.error is not None:
        complain(f"Error: {name}: {outcome.error}")
