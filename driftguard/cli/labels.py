"""The command labels."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from driftguard.cli.monitor_options import ConfigFile, OneMonitor, complain, say

if TYPE_CHECKING:
    from driftguard.monitoring.labelling.joining import Joined

app = typer.Typer()

_EXAMPLES = 5


@app.command()
def labels(
    config_file: ConfigFile,
    table: Annotated[str, typer.Argument(help="A CSV or Parquet file, by path or URL.")],
    id_column: Annotated[
        str | None,
        typer.Option(help="Holds the logged ids, or paths where none was logged. By default, id."),
    ] = None,
    label_column: Annotated[str, typer.Option(help="Holds class names or indices.")] = "label",
    monitor: OneMonitor = None,
) -> None:
    """Join labels that came late to a monitor's images; `history` then shows measured accuracy.

    A later label replaces an earlier one. Exits 1 if any had to be left out.
    """
    from driftguard.monitoring.config.file import load_config
    from driftguard.monitoring.labelling.joining import join_labels
    from driftguard.monitoring.labelling.table import read_labels
    from driftguard.monitoring.ledger.database import Ledger

    config = load_config(config_file)
    chosen = config.monitor(monitor)
    given = read_labels(table, id_column, label_column)
    with Ledger(config.ledger) as ledger:
        joined = join_labels(ledger, chosen, given, datetime.now(UTC))
    counts = {
        "new labels": joined.n_new,
        "corrected": joined.n_corrected or None,
        "unchanged": joined.n_unchanged or None,
        "in windows": len(joined.windows) or None,
        "waiting for their image": len(joined.waiting) or None,
        "rows without a label": joined.n_blank or None,
    }
    told = (f"{what} {n:,}" for what, n in counts.items() if n is not None)
    say(f"{chosen.name}: {', '.join(told)}")
    for warning in _warnings(joined):
        complain(f"Warning: {warning}")
    errors = list(_errors(joined))
    for error in errors:
        complain(f"Error: {error}")
    raise typer.Exit(int(bool(errors)))


def _warnings(joined: "Joined") -> Iterator[str]:
    if joined.waiting:
        yield (
            f"No judged image has these ids: {_some(joined.waiting)}. Their labels are kept, and "
            "count if such an image is judged. If it has been, check how its id is spelled."
        )
    if joined.foreign:
        found = [f"{label} ({count:,})" for label, count in joined.foreign.most_common()]
        yield (
            f"These labels are no class that the model is known to have, and count as its errors: "
            f"{_some(found)}. Its classes: {_some(joined.classes)}. Indices count from 0. To "
            "correct a label, give it again."
        )
    if joined.shared:
        yield f"Several images have each of these ids, and all its label: {_some(joined.shared)}."


def _errors(joined: "Joined") -> Iterator[str]:
    if joined.conflicts:
        found = [f"{given} ({' or '.join(both)})" for given, both in joined.conflicts.items()]
        yield (
            f"The table gives these images conflicting labels, which were left out: "
            f"{_some(found)}. Keep one row for each, and give it again."
        )
    if joined.ambiguous:
        yield (
            f"Each of these paths fits several images, and was left out: {_some(joined.ambiguous)}."
            " Give more of the path, or fill in the table that `driftguard export` writes."
        )
    if joined.gone:
        yield (
            f"These image keys were left out: {_some(joined.gone)}. Their windows have expired, "
            "or are another monitor's."
        )


def _some(names: Collection[str]) -> str:
    more = f" and {len(names) - _EXAMPLES:,} more" if len(names) > _EXAMPLES else ""
    return ", ".join(islice(names, _EXAMPLES)) + more
