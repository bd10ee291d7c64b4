"""Ending the watch over a segment."""

from typing import Annotated

import typer

from driftguard.cli.monitor_options import ConfigFile, OneMonitor, say

app = typer.Typer()


@app.command()
def retire(
    config_file: ConfigFile,
    segments: Annotated[
        list[str], typer.Argument(help="Such as a camera that is gone, or a stray folder.")
    ],
    monitor: OneMonitor = None,
) -> None:
    """Stop watching segments that share a reference, and close their incidents.

    Their windows stay. A segment is watched again as soon as a new image of it arrives.
    """
    from driftguard.monitoring.actions import Actions
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.ledger.database import Ledger

    config = load_config(config_file)
    with Ledger(config.ledger) as ledger:
        Actions(ledger, config, config.monitor(monitor)).retire(segments)
    for segment in segments:
        say(f"Retired {segment or 'the images without a segment'}, until a new image arrives.")
