"""The columns of a table that a user names for what was logged. All others stay unread."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.logged import values
from driftguard.images.logged.predictions import Classes, outputs_in
from driftguard.images.logged.record import Logged, require_one_form
from driftguard.images.sources.headers import find_column, listed

Names = str | Sequence[str] | None  # each may hold a *

_VECTORS = ("probabilities", "logits", "embedding")
_WRAPPING = re.compile(r"[a-z_][\w.]*\(|dtype=[\w.]+")  # as in array([...], dtype=float32)
_SEVERAL = (*_VECTORS, "metadata")
_ROLES = ("id", "predicted", "confidence", "detections", "label", *_SEVERAL)


@dataclass(frozen=True)
class Roles:
    image: str | None = None  # where it is not found by its name or its content
    id: str | None = None
    probabilities: Names = None
    logits: Names = None
    predicted: str | None = None
    confidence: str | None = None
    detections: str | None = None
    label: str | None = None
    embedding: Names = None
    metadata: Names = None
    classes: Classes | None = None
    needs_label: bool = True  # False where the same names serve the reference and its batches

    @classmethod
    def of(cls, named: Mapping[str, Any]) -> "Roles":
        known = ("image", *_ROLES, "classes")
        given = {role: names for role, names in named.items() if names is not None}
        for role, names in given.items():
            if role not in known:
                raise DriftguardError(f"{role!r} is not one of {', '.join(known)}.")
            several = isinstance(names, list | tuple) and all(isinstance(n, str) for n in names)
            if role != "classes" and not (isinstance(names, str) or (several and role in _SEVERAL)):
                more = ", or a list of them" if role in _SEVERAL else ""
                raise DriftguardError(f"{role} takes the name of a column{more}.")
        given["classes"] = Classes.of(given.get("classes"))
        roles = cls(**given)
        outputs = roles.probabilities, roles.logits, roles.predicted, roles.confidence
        require_one_form(*outputs, roles.detections)
        return roles

    @property
    def named(self) -> dict[str, Any]:
        """As `of` takes them."""
        named = {role: getattr(self, role) for role in ("image", *_ROLES)}
        named["classes"] = self.classes and [*self.classes.names]
        return {role: names for role, names in named.items() if names}

    def among(self, headers: Sequence[Any], table: str) -> "LoggedColumns":
        found: dict[str, list[Any]] = {}
        for role in _ROLES:
            names = getattr(self, role) or ()
            for name in [names] if isinstance(names, str) else names:
                matches = _matching(headers, name, several=role in _SEVERAL)
                if not matches and (role != "label" or self.needs_label):
                    raise DriftguardError(
                        f"{table} has no column {name!r}. Its columns: {listed(headers)}."
                    )
                if matches:
                    found[role] = list(dict.fromkeys([*found.get(role, ()), *matches]))
        values.require_few_columns(len(found.get("metadata", ())))
        classes = self.classes
        for role in _VECTORS:
            if len(found.get(role, ())) > 1:
                found[role], names = outputs_in(found[role])
                classes = classes or (Classes.of(names) if role != "embedding" else None)
        return LoggedColumns(found, classes)


@dataclass(frozen=True)
class LoggedColumns:
    headers: dict[str, list[Any]]  # by role
    classes: Classes | None

    @property
    def used(self) -> list[Any]:
        return [header for headers in self.headers.values() for header in headers]

    @property
    def on_one_line(self) -> list[Any]:
        """A line break in any of these is a stray quote. NumPy wraps a long vector."""
        wrapped = (*_VECTORS, "detections")
        return [h for role, headers in self.headers.items() if role not in wrapped for h in headers]


@dataclass(frozen=True, slots=True)
class LoggedRow:
    """Checked only when it is called, so that a monitor pays for new rows alone."""

    columns: LoggedColumns
    cells: Mapping[Any, Any]
    where: str

    def __call__(self) -> Logged:
        try:
            given = {role: self._value(role, at) for role, at in self.columns.headers.items()}
            return Logged.of(**given, classes=self.columns.classes)
        except DriftguardError as error:
            raise DriftguardError(f"{self.where}: {error}") from None

    def _value(self, role: str, headers: list[Any]) -> Any:
        cells = [self.cells.get(header) for header in headers]
        cells = [(cell.strip() or None) if isinstance(cell, str) else cell for cell in cells]
        if role == "metadata":
            return dict(zip(headers, cells, strict=True))
        if all(cell is None for cell in cells):
            return None
        if len(cells) > 1:
            return [_number(cell) for cell in cells]
        (cell,) = cells
        if role in ("label", "predicted") and not isinstance(cell, list):
            return values.name(cell)  # text, so that CSV and Parquet mean the same
        if isinstance(cell, str) and role in _VECTORS:  # as JSON, Python or NumPy print one
            return re.findall(r"[^\s,;\[\](){}]+", _WRAPPING.sub(" ", cell))
        if isinstance(cell, str) and role == "detections":
            return _literal(cell)
        return _number(cell) if role == "confidence" else cell


def _matching(headers: Sequence[Any], name: str, *, several: bool) -> list[Any]:
    if headers.count(name) == 1:
        return [name]
    if several and "*" in name:
        return [header for header in headers if fnmatchcase(str(header).strip(), name)]
    return [] if (header := find_column(headers, [name])) is None else [header]


def _number(cell: Any) -> Any:
    return cell.replace(",", ".") if isinstance(cell, str) else cell  # a decimal comma


def _literal(text: str) -> Any:
    """JSON, or the Python that pandas writes into a CSV file."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise DriftguardError(f"The detections {text[:40]!r} are not JSON.") from None
