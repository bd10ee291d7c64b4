"""What the monitoring commands share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from driftguard.cli.terminal import err, out, printable

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The monitors' TOML file.")]
AnyMonitor = Annotated[str | None, typer.Option("--monitor", help="Only this monitor.")]
OneMonitor = Annotated[
    str | None, typer.Option("--monitor", help="The monitor's name; needed if there are several.")
]
AnySegment = Annotated[
    str | None, typer.Option("--segment", help="Only this segment (camera or site).")
]
OneSegment = Annotated[
    str,
    typer.Option(
        "--segment", help="The camera or site; needed if there are several.", show_default=False
    ),
]


def say(text: str) -> None:
    out.print(printable(text))


def complain(text: str) -> None:
    err.print(printable(text))


def print_table(rows: Sequence[Mapping[str, object]], otherwise: str) -> None:
    """Columns that are empty throughout are left out."""
    if not rows:
        say(otherwise)
        return
    shown = [header for header in rows[0] if any(row[header] for row in rows)]
    table = Table(*(Column(header, overflow="fold") for header in shown), box=None, pad_edge=False)
    for row in rows:
        cells = ("" if row[header] is None else str(row[header]) for header in shown)
        table.add_row(*(Text(printable(cell)) for cell in cells))
    Console(width=None if out.is_terminal else 10_000).print(table)  # one line a row, for grep
