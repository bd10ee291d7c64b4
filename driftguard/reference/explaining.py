"""Lining up both sides' metadata with a trial's units."""

import numpy as np

from driftguard.diagnosis.cause import Explanation
from driftguard.diagnosis.metadata import Columns, explain_by_metadata
from driftguard.features.scores import Scores
from driftguard.reference.trial import Trial
from driftguard.stats.sample import Rows
from driftguard.stats.shift_scores import shift_scores
from driftguard.stats.split import Split


def explanations(
    reference: Scores, split: Split, batch: Scores, trial: Trial
) -> tuple[Explanation, ...]:
    if not (columns := batch.table.metadata()):
        return ()
    digests, first = np.unique(reference.table.column("digest"), return_index=True)
    held_out = split.held_out_images.digests[split.held_out.unit_starts]
    return explain_by_metadata(
        shift_scores(split.held_out, trial.side),
        _at(columns, trial.unit_rows),
        _at(reference.table.metadata(), first[np.searchsorted(digests, held_out)]),
        None if trial.calibrator.assumes_independence else trial.unit_rows,
    )


def _at(columns: Columns, rows: Rows) -> Columns:
    return {name: [cells[row] for row in rows] for name, cells in columns.items()}
