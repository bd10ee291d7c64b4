"""The demo's folder and its story."""

import os
import shutil
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.pipeline.demo.camera import Camera
from driftguard.pipeline.demo.inbox import inbox
from driftguard.pipeline.demo.private_prefect import private_prefect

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
_FRAMES_PER_WINDOW = 40
_STORY = (  # each window's state of the lens, and its blur radius in pixels
    *[("healthy", 0.0)] * 4,
    *[("losing focus", radius) for radius in (0.15, 0.4, 0.6, 0.8, 2.0)],
    *[("repaired", 0.0)] * 3,
)


@dataclass(frozen=True)
class Moment:
    lens: str
    window: dict[str, Any]  # as the flow returns it
    messages: list[dict[str, Any]]  # that the webhook received


def replay(folder: Path) -> Iterator[Moment]:
    """One run of the flow for each window. Prefect must not have been imported yet."""
    _clear(folder)
    # Prefect also takes settings from files in the current folder.
    with chdir(folder), inbox() as (url, messages):
        Path(CONFIG_NAME).write_text(_CONFIG)
        os.environ["DEMO_WEBHOOK"] = url
        with private_prefect(Path("prefect").absolute()) as server:
            midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
            first, camera = midnight - len(_STORY) * _WINDOW, Camera()
            _build_reference(camera, until=first)
            from driftguard.pipeline.flow import monitor_flow

            server.wait_until_ready()
            for number, (lens, defocus) in enumerate(_STORY):
                start = first + number * _WINDOW
                camera.record(Path("incoming"), start, _WINDOW, _FRAMES_PER_WINDOW, defocus)
                (window,) = monitor_flow(CONFIG_NAME)
                yield Moment(lens, window, messages.copy())
                messages.clear()


def _build_reference(camera: Camera, until: datetime) -> None:
    from driftguard.reference.reference import Reference

    span = REFERENCE_FRAMES / _FRAMES_PER_WINDOW * _WINDOW
    camera.record(Path("healthy"), until - span, span, REFERENCE_FRAMES)
    Reference.build("healthy", ordered=True).save("camera.ref")


def _clear(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    if not (folder / CONFIG_NAME).exists() and any(folder.iterdir()):
        raise DriftguardError(f"{folder} holds files that are not the demo's; run it elsewhere")
    for name in _FOLDERS:
        if (folder / name).exists():
            shutil.rmtree(folder / name)
