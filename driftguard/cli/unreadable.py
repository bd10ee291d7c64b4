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
    """List what a monitor could not read, and why: first what it still tries, newest first."""
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.ledger.database import Ledger
    from driftguard.monitoring.ledger.schema import ImageRow, UnsettledRow
    from driftguard.monitoring.ledger.unreadable import latest_unreadable, still_tried
    from driftguard.rendering.wording import moment

    config, rows = load_config(config_file), []
    with Ledger(config.ledger) as ledger, ledger.begin() as session:
        for each in config.select(monitor):
            files: list[UnsettledRow | ImageRow] = [*still_tried(session, each.name, segment, last)]
            files += latest_unreadable(session, each.name, segment, last - len(files))
            rows += [
                {
                    "Monitor": each.name,
                    "Segment": file.segment,
                    "Time": file.time and moment(file.time, each.zone),
                    "File": file.name,
                    "Reason": file.problem,
                    "Waiting since": (
                        moment(file.first_seen, each.zone)
                        if isinstance(file, UnsettledRow)
                        else None
                    ),
                }
                for file in files
            ]
    print_table(rows, otherwise="Every file could be read.")
