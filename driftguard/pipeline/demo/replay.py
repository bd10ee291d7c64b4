"""The demo's folder and its story."""

import os
import shutil
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from driftguard import telemetry
from driftguard.errors import DriftguardError
from driftguard.pipeline.demo.camera import Camera
from driftguard.pipeline.demo.inbox import inbox

CONFIG_NAME = "demo.toml"
REFERENCE_FRAMES = 480

_CONFIG = """\
# Written by `driftguard demo`, which replaces this file and the folders beside it on every run.
[monitors.camera]
source = "incoming"
reference = "camera.ref"
window = "8h"
alerts = ["${DEMO_WEBHOOK}"]  # any Apprise URL: Slack, Teams, email, PagerDuty
silence = "never"
"""
_FOLDERS = ("healthy", "incoming", "demo-state", "prefect")
_WINDOW = timedelta(hours=8)
_FRAMES_A_WINDOW = 40
_STORY = (  # each window's state of the lens, and its blur radius in pixels
    *[("healthy", 0.0)] * 4,
    *[("losing focus", radius) for radius in (0.15, 0.5, 0.9, 1.5, 2.4)],
    *[("repaired", 0.0)] * 3,
)


@dataclass(frozen=True)
class Moment:
    lens: str
    window: dict[str, Any]  # as the flow returns it
    messages: list[dict[str, Any]]  # that the webhook received


class Demo:
    def __init__(self, folder: Path) -> None:
        """Clears what an earlier demo wrote. Prefect must not have been imported yet."""
        self._folder = folder = folder.absolute()
        _clear(folder)
        (folder / CONFIG_NAME).write_text(_CONFIG)
        _keep_to_itself(folder / "prefect")
        self._camera = Camera()
        midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        self._start = midnight - len(_STORY) * _WINDOW

    def build_reference(self) -> None:
        from driftguard.detection.reference import Reference

        healthy, span = self._folder / "healthy", REFERENCE_FRAMES / _FRAMES_A_WINDOW * _WINDOW
        self._camera.record(healthy, self._start - span, span, REFERENCE_FRAMES)
        Reference.build(healthy, ordered=True).save(self._folder / "camera.ref")

    def replay(self) -> Iterator[Moment]:
        """One run of the flow for each window."""
        # Prefect also takes settings from files in the current folder.
        with chdir(self._folder), inbox() as (url, messages):
            from driftguard.pipeline.flow import monitor_flow

            os.environ["DEMO_WEBHOOK"] = url
            for number, (lens, defocus) in enumerate(_STORY):
                start = self._start + number * _WINDOW
                self._camera.record(Path("incoming"), start, _WINDOW, _FRAMES_A_WINDOW, defocus)
                (window,) = monitor_flow(CONFIG_NAME)
                yield Moment(lens, window, messages.copy())
                messages.clear()


def _clear(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    if not (folder / CONFIG_NAME).exists() and any(folder.iterdir()):
        raise DriftguardError(f"{folder} holds files that are not the demo's; run it elsewhere")
    for name in _FOLDERS:
        if (folder / name).exists():
            shutil.rmtree(folder / name)


def _keep_to_itself(home: Path) -> None:
    """A temporary Prefect server with a database of its own, whatever the user has set up."""
    for name in [name for name in os.environ if name.upper().startswith("PREFECT_")]:
        del os.environ[name]
    os.environ.update(
        PREFECT_HOME=str(home),
        PREFECT_LOGGING_LEVEL="WARNING",
        PREFECT_SERVER_EPHEMERAL_ENABLED="true",
        PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS="300",
        no_proxy="*",
    )
    telemetry.opt_out()
