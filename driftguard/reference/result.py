"""What a check returns."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftguard.storage.files import write_atomically

Status = Literal["ok", "drift", "insufficient_data"]
CauseKind = Literal[
    "blur",
    "noise",
    "compression",
    "resolution",
    "darker",
    "brighter",
    "contrast",
    "color",
    "channel_order",
    "obstruction",
    "orientation",
    "frozen",
    "blank",
    "content",
]


@dataclass(frozen=True)
class Cause:
    kind: CauseKind
    message: str


@dataclass(frozen=True)
class Skipped:
    name: str
    reason: str


@dataclass(frozen=True)
class TestFigures:
    """One test by itself. Above `threshold`, its `statistic` alone would pass alpha."""

    __test__ = False  # not for pytest to collect

    name: str
    description: str
    statistic: float
    threshold: float
    p_value: float


@dataclass(frozen=True)
class ReferenceInfo:
    id: str
    n_images: int
    created: str  # ISO 8601, UTC
    weights: str
    weights_sha256: str


@dataclass(frozen=True)
class Example:
    name: str
    p_value: float  # of its novelty
    jpeg: bytes | None = field(repr=False)  # about 128 pixels a side; None where pixels are private


@dataclass(frozen=True)
class Exhibits:
    """What a report draws. Its size does not depend on the batch's."""

    nll_grid: NDArray[np.float64]  # (points,) bits a sub-pixel
    reference_density: NDArray[np.float64]  # (points,)
    batch_density: NDArray[np.float64]  # (points,)
    reference_heatmap: NDArray[np.float64]  # (8, 8) mean bits over the erased patch
    batch_heatmap: NDArray[np.float64]  # (8, 8)
    change_map: NDArray[np.float64]  # (8, 8) over the frame, in reference standard deviations
    novel: tuple[Example, ...]  # most novel first
    typical: tuple[Example, ...]  # from the reference


@dataclass(frozen=True)
class Result:
    status: Status
    p_value: float
    score: float
    kl: float
    effect: float
    causes: tuple[Cause, ...]
    n_images: int
    skipped: tuple[Skipped, ...]
    summary: str
    alpha: float
    min_effect: float
    calibration: Literal["permutation", "time_order"]
    tests: tuple[TestFigures, ...]  # "kl" first; none when the data are insufficient
    notes: tuple[str, ...]
    reference: ReferenceInfo
    _images: pd.DataFrame = field(repr=False, compare=False)
    _exhibits: Exhibits | None = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The verdict as plain JSON values, without pixels or per-image rows."""
        plain: dict[str, Any] = json.loads(self.to_json())
        return plain

    def to_json(self) -> str:
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return json.dumps(public, default=asdict, indent=2, allow_nan=False)

    def to_pandas(self) -> pd.DataFrame:
        """One row an image, in input order, with its `novelty` and `novelty_p_value`."""
        return self._images.copy()

    def save_parquet(self, location: str | Path) -> None:
        write_atomically(location, self._images.to_parquet(index=False))

    def save_html(self, location: str | Path) -> None:
        from driftguard.rendering.report import render_report

        write_atomically(location, render_report(self).encode())

    def _repr_html_(self) -> str:
        from driftguard.rendering.report import render_for_notebook

        return render_for_notebook(self)
