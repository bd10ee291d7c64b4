"""A window's before and after, stored beside its report for the console and for alerts."""

from contextlib import suppress

from driftguard.errors import DriftguardError
from driftguard.monitoring.ledger.state_folder import Picture, StateFolder
from driftguard.rendering.verdict import ExampleImages
from driftguard.storage.files import read_bytes, write_atomically


def write_pictures(folder: StateFolder, window: int, examples: ExampleImages) -> None:
    if (pair := examples.pair) is None:
        return
    shown: dict[Picture, bytes | None] = {
        "before": pair.before.jpeg,
        "after": pair.after.jpeg,
        "before-crop": pair.before.crop,
        "after-crop": pair.after.crop,
    }
    for name, content in shown.items():
        if content:
            write_atomically(folder.picture(window, name), content)


def read_picture(folder: StateFolder, window: int, name: Picture) -> bytes | None:
    """None if there is none, or if pixels have been made private since."""
    if folder.config.monitor(folder.monitor).keep_pixels:
        with suppress(DriftguardError, FileNotFoundError):
            return read_bytes(folder.picture(window, name))
    return None
