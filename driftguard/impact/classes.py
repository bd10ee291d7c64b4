"""Reading any scores' predictions in the classes of the reference's model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from driftguard.errors import DriftguardError
from driftguard.features import logged
from driftguard.features.table import ScoreTable
from driftguard.impact.classifications import UNLABELLED
from driftguard.stats.sample import Rows

_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Predictions:
    """Of the rows that have one. A class is an index into `names`."""

    names: tuple[str, ...]
    rows: Rows
    predicted: Rows
    confidence: NDArray[np.float32]
    probabilities: NDArray[np.float32] | None
    labels: Rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "Predictions":
        whole = None if self.probabilities is None else self.probabilities[chosen]
        top = self.predicted[chosen], self.confidence[chosen]
        return Predictions(self.names, self.rows[chosen], *top, whole, self.labels[chosen])


@dataclass(frozen=True)
class _Declared:
    """What some rows say of their model's classes."""

    names: tuple[str, ...] | None
    count: int  # 0 where only a top class was logged, without names


class Vocabulary:
    def __init__(self, reference: ScoreTable) -> None:
        declared = [each for each, _ in _declarations(_with_a_prediction(reference)[1])]
        self._own = max(declared, key=lambda each: (each.names is not None, each.count))
        self.count = self._own.count
        self._names = self._own.names or _numbered(self.count)
        self._names = self.read(reference).names

    def read(self, table: ScoreTable) -> Predictions:
        rows, table = _with_a_prediction(table)
        codes = {name: code for code, name in enumerate(self._names)}
        shown = dict(enumerate(self._names))
        texts = {
            column: table.column(column) if column in table else np.full(len(rows), None)
            for column in ("predicted", "label")
        }
        coded = {column: np.full(len(rows), UNLABELLED) for column in texts}
        whole = self.count and "probabilities" in table and table.filled("probabilities").all()
        probabilities = np.empty((len(rows), self.count), np.float32) if whole else None
        for declared, at in _declarations(table):
            order = self._order_of(declared)
            aliases = dict(zip(declared.names or _numbered(len(order)), order, strict=False))
            if not declared.count:  # its numbers may be names, as those of 1, 2 and 3 are
                aliases = {} if all(map(str.isdecimal, self._names)) else aliases | codes
            respelled = self._as_indices(declared)
            if not self._own.names:
                shown |= {code: name for name, code in aliases.items()}
            for column, cells in texts.items():
                for text in sorted(set(cells[at].tolist()) - {None}):
                    name = respelled.get(text, text)
                    code = aliases.get(name, codes.get(name))
                    if code is None:
                        code = codes[name] = self._new_code(name, column, len(shown))
                        shown[code] = name
                    coded[column][at[cells[at] == text]] = code
            if probabilities is not None:
                probabilities[at[:, None], order] = logged.vectors(
                    table.take(at).arrow["probabilities"]
                )
        names, confidence = tuple(shown.values()), table.column("confidence")
        return Predictions(
            names, rows, coded["predicted"], confidence, probabilities, coded["label"]
        )

    def _as_indices(self, declared: _Declared) -> dict[str, str]:
        """Names, for a reference that knows its classes only as the indices that it has seen."""
        if self.count or not declared.names or not all(map(str.isdecimal, self._names)):
            return {}
        numbers = all(map(str.isdecimal, declared.names))
        return {} if numbers else {name: str(at) for at, name in enumerate(declared.names)}

    def _order_of(self, declared: _Declared) -> list[int]:
        """For each of those outputs, the reference's class."""
        own = self._own
        if own.names and declared.names and set(own.names) != set(declared.names):
            added = _listed([name for name in declared.names if name not in own.names])
            gone = _listed([name for name in own.names if name not in declared.names])
            raise _changed(f"new: {added or 'none'}; gone: {gone or 'none'}")
        if own.count and declared.count and own.count != declared.count:
            raise _changed(f"these predictions have {declared.count}, the reference's {own.count}")
        if own.names and declared.names:
            codes = {name: code for code, name in enumerate(own.names)}
            return [codes[name] for name in declared.names]
        return list(range(own.count))

    def _new_code(self, text: str, column: str, next_code: int) -> int:
        if column == "predicted" and self.count:
            raise _changed(f"{text!r} is predicted, and is none of the reference's {self.count}")
        return next_code


def with_names(table: ScoreTable, predictions: Predictions) -> ScoreTable:
    """With names in place of indices, where either side gave them."""
    columns: dict[str, list[str | None]] = {}
    for column, codes in (("predicted", predictions.predicted), ("label", predictions.labels)):
        if column in table:
            cells = columns[column] = table.values(column)
            for row, code in zip(predictions.rows.tolist(), codes.tolist(), strict=True):
                cells[row] = None if code == UNLABELLED else predictions.names[code]
    return table.with_arrays(logged.typed(columns))


def _with_a_prediction(table: ScoreTable) -> tuple[Rows, ScoreTable]:
    rows = np.flatnonzero(table.filled("predicted"))
    kept = [name for name in (*logged.PREDICTION, "label") if name in table]
    return rows, replace(table, arrow=table.arrow.select(kept)).take(rows)


def _declarations(table: ScoreTable) -> list[tuple[_Declared, Rows]]:
    spelled, counts = np.full(len(table), -1), np.zeros(len(table), int)
    lists: list[tuple[str, ...]] = []
    if "classes" in table:
        cells = table.arrow["classes"].unify_dictionaries().combine_chunks()
        lists = [tuple(json.loads(text)) for text in cells.dictionary.to_pylist()]
        spelled = cells.indices.fill_null(-1).to_numpy()
    if "probabilities" in table:
        lengths: pa.Array = table.arrow["probabilities"].combine_chunks().value_lengths()
        counts = lengths.fill_null(0).to_numpy()
    kinds, found = pd.MultiIndex.from_arrays([spelled, counts]).factorize()
    return [
        (
            _Declared(None, int(count))
            if which < 0
            else _Declared(lists[which], len(lists[which])),
            np.flatnonzero(kinds == kind),
        )
        for kind, (which, count) in enumerate(found)
    ]


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def _changed(how: str) -> DriftguardError:
    return DriftguardError(
        f"The model's classes have changed ({how}). Build the reference again with the "
        "predictions of the model that is now in use."
    )
