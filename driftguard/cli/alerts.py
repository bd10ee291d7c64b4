"""The `alerts` commands."""

import shlex
from datetime import UTC, datetime
from typing import Annotated

import typer

from driftguard.cli.monitor_options import (
    AnyMonitor,
    AnySegment,
    ConfigFile,
    OneMonitor,
    complain,
    print_table,
    say,
)
from driftguard.errors import DriftguardError

app = typer.Typer(
    name="alerts", help="See, quiet and test a monitor's alerts.", no_args_is_help=True
)


@app.command("list")
def list_open(config_file: ConfigFile, monitor: AnyMonitor = None) -> None:
    """Show open incidents, snoozes and alerts that have not been delivered."""
    from driftguard.monitoring.alerting.delivery import undelivered
    from driftguard.monitoring.alerting.incidents import active_snoozes, open_incidents
    from driftguard.monitoring.alerting.messages import format_time, without_password
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.ledger.database import Ledger

    config = load_config(config_file)
    with Ledger(config.ledger) as ledger:
        for each in config.select(monitor):
            with ledger.begin() as session:
                incidents = open_incidents(session, each.name)
                snoozes = active_snoozes(session, each.name, datetime.now(UTC))
                waiting = undelivered(session, each.name)
            say(f"{each.name}{' (trial)' if each.trial else ''}: open incidents {len(incidents)}")
            for incident in incidents:
                since = format_time(incident.opened, each.zone)
                note = f", a {incident.severity}{', acknowledged' if incident.acknowledged else ''}"
                say(f"  {incident.kind}{_of(incident.segment)} since {since}{note}")
                for line in without_password(incident.detail).splitlines():
                    say(f"    {line}")
            for row in snoozes:
                say(f"  snooze{_of(row.segment)} until {format_time(row.until, each.zone)}")
            if waiting:
                errors = (alert.last_error for alert in waiting if alert.last_error)
                cause = next(errors, "not tried yet")
                say(f"  undelivered alerts {len(waiting)}: {cause}")


@app.command()
def acknowledge(
    config_file: ConfigFile, monitor: AnyMonitor = None, segment: AnySegment = None
) -> None:
    """Stop the reminders of the incidents that are open now.

    Their end is still told, and so is a new or worse fault.
    """
    from driftguard.monitoring.actions import Actions
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.ledger.database import Ledger

    config = load_config(config_file)
    with Ledger(config.ledger) as ledger:
        monitors = config.select(monitor)
        count = sum(Actions(ledger, config, each).acknowledge(segment) for each in monitors)
    say(f"Open incidents acknowledged: {count}")


@app.command()
def snooze(
    config_file: ConfigFile,
    duration: Annotated[str, typer.Argument(help="Such as 2h. 0s ends a snooze.")],
    monitor: AnyMonitor = None,
    segment: AnySegment = None,
) -> None:
    """Hold alerts back for a while. An incident that is still open afterwards is told then."""
    from driftguard.monitoring.actions import Actions
    from driftguard.monitoring.alerting.messages import format_time
    from driftguard.monitoring.config.durations import parse_duration
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.ledger.database import Ledger

    config, length = load_config(config_file), parse_duration(duration)
    with Ledger(config.ledger) as ledger:
        for each in [config.monitor(monitor)] if segment else config.select(monitor):
            until = Actions(ledger, config, each).snooze(segment, length)
            say(f"{each.name}: snooze{_of(segment)} until {format_time(until, each.zone)}")


@app.command()
def false_alarm(
    config_file: ConfigFile, monitor: OneMonitor = None, segment: AnySegment = None
) -> None:
    """Close a drift incident that was a mistake, and record that it was."""
    from driftguard.monitoring.actions import Actions
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.ledger.database import Ledger
    from driftguard.monitoring.ledger.incident_windows import windows_of

    config = load_config(config_file)
    with Ledger(config.ledger) as ledger:
        incident = Actions(ledger, config, config.monitor(monitor)).false_alarm(segment)
        with ledger.reading() as session:
            windows = sorted(window.number for window in windows_of(session, incident))
    say(f"Incident {incident.id}{_of(incident.segment)} is closed as a false alarm.")
    if windows:
        command = ["driftguard", "versions", "accept", str(config_file), *map(str, windows)]
        command += ["--add", "--monitor", incident.monitor]
        say(f"To add its windows to the reference: {shlex.join(command)}")


@app.command()
def log(
    config_file: ConfigFile,
    monitor: AnyMonitor = None,
    last: Annotated[int, typer.Option(min=1, max=10**9, help="How many entries to show.")] = 50,
) -> None:
    """List what people did, here or in the console, oldest first."""
    from driftguard.monitoring.actions import latest_actions
    from driftguard.monitoring.alerting.messages import format_time
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.ledger.database import Ledger

    config = load_config(config_file)
    with Ledger(config.ledger) as ledger, ledger.reading() as session:
        entries = latest_actions(session, [each.name for each in config.select(monitor)], last)
    rows = [
        {
            "Time": format_time(entry.time, config.monitor(entry.monitor).zone),
            "Monitor": entry.monitor,
            "Segment": entry.segment,
            "Incident": entry.incident_id,
            "By": entry.actor,
            "Action": entry.detail,
        }
        for entry in reversed(entries)
    ]
    print_table(rows, otherwise="Nobody has done anything yet.")


@app.command()
def test(config_file: ConfigFile, monitor: AnyMonitor = None) -> None:
    """Send a test message to every channel, even in trial mode. Exits 1 if one fails."""
    from driftguard.monitoring.alerting.delivery import named_channels
    from driftguard.monitoring.alerting.messages import compose_test
    from driftguard.monitoring.config.file import load_config

    config = load_config(config_file)
    monitors = config.select(monitor)
    if not any(each.alerts or each.notices for each in monitors):
        raise DriftguardError("no channel is set; add one to `alerts`")
    failed = False
    for each in monitors:
        for channel, name in named_channels(each):
            message, all_clear = compose_test(config, each)
            try:
                channel.send(message)
                if resolves := channel.keeps_incidents():
                    channel.send(all_clear)
                say(f"{each.name}: {name}: sent{', and resolved' if resolves else ''}")
            except DriftguardError as error:
                complain(f"{each.name}: {name}: {error}")
                failed = True
    raise typer.Exit(int(failed))


def _of(segment: str | None) -> str:
    return f" of {segment}" if segment else ""
