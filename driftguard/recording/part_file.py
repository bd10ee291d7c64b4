"""A spool's part: a file of scores that also says which segment each image is of."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from driftguard.features.scores import Scores
from driftguard.images.sources.score_file import SEGMENT, SKIPPED_HEADER


class Labels(NamedTuple):
    time: datetime
    segment: str | None


def part_bytes(scores: Scores, labels: Sequence[Labels]) -> bytes:
    """`labels`: one for each image, scored or skipped."""
    segments = [labels[row].segment for row in scores.rows_among(len(labels), "labels")]
    table = scores.table.with_arrays({SEGMENT: pa.array(segments, pa.string())})
    skipped = [labels[at]._asdict() for at in scores.skipped_at]
    header = json.dumps(skipped, default=datetime.isoformat)
    return replace(scores, table=table).to_bytes({SKIPPED_HEADER: header})
