"""The `demo` command."""

import shlex
import shutil
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from rich.text import Text

from driftguard.cli.terminal import STATUS_STYLES, out

if TYPE_CHECKING:
    from driftguard.pipeline.demo.replay import Moment

app = typer.Typer()

_FOLDER = Path("driftguard-demo")
_BAR_PER_EFFECT, _LONGEST_BAR = 8, 20


@app.command()
def demo() -> None:
    """Replay four days of a camera that loses focus and is repaired. Writes driftguard-demo/."""
    from driftguard.pipeline.demo.replay import CONFIG_NAME, REFERENCE_FRAMES, replay

    out.print(f"A reference is built from {REFERENCE_FRAMES} frames of a healthy camera. Its next")
    out.print("four days then go through the Prefect flow. This takes about a minute.\n")
    out.print(f"{'Window (UTC)':21}{'Lens':14}{'Verdict':9}{'Cause':8}Shift", style="bold")
    windows = []
    for moment in replay(_FOLDER):
        _print_moment(moment)
        windows.append(moment.window)
    worst = max(windows, key=lambda window: (window["status"] == "drift", window["window"]))
    program = "driftguard" if shutil.which("driftguard") else sys.argv[0]
    out.print(f"\nReport of the worst window:  {worst['report']}")
    out.print(f"Dashboard:                   {shlex.quote(program)} serve {_FOLDER / CONFIG_NAME}")


def _print_moment(moment: "Moment") -> None:
    from driftguard.rendering.wording import size_figure

    window = moment.window
    size = size_figure(window["status"], window["effect"], window["net_effect"])
    start, end = (datetime.fromisoformat(window[edge]) for edge in ("start", "end"))
    cause = window["causes"][0]["kind"] if window["causes"] else ""
    style = STATUS_STYLES[window["status"]]
    out.print(
        Text.assemble(
            f"{start:%b %d %H:%M}-{end:%H:%M}   {moment.lens:14}",
            (f"{window['status']:9}", style),
            f"{cause:8}{size:6}",
            ("#" * min(_LONGEST_BAR, round(window["net_effect"] * _BAR_PER_EFFECT)), style),
        )
    )
    for message in moment.messages:
        colour = "green" if message["type"] == "success" else "red"
        out.print(f"\n    {message['title']}", style=f"bold {colour}")
        for line in filter(None, message["message"].splitlines()):
            out.print(f"    {line}")
        out.print()
