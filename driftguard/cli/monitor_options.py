"""What the monitoring commands share."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The monitors' TOML file.")]
AnyMonitor = Annotated[str | None, typer.Option("--monitor", help="Only this monitor.")]
OneMonitor = Annotated[str | None, typer.Option("--monitor", help="Needed if there are several.")]
AnySegment = Annotated[str | None, typer.Option("--segment", help="Only this segment.")]
OneSegment = Annotated[
    str, typer.Option("--segment", help="Needed if there are segments.", show_default=False)
]


def say(text: str, *, err: bool = False) -> None:
    typer.echo(_printable(text), err=err)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns that are empty throughout are left out."""
    cells = [["" if cell is None else _printable(str(cell)) for cell in row] for row in rows]
    shown = [index for index in range(len(headers)) if any(row[index] for row in cells)]
    table = Table(*(Column(headers[i], overflow="fold") for i in shown), box=None, pad_edge=False)
    for row in cells:
        table.add_row(*(Text(row[index]) for index in shown))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # one line a row, for grep
    console.print(table)


def _printable(text: str) -> str:
    """File and segment names must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
