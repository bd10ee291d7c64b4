"""The `versions` commands."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from driftguard.cli.monitor_options import ConfigFile, OneMonitor, OneSegment, print_table, say
from driftguard.errors import DriftguardError

if TYPE_CHECKING:
    from driftguard.monitoring.schema import VersionRow
    from driftguard.monitoring.versions import Versions

app = typer.Typer(
    name="versions",
    help="Build and change the references that a monitor uses.",
    no_args_is_help=True,
)


@app.command()
def build(
    config_file: ConfigFile,
    healthy: Annotated[str, typer.Argument(help="Good images, laid out as the source is.")],
    monitor: OneMonitor = None,
) -> None:
    """Build the reference of every segment, and put each in use as a new version."""
    from driftguard.monitoring.config import load_config
    from driftguard.monitoring.reference_files import build_references

    chosen = load_config(config_file).monitor(monitor)
    failed = False
    # Locking and reading the old files first makes a version of each before it is overwritten.
    with _versions(config_file, monitor) as versions:
        for segment, built in build_references(chosen, healthy, progress=True):
            if isinstance(built, DriftguardError):
                say(f"Error: {segment or chosen.name}: {built}", err=True)
                failed = True
            else:
                say(f"{segment or chosen.name}: reference of {built.info.n_images} images")
        with suppress(DriftguardError):  # nothing was built, which has been said
            versions.sync()
    raise typer.Exit(int(failed))


@app.command("list")
def list_versions(config_file: ConfigFile, monitor: OneMonitor = None) -> None:
    """List the versions of each segment's reference."""
    with _versions(config_file, monitor, changing=False) as versions:
        rows = [
            (
                v.segment,
                v.number,
                "in use" * used,
                v.n_images,
                f"{v.created:%Y-%m-%d %H:%M}",
                v.origin,
            )
            for v, used in versions.all()
        ]
    if not rows:
        say("There are no versions yet.")
        return
    print_table(("Segment", "Version", "", "Images", "Added (UTC)", "From"), rows)


@app.command()
def show(
    config_file: ConfigFile,
    version: Annotated[
        int | None, typer.Argument(max=10**9, help="By default, the one in use.")
    ] = None,
    monitor: OneMonitor = None,
    segment: OneSegment = "",
) -> None:
    """Describe one version."""
    from driftguard.images.storage import public_name

    with _versions(config_file, monitor, changing=False) as versions:
        row = versions.get(segment, version)
        reference = versions.load(row)
        say(f"Version {row.number}, from {row.origin}")
        say(f"File: {public_name(versions.location(row))}")
    info = reference.info
    say(
        f"Reference {info.id}: {info.n_images} images, weights {info.weights}, built {info.created}"
    )
    for sentence in (reference.sensitivity, *reference.notes):
        say(sentence)


@app.command()
def promote(
    config_file: ConfigFile,
    version: Annotated[int, typer.Argument(max=10**9)],
    monitor: OneMonitor = None,
    segment: OneSegment = "",
) -> None:
    """Put a version in use."""
    with _versions(config_file, monitor) as versions:
        _say_in_use(versions.promote(segment, version))


@app.command()
def rollback(config_file: ConfigFile, monitor: OneMonitor = None, segment: OneSegment = "") -> None:
    """Go back to the version that the one in use replaced."""
    with _versions(config_file, monitor) as versions:
        _say_in_use(versions.roll_back(segment))


@app.command()
def accept(
    config_file: ConfigFile,
    windows: Annotated[list[int], typer.Argument(max=10**9, help="Numbers from `history`.")],
    monitor: OneMonitor = None,
    add: Annotated[bool, typer.Option("--add", help="Keep the old normal as well.")] = False,
) -> None:
    """Make these windows the new normal, from their stored scores."""
    with _versions(config_file, monitor) as versions:
        for version in versions.accept(windows, add=add):
            _say_in_use(version)


@contextmanager
def _versions(config_file: Path, name: str | None, changing: bool = True) -> Iterator["Versions"]:
    from driftguard.monitoring.config import load_config
    from driftguard.monitoring.ledger import Ledger
    from driftguard.monitoring.versions import Versions

    config = load_config(config_file)
    monitor = config.monitor(name)
    with Ledger(config.ledger) as ledger:
        versions = Versions(ledger, config, monitor, datetime.now(UTC))
        if not changing:
            with suppress(DriftguardError), ledger.lock(monitor.name):  # a pass would do the same
                versions.sync()
            yield versions
            return
        with ledger.lock(monitor.name):
            with suppress(DriftguardError):  # a missing or damaged file must not block its repair
                versions.sync()
            yield versions


def _say_in_use(version: "VersionRow") -> None:
    where = f" for {version.segment}" if version.segment else ""
    say(f"Version {version.number} ({version.n_images} images) is now in use{where}.")
