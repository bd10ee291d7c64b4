"""A window's stored scores, with what the ledger has learned of its images since."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from driftguard.features import logged
from driftguard.features.scores import Scores
from driftguard.monitoring.labelling.classes import ModelClasses
from driftguard.monitoring.ledger.schema import ImageRow


def with_labels(scores: Scores, images: Mapping[int, ImageRow], classes: ModelClasses) -> Scores:
    """Predictions and labels go by the classes' names, also where indices were logged."""
    table = scores.table
    columns: dict[str, list[Any]] = {}
    for name in ("predicted", "label"):
        cells = columns[name] = table.values(name) if name in table else [None] * len(table)
        for row, image in images.items():
            cells[row] = getattr(image, name) or cells[row]
    numbered = tuple(map(str, range(len(classes.names))))
    if classes.names != numbered and "classes" not in table:
        names = json.dumps(classes.names)
        columns["classes"] = [predicted and names for predicted in columns["predicted"]]
    return replace(scores, table=table.with_arrays(logged.typed(columns)))
