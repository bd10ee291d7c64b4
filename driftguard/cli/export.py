"""The command export."""

import shlex
from collections import Counter
from datetime import UTC, datetime
from typing import Annotated

import typer

from driftguard.cli.monitor_options import ConfigFile, OneMonitor, complain, say

app = typer.Typer()


@app.command()
def export(
    config_file: ConfigFile,
    windows: Annotated[list[int], typer.Argument(max=10**9, help="Windows from `history`.")],
    out: Annotated[str, typer.Option(help="The folder or URL to write. Nothing is overwritten.")],
    count: Annotated[int, typer.Option(min=1, help="How many images to pick.")] = 50,
    monitor: OneMonitor = None,
) -> None:
    """Pick the images most worth labelling: novel, and unlike each other.

    Writes them with a table to fill in for `labels`, and forms for Label Studio and FiftyOne.
    """
    from driftguard.features.views import PREVIEW_SIDE
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.labelling import exporting
    from driftguard.monitoring.labelling.choosing import choose
    from driftguard.monitoring.ledger.database import Ledger
    from driftguard.monitoring.references.versions import Versions
    from driftguard.storage.names import public_name

    config = load_config(config_file)
    chosen = config.monitor(monitor)
    exporting.require_room(out)
    with Ledger(config.ledger) as ledger:
        choice = choose(Versions(ledger, config, chosen, datetime.now(UTC)), windows, count)
    picked = len(choice.images)
    say(f"Picked {picked:,} of {choice.n_images:,} images.")
    if choice.n_labelled:
        say(f"  {choice.n_labelled:,} are labelled already.")
    if picked < count and (copies := choice.n_images - choice.n_labelled - picked):
        say(f"  {copies:,} are the same picture as one that is picked or labelled.")
    if not picked:
        return

    images = exporting.export(chosen, choice, out)
    folder = public_name(out).removesuffix("/")
    pictures = Counter(image.picture for image in images)
    withheld = sum(not exporting.keeps_pixels(chosen, image) for image in images)
    if written := picked - pictures[None]:
        forms = exporting.TASKS, exporting.LABELLING_CONFIG, exporting.DATASET
        say(f"Wrote {written:,} to {folder}/{exporting.IMAGES}, with {', '.join(forms)}.")
    if withheld:
        say(f"keep_pixels is false, so {withheld:,} are only listed in the table.")
    lost = "the source no longer holds them as they were, or never did"
    if pictures["preview"]:
        complain(f"Warning: {pictures['preview']:,} are previews of {PREVIEW_SIDE} pixels: {lost}.")
    if missing := pictures[None] - withheld:
        complain(f"Warning: {missing:,} have no picture: {lost}, and no preview was kept.")
    command = ["driftguard", "labels", str(config_file), f"{folder}/{exporting.TABLE}"]
    say("Fill in the table's column `label`, then:")
    say(f"  {shlex.join(command + (['--monitor', monitor] if monitor else []))}")
