"""What a check returns."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from driftguard.diagnosis.cause import Cause, Explanation
from driftguard.impact.impact import Impact, PredictionChange
from driftguard.rendering import report
from driftguard.rendering.verdict import TestFigures, Verdict
from driftguard.storage.files import write_atomically


@dataclass(frozen=True)
class Result(Verdict):
    per_image: pd.DataFrame = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The verdict as plain JSON values, without pixels or per-image rows."""
        plain: dict[str, Any] = json.loads(self.to_json())
        return plain

    def to_json(self) -> str:
        shown = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return json.dumps(shown, default=asdict, indent=2, allow_nan=False)

    def restated(self, verdict: dict[str, Any]) -> "Result":
        """These images and pictures, under a verdict that `to_dict` gave."""
        nested: dict[str, Any] = {
            "causes": tuple(Cause(**cause) for cause in verdict["causes"]),
            "explained_by": tuple(Explanation(**each) for each in verdict["explained_by"]),
            "impact": verdict["impact"] and Impact(**verdict["impact"]),
            "prediction_changes": tuple(
                PredictionChange(**change) for change in verdict["prediction_changes"]
            ),
            "tests": tuple(TestFigures(**test) for test in verdict["tests"]),
            "notes": tuple(verdict["notes"]),
            "skipped": self.skipped,
            "reference": self.reference,
            "plots": self.plots if verdict["tests"] else None,
        }
        return replace(self, **verdict | nested)

    def to_pandas(self) -> pd.DataFrame:
        """One row an image, in input order, with its `novelty` and `novelty_p_value`."""
        return self.per_image.copy()

    def save_parquet(self, location: str | Path) -> None:
        write_atomically(location, self.per_image.to_parquet(index=False))

    def save_html(self, location: str | Path) -> None:
        write_atomically(location, report.render_report(self).encode())

    def _repr_html_(self) -> str:
        return report.render_for_notebook(self)
