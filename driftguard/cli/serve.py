"""The `serve` command."""

import os
from typing import Annotated

import typer

from driftguard.cli.console import Host, Port
from driftguard.cli.monitor_options import ConfigFile, say

app = typer.Typer()


@app.command()
def serve(
    config_file: ConfigFile,
    prefect_port: Annotated[
        int,
        typer.Option(min=1, max=65535, help="Of its UI, unless PREFECT_API_URL names a server."),
    ] = 4200,
    evidently_port: Annotated[
        int,
        typer.Option(min=1, max=65535, help="Of the dashboard, unless `workspace` names a server."),
    ] = 8000,
    console_port: Port = None,
    host: Host = "127.0.0.1",
) -> None:
    """Run the monitors on their schedules, with the console and both dashboards, until stopped."""
    from driftguard.console import listening
    from driftguard.monitoring.config.file import CONSOLE_URL_VARIABLE, load_config
    from driftguard.pipeline.serving import serve as serving

    config = load_config(config_file)

    def on_ready(prefect: str, evidently: str) -> None:
        say(f"Prefect:   {prefect}")
        say(f"Evidently: {evidently}")
        say(f"Console:   {console.url}")
        for monitor in config.monitors.values():
            later = f"at {monitor.cron}" if monitor.cron else f"every {monitor.interval}"
            say(f"{monitor.name}: a pass now, then {later}")
        say("Stop with Ctrl-C.")

    with listening.console(config, host, console_port, keep_port=True) as console:
        os.environ.setdefault(CONSOLE_URL_VARIABLE, console.url)  # for the passes, its children
        serving.serve(config, prefect_port, evidently_port, on_ready)
