"""The `demo` command."""

import shlex
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from rich.text import Text

from driftguard.cli.terminal import out

if TYPE_CHECKING:
    from driftguard.pipeline.demo.replay import Moment

app = typer.Typer()

_FOLDER = Path("driftguard-demo")
_TIME_WIDTH, _CAMERA_WIDTH = 14, 22
_VERDICTS = {"none": ("ok", "green"), "notice": ("notice", "blue"), "page": ("fault", "red")}
_MESSAGE_COLOURS = {"success": "green", "info": "blue"}
_STATE_COLOURS = {"healthy": "green", "notice": "blue"}


@app.command()
def demo() -> None:
    """Replay four days of three cameras, and leave a fleet to open. Writes driftguard-demo/."""
    from driftguard.pipeline.demo.replay import CONFIG_NAME, replay
    from driftguard.pipeline.demo.story import STORY

    out.print("Each of three cameras gets a reference from four healthy days. Their next four")
    out.print("days then go through the Prefect flow. This takes about a minute.\n")
    names = "".join(f"{name:{_CAMERA_WIDTH}}" for name in STORY)
    out.print(f"{'Window (UTC)':{_TIME_WIDTH}}{names}".rstrip(), style="bold")
    windows = []
    for moment in replay(_FOLDER):
        _print_moment(moment)
        windows.append(moment.windows["pagoda"])
    config = _FOLDER / CONFIG_NAME
    _print_fleet(config)
    worst = max(windows, key=lambda window: (window["status"] == "drift", window["window"]))
    program = shlex.quote("driftguard" if shutil.which("driftguard") else sys.argv[0])
    out.print(f"\nReport of the lost focus:    {worst['report']}")
    out.print(f"With Prefect and Evidently:  {program} serve {config}")
    out.print(f"Open the fleet:              {program} console {config}", style="bold")


def _print_moment(moment: "Moment") -> None:
    start = datetime.fromisoformat(moment.windows["pagoda"]["start"])
    row = Text(f"{start:%b %d %H:%M}".ljust(_TIME_WIDTH))
    for camera, scene in moment.scenes.items():
        verdict, colour = _VERDICTS[moment.windows[camera]["severity"]]
        cell = Text.assemble(f"{scene}: ", (verdict, f"bold {colour}"))
        cell.align("left", _CAMERA_WIDTH)
        row += cell
    row.rstrip()
    out.print(row)
    for message in moment.messages:
        colour = _MESSAGE_COLOURS.get(message["type"], "red")
        out.print(f"\n    {message['title']}", style=f"bold {colour}")
        for line in filter(None, message["message"].splitlines()):
            out.print(f"    {line}")
        out.print()


def _print_fleet(config_file: Path) -> None:
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.fleet import STATE_NAMES, monitor_status
    from driftguard.monitoring.ledger.database import Ledger

    config = load_config(config_file)
    (monitor,) = config.monitors.values()
    out.print("\nThe fleet now", style="bold")
    with Ledger(config.ledger) as ledger, ledger.reading() as session:
        for each in monitor_status(session, monitor, datetime.now(UTC)).segments:
            state = (f"{STATE_NAMES[each.state]:9}", _STATE_COLOURS.get(each.state, "red"))
            out.print(Text.assemble(f"{each.segment:{_TIME_WIDTH}}", state, each.cause))
