"""The `alerts` commands."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from driftguard.cli.monitor_options import AnyMonitor, AnySegment, ConfigFile, complain, say
from driftguard.errors import DriftguardError

app = typer.Typer(
    name="alerts", help="See, quiet and test a monitor's alerts.", no_args_is_help=True
)


@app.command("list")
def list_open(config_file: ConfigFile, monitor: AnyMonitor = None) -> None:
    """Show open incidents, snoozes and alerts that have not been delivered."""
    from driftguard.monitoring.alerting.delivery import undelivered
    from driftguard.monitoring.alerting.incidents import active_snoozes, open_incidents
    from driftguard.monitoring.alerting.messages import format_time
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
                for line in incident.detail.splitlines():
                    say(f"    {line}")
            for row in snoozes:
                say(f"  snooze{_of(row.segment)} until {format_time(row.until, each.zone)}")
            if waiting:
                cause = waiting[0].last_error or "not tried yet"
                say(f"  undelivered alerts {len(waiting)}: {cause}")


@app.command()
def acknowledge(
    config_file: ConfigFile, monitor: AnyMonitor = None, segment: AnySegment = None
) -> None:
    """Stop the reminders of the incidents that are open now.

    Their end is still told, and so is a new or worse fault.
    """
    from driftguard.monitoring.alerting import incidents
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.ledger.database import Ledger

    config, now = load_config(config_file), datetime.now(UTC)
    with Ledger(config.ledger) as ledger, ledger.begin() as session:
        monitors = config.select(monitor)
        count = sum(incidents.acknowledge(session, each.name, segment, now) for each in monitors)
    say(f"Open incidents acknowledged: {count}")


@app.command()
def snooze(
    config_file: ConfigFile,
    duration: Annotated[str, typer.Argument(help="Such as 2h. 0s ends a snooze.")],
    monitor: AnyMonitor = None,
    segment: AnySegment = None,
) -> None:
    """Hold alerts back for a while. An incident that is still open afterwards is told then."""
    from driftguard.monitoring.alerting import incidents
    from driftguard.monitoring.alerting.messages import format_time
    from driftguard.monitoring.config.durations import parse_duration
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.ledger.database import Ledger

    config = load_config(config_file)
    until = datetime.now(UTC) + parse_duration(duration)
    monitors = [config.monitor(monitor)] if segment else config.select(monitor)
    with Ledger(config.ledger) as ledger, ledger.begin() as session:
        for each in monitors:
            incidents.snooze(session, each.name, segment, until)
    for each in monitors:
        say(f"{each.name}: snooze{_of(segment)} until {format_time(until, each.zone)}")


@app.command()
def test(config_file: ConfigFile, monitor: AnyMonitor = None) -> None:
    """Send a test message to every channel, even in trial mode. Exits 1 if one fails."""
    from driftguard.monitoring.alerting.channels import Message
    from driftguard.monitoring.alerting.delivery import named_channels
    from driftguard.monitoring.config.file import load_config

    monitors = load_config(config_file).select(monitor)
    if not any(each.alerts or each.notices for each in monitors):
        raise DriftguardError("no channel is set; add one to `alerts`")
    failed = False
    for each in monitors:
        body = f"This is a test. Alerts of the monitor {each.name} will arrive here."
        for channel, name in named_channels(each):
            try:
                channel.send(Message(f"Test: {each.name}", body, "info"))
                say(f"{each.name}: {name}: sent")
            except DriftguardError as error:
                complain(f"{each.name}: {name}: {error}")
                failed = True
    raise typer.Exit(int(failed))


def _of(segment: str | None) -> str:
    return f" of {segment}" if segment else ""
