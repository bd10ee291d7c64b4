"""The folder of a monitor, as the first release left it in the middle of an incident."""

import tarfile

from tests.pictures import scenes
from tests.release.commands import FIXTURES
from tests.release.pictures import MONDAY, out_of_focus, save_bitmaps
from tests.release.plant import HOUR


def unpack(folder):
    """Gives the configuration's path. Its channel is the variable LINE_WEBHOOK."""
    with tarfile.open(FIXTURES / "monitor-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    save_taken_images(folder / "incoming")
    return folder / "monitors.toml"


def save_taken_images(folder):
    """Two healthy windows of 20, one out of focus, and 8 images that wait for the fourth."""
    save_bitmaps(scenes(40, seed=61), folder, "healthy", MONDAY)
    save_bitmaps(out_of_focus(20, seed=62), folder, "blurred", MONDAY + HOUR)
    save_bitmaps(out_of_focus(8, seed=63), folder, "waiting", MONDAY + 2 * HOUR)
