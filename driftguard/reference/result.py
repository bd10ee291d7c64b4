"""What a check returns."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from driftguard.rendering import report
from driftguard.rendering.verdict import Verdict, typed_fields
from driftguard.storage.files import write_atomically


@dataclass(frozen=True)
class Result(Verdict):
    per_image: pd.DataFrame = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The verdict as plain JSON values, without pixels or per-image rows."""
        plain: dict[str, Any] = json.loads(self.to_json())
        return plain

    def to_json(self) -> str:
        shown: dict[str, Any] = {
            each.name: getattr(self, each.name) for each in fields(self) if each.repr
        }
        return json.dumps(shown, default=asdict, indent=2, allow_nan=False)

    def restated(self, verdict: dict[str, Any]) -> "Result":
        """These images and pictures, under a verdict that `to_dict` gave."""
        own: dict[str, Any] = {
            "skipped": self.skipped,
            "reference": self.reference,
            "plots": self.plots if verdict["tests"] else None,
        }
        return replace(self, **typed_fields(verdict) | own)

    def to_pandas(self) -> pd.DataFrame:
        """One row an image, in input order, with its `novelty` and `novelty_p_value`."""
        return self.per_image.copy()

    def save_parquet(self, location: str | Path) -> None:
        write_atomically(location, self.per_image.to_parquet(index=False))

    def save_html(self, location: str | Path) -> None:
        write_atomically(location, report.render_report(self).encode())

    def _repr_html_(self) -> str:
        return report.render_for_notebook(self)
