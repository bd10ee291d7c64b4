"""The files that a monitor could not read."""

from typing import Annotated

import typer

from driftguard.cli.monitor_options import AnyMonitor, AnySegment, ConfigFile, print_table

app = typer.Typer()


@app.command()
def unreadable(
    config_file: ConfigFile,
    monitor: AnyMonitor = None,
    segment: AnySegment = None,
    last: Annotated[int, typer.Option(min=1, max=10**9, help="So many of each monitor.")] = 1000,
) -> None:
    """List the files that a monitor could not read, and why, newest first."""
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.ledger.database import Ledger
    from driftguard.monitoring.ledger.unreadable import latest_unreadable
    from driftguard.rendering.wording import moment

    config = load_config(config_file)
    with Ledger(config.ledger) as ledger, ledger.begin() as session:
        rows = [
            {
                "Monitor": each.name,
                "Segment": file.segment,
                "Time": moment(file.time, each.zone),
                "File": file.name,
                "Reason": file.problem,
            }
            for each in config.select(monitor)
            for file in latest_unreadable(session, each.name, segment, last)
        ]
    print_table(rows, otherwise="Every file could be read.")
