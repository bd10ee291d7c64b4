"""Image scores and image drift inside your own Evidently `Report`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from evidently import ColumnType
from evidently.core.container import MetricContainer, MetricOrContainer
from evidently.core.datasets import Dataset, DatasetColumn, Descriptor
from evidently.core.metric_types import (
    BoundTest,
    ByLabelCalculation,
    ByLabelMetric,
    ByLabelValue,
    MetricTestResult,
    SingleValue,
    SingleValueCalculation,
    SingleValueMetric,
)
from evidently.core.report import Context
from evidently.legacy.tests.base_test import TestStatus

from driftguard.errors import DriftguardError
from driftguard.features.scoring import score
from driftguard.features.settings import Settings
from driftguard.reference.criteria import DEFAULT_ALPHA, DEFAULT_MIN_EFFECT
from driftguard.reference.opening import open_reference
from driftguard.reference.reference import Reference
from driftguard.reference.result import Result
from driftguard.reporting import snapshot, widgets

__all__ = ["ImageDrift", "ImageDriftPreset", "ImageScores"]

_SCORES = ("nll", "brightness", "sharpness")
# A preset's metrics share one check, for as long as their run lives.
_results: WeakKeyDictionary[Context, dict[str, Result]] = WeakKeyDictionary()


class ImageScores(Descriptor):
    """Adds `{alias}_nll`, `{alias}_brightness` and `{alias}_sharpness` from a column of paths.

    `alias` is the column's name unless given. A missing or unreadable image gets NaN.
    """

    column: str
    _settings: Settings | None = None

    def __init__(
        self,
        column: str,
        *,
        settings: Settings | None = None,
        alias: str | None = None,
        tests: list[Any] | None = None,
    ) -> None:
        self.column = column
        self._settings = settings
        super().__init__(alias=alias or column, tests=tests)

    def list_input_columns(self) -> list[str]:
        return [self.column]

    def list_output_columns(self) -> list[str]:
        return [f"{self.alias}_{name}" for name in _SCORES]

    def generate_data(self, dataset: Dataset, options: Any) -> dict[str, DatasetColumn]:
        paths = _column(dataset, self.column)
        present = np.flatnonzero(paths.notna())
        scores = score(paths.iloc[present].tolist(), self._settings)
        values = np.full((len(paths), len(_SCORES)), np.nan)
        if len(scores):
            scored = present[scores.rows_among(len(present), "paths")]
            values[scored] = scores.to_pandas()[list(_SCORES)]
        return {
            name: DatasetColumn(ColumnType.Numerical, pd.Series(column, index=paths.index))
            for name, column in zip(self.list_output_columns(), values.T, strict=True)
        }


class ImageDrift(SingleValueMetric):
    """The effect of the shift in a column of image paths, with driftguard's verdict as a test.

    `reference` is a `Reference` or its location; without it, one is built from the same column of
    the report's reference data. `groups` names a column of group labels. Your own `tests` of the
    effect run beside the verdict.
    """

    column: str
    groups: str | None = None
    alpha: float
    min_effect: float
    reference_id: str | None = None  # fields are stored and shown, and a location may hold a secret
    _reference: Reference | None = None

    def __init__(
        self,
        column: str,
        *,
        reference: Reference | str | Path | None = None,
        groups: str | None = None,
        alpha: float = DEFAULT_ALPHA,
        min_effect: float = DEFAULT_MIN_EFFECT,
        tests: list[Any] | None = None,
    ) -> None:
        loaded = open_reference(reference) if isinstance(reference, str | Path) else reference
        self._reference = loaded
        self.column, self.groups, self.alpha, self.min_effect = column, groups, alpha, min_effect
        self.reference_id = loaded.info.id if loaded else None
        super().__init__(tests=tests)

    def get_bound_tests(self, context: Context) -> list[BoundTest[Any]]:
        return []  # Evidently would put their results in place of the verdict


class ImageDriftPreset(MetricContainer):
    """`ImageDrift`, its other figures as a second metric, and a warning for unreadable images."""

    drift: ImageDrift

    def __init__(
        self,
        column: str,
        *,
        reference: Reference | str | Path | None = None,
        groups: str | None = None,
        alpha: float = DEFAULT_ALPHA,
        min_effect: float = DEFAULT_MIN_EFFECT,
    ) -> None:
        self.drift = ImageDrift(
            column, reference=reference, groups=groups, alpha=alpha, min_effect=min_effect
        )
        super().__init__()

    def generate_metrics(self, context: Context) -> Sequence[MetricOrContainer]:
        drift = self.drift
        return [drift, ImageDriftFigures(column=drift.column, drift_id=drift.metric_id)]


class ImageDriftFigures(ByLabelMetric):
    """Made by the preset alone. Dashboards find its series by the name of this class."""

    column: str
    drift_id: str


class _DriftCalculation(SingleValueCalculation[ImageDrift]):
    def display_name(self) -> str:
        return widgets.inert(f"Image drift in '{self.metric.column}'")

    def calculate(
        self, context: Context, current_data: Dataset, reference_data: Dataset | None
    ) -> SingleValue:
        metric = self.metric
        reference = metric._reference or self._build_reference(reference_data)
        result = reference.check(
            *self._images(current_data), alpha=metric.alpha, min_effect=metric.min_effect
        )
        _results.setdefault(context, {})[metric.metric_id] = result
        value = self.result(snapshot.figures(result).get("effect", np.nan))
        value.widget = widgets.for_result(result, self.display_name())
        verdict = snapshot.verdict_test(result, self.display_name(), self.to_metric_config())
        own_tests = [test.run(context, self, value) for test in metric.tests or []]
        value.set_tests([verdict, *own_tests])
        return value

    def _build_reference(self, reference_data: Dataset | None) -> Reference:
        if reference_data is None:
            raise DriftguardError(
                "Image drift needs a reference: pass reference= to the metric, or reference data "
                "to Report.run."
            )
        return Reference.build(*self._images(reference_data))

    def _images(self, dataset: Dataset) -> tuple[list[Any], list[Any] | None]:
        """The images and their groups. A row with an empty cell has no image."""
        paths, groups = _column(dataset, self.metric.column), self.metric.groups
        present = paths.notna().to_numpy()
        labels = None if groups is None else _column(dataset, groups)[present].tolist()
        return paths[present].tolist(), labels


class _FiguresCalculation(ByLabelCalculation[ImageDriftFigures]):
    def display_name(self) -> str:
        return widgets.inert(f"Image drift figures of '{self.metric.column}'")

    def calculate(
        self, context: Context, current_data: Dataset, reference_data: Dataset | None
    ) -> ByLabelValue:
        result = _results[context][self.metric.drift_id]
        value = self.result({**snapshot.figures(result)})
        value.widget = []  # ImageDrift has shown them
        skipped = len(result.skipped)
        readable = MetricTestResult(
            id="images_readable",
            name=widgets.inert(f"Unreadable images in '{self.metric.column}'"),
            description=f"{skipped:,} of {skipped + result.n_images:,} could not be read.",
            status=TestStatus.WARNING if skipped else TestStatus.SUCCESS,
            metric_config=self.to_metric_config(),
            test_config={},
        )
        value.set_tests([readable])
        return value


def _column(dataset: Dataset, name: str) -> "pd.Series[Any]":
    frame = dataset.as_dataframe()
    if name not in frame:
        names = ", ".join(map(str, frame.columns))
        raise DriftguardError(f"The data have no column {name!r}; their columns are {names}.")
    return frame[name]
