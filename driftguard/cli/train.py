"""`driftguard train`."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from driftguard.cli import terminal
from driftguard.cli.sources import Bands, Device, Source, ValueRange, reading_settings
from driftguard.cli.terminal import err, printable

if TYPE_CHECKING:
    from PIL import Image

app = typer.Typer()


class Erasing(StrEnum):
    CENTER = "center"
    CORNER = "corner"
    SIDE = "side"


@app.command()
def train(
    source: Source,
    out: Annotated[Path, typer.Option(help="The weights file to write.", dir_okay=False)],
    steps: Annotated[int, typer.Option(min=1, help="Batches to train on.")] = 2000,
    batch_size: Annotated[int, typer.Option(min=2, help="Views in a batch.")] = 64,
    learning_rate: Annotated[float, typer.Option(min=0, help="At its peak.")] = 3e-3,
    erasing: Annotated[Erasing, typer.Option(help="Which patch is erased.")] = Erasing.CENTER,
    reconstruction_weight: Annotated[
        float,
        typer.Option(
            min=0, max=1, help="The loss's share for redrawing the image; the patch gets the rest."
        ),
    ] = 0.8,
    seed: Annotated[int, typer.Option(min=0, help="Of the weights and the batches.")] = 0,
    checkpoint_every: Annotated[
        int, typer.Option(min=1, help="Steps between saving progress and validating.")
    ] = 500,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with an interrupted run; --steps may differ.")
    ] = False,
    value_range: ValueRange = None,
    bands: Bands = None,
    device: Device = "auto",
) -> None:
    """Train weights of your own. The shipped ones need no training."""
    from rich.progress import Progress

    from driftguard.uen import training
    from driftguard.uen.devices import resolve_device
    from driftguard.uen.training_views import TrainingViews

    chosen_device = resolve_device(device)
    recipe = training.Recipe(
        steps, batch_size, learning_rate, erasing.value, reconstruction_weight, seed
    )
    views = TrainingViews.cut(_readable_images(source, value_range, bands), seed)
    run = training.train(
        views, recipe, out, chosen_device, checkpoint_every=checkpoint_every, resume=resume
    )
    with Progress(console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task("Training", total=steps)
        for done, bits, validation_bits in run:
            bar.update(task, completed=done, description=f"Training, {bits:.2f} bits")
            if validation_bits is not None:
                err.print(
                    f"Step {done:,} of {steps:,}: "
                    f"{validation_bits:.3f} bits a sub-pixel on held-out images"
                )
    terminal.out.print(printable(f"Wrote {out}"))


def _readable_images(
    source: str, value_range: str | None, bands: str | None
) -> Iterator["Image.Image"]:
    from rich.progress import track

    from driftguard.features.settings import Settings, decoded
    from driftguard.images.finding import find_images
    from driftguard.images.item import UnreadableImage

    settings = Settings(**reading_settings(bands, value_range))
    items = find_images(source)
    for item in track(items, "Reading", console=err, transient=True, disable=not err.is_terminal):
        try:
            yield decoded(item.read(), settings).convert("RGB")
        except UnreadableImage as reason:
            err.print(printable(f"Skipped {item.name}: {reason}"), style="yellow")
