"""Which of a model's classes a label means."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from driftguard.features.table import ScoreTable

_DECIMAL = re.compile(r"-?\d+[.,]\d+(e\+\d+)?")
_NO_LABEL = ("-1", "na", "n/a", "#n/a", "nan", "null", "<na>")


class ModelClasses:
    """`names` are in the order of the model's outputs; none where they are not known."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.names = tuple(names)
        # Where the names are numbers themselves, another number is a new class and no index.
        indices = () if all(map(str.isdecimal, names)) else enumerate(names)
        spellings = Counter(map(str.casefold, names))
        self._meanings = (
            {str(index): name for index, name in indices}
            | {name.casefold(): name for name in names if spellings[name.casefold()] == 1}
            | {name: name for name in names}
        )

    def meant_by(self, label: str) -> str | None:
        """The label itself if it is no class of the model, and None if it says "no label"."""
        folded = label.casefold()
        found = self._meanings.get(label) or self._meanings.get(folded)
        if not found and _DECIMAL.fullmatch(folded):  # as NumPy or a spreadsheet writes an index
            number = float(folded.replace(",", "."))
            return self.meant_by(str(int(number))) if number.is_integer() else label
        return found or (None if folded in _NO_LABEL else label)


def classes_of_window(window: ScoreTable, reference: ScoreTable) -> list[str]:
    """A window that logged only indices has the reference's names, as its verdict does."""
    if "predicted" not in window:
        return []
    own, known = _declared(window), _declared(reference)
    if own and ("classes" in window or len(own) != len(known)):
        return own
    possible = {*known, *map(str, range(len(known))), None}
    return known if possible.issuperset(window.values("predicted")) else []


def _declared(table: ScoreTable) -> list[str]:
    """By the last row that says."""
    for column in ("classes", "probabilities"):
        if column in table and (filled := table.filled(column)).any():
            cell = table.arrow[column][int(filled.nonzero()[0][-1])].as_py()
            return [*json.loads(cell)] if column == "classes" else [*map(str, range(len(cell)))]
    return []
