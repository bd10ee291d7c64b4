"""The `driftguard` command. Commands import what they need when they run, to keep --help quick."""

import atexit
import gc
import sys
import warnings
from typing import Annotated, Any

import typer

from driftguard.cli import (
    alerts,
    backtest,
    check,
    console,
    demo,
    export,
    labels,
    monitor,
    reference,
    retire,
    serve,
    spool,
    train,
    unreadable,
    versions,
)
from driftguard.cli.terminal import err, printable
from driftguard.errors import DriftguardError, DriftguardWarning

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(demo.app)
app.add_typer(reference.app, name="reference")
app.add_typer(check.app)
app.add_typer(backtest.app)
app.add_typer(monitor.app)
app.add_typer(unreadable.app)
app.add_typer(retire.app)
app.add_typer(export.app)
app.add_typer(labels.app)
app.add_typer(serve.app)
app.add_typer(console.app)
app.add_typer(alerts.app)
app.add_typer(versions.app)
app.add_typer(spool.app, name="spool")
app.add_typer(train.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("driftguard"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find out when production images stop looking like the ones your model was built on.

    To compare two folders once: driftguard check NEW --reference GOOD

    To keep watch, start with `driftguard init`. It sets up a monitor, which
    judges new images in batches, called windows, and sends alerts.
    """


def main() -> None:
    # Importing torch makes objects that live to the end. Searching them for garbage, on the way
    # and again at exit, takes longer than checking a hundred images.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with warnings.catch_warnings():
        warnings.simplefilter("default", DriftguardWarning)
        warnings.showwarning = _print_warning
        try:
            app()
        except (DriftguardError, OSError) as error:
            err.print(printable(f"Error: {error}"), style="red")
            sys.exit(1)


def _print_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    err.print(printable(f"Warning: {message}"), style="yellow")
