"""Each image's novelty, also in the windows of releases that did not store it."""

import pyarrow as pa

from driftguard.features.scores import Scores
from driftguard.features.table import NOVELTY_COLUMNS, ScoreTable
from driftguard.reference.reference import Reference
from driftguard.stats.sample import Sample, blocks_in


def with_novelty(scores: Scores, reference: Reference) -> ScoreTable:
    if all(name in scores.table for name in NOVELTY_COLUMNS):
        return scores.table
    baseline = reference.judge.baseline_for(blocks_in(scores))
    projection = baseline.split.projector.project(Sample.of(scores))
    found = projection.novelty, baseline.split.novelty_p_values(projection)
    return scores.table.with_arrays(dict(zip(NOVELTY_COLUMNS, map(pa.array, found), strict=True)))
