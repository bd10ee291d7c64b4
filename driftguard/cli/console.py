"""The `console` command."""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from driftguard.cli.monitor_options import ConfigFile, say

app = typer.Typer()

Host = Annotated[
    str,
    typer.Option(
        help="The address that the console listens on. Any but this machine's own needs a token, "
        "in DRIFTGUARD_CONSOLE_TOKEN or `console_token`."
    ),
]
Port = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=65535,
        help="Of the console. By default the one that `serve` last used, or 8300, or a free one.",
    ),
]


@app.command()
def console(config_file: ConfigFile, port: Port = None, host: Host = "127.0.0.1") -> None:
    """Serve the web pages: which cameras are broken now, their reports, and what to do about it."""
    from driftguard.console import listening
    from driftguard.monitoring.config.file import load_config

    config = load_config(config_file)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        listening.console(config, host, port, keep_port=False) as running,
    ):
        say(f"Console: {running.url}")
        say("Stop with Ctrl-C.")
        running.thread.join()
