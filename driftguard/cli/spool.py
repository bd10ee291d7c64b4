"""`driftguard spool prune`."""

from typing import Annotated

import typer

from driftguard.cli.terminal import out

app = typer.Typer(
    help="Look after the spool that a service's Recorder writes.", no_args_is_help=True
)


@app.command()
def prune(
    spool: Annotated[str, typer.Argument(help="The spool's folder or URL.")],
    older_than: Annotated[str, typer.Option(help="Such as 12h or 7d.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say how much would be deleted.")
    ] = False,
) -> None:
    """Delete a spool's old parts, whether or not a monitor has taken them. Other files stay."""
    from driftguard.images.sources.spool_layout import SCORES
    from driftguard.monitoring.config.durations import parse_duration
    from driftguard.recording import retention
    from driftguard.rendering.wording import counted

    parts = retention.prune(spool, parse_duration(older_than), dry_run=dry_run)
    images = sum(part.n_images for part in parts if part.suffix == SCORES)
    done = "Would delete" if dry_run else "Deleted"
    out.print(f"{done} {counted(len(parts), 'part')}, with {counted(images, 'image')}.")
