"""A classifier's outputs: probabilities, logits, or a class and its confidence."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftguard.errors import DriftguardError
from driftguard.images.logged import values
from driftguard.images.logged.values import Floats

SUM_TOLERANCE = 0.05  # for rounding, and for half precision
MAX_CLASSES = 50_000
LARGEST_LOGIT = 50  # where none is negative; these are rather percentages, or bytes
_NO_LABEL = "-1"
_OF_AN_OUTPUT = re.compile(r"^[pq](?![a-z])|prob|pred|score|conf|logit|output", re.IGNORECASE)


@dataclass(frozen=True)
class Classes:
    """The names of a model's classes, in the order of its outputs."""

    names: tuple[str, ...]
    numeric: bool  # they were given as numbers, so a number is a name and not an index

    @classmethod
    def of(cls, classes: Any) -> "Classes | None":
        if classes is None or isinstance(classes, Classes):
            return classes
        if isinstance(classes, Mapping):  # as a Hugging Face model's id2label
            by_index = {values.name(index): each for index, each in classes.items()}
            classes = [by_index.get(str(index)) for index in range(len(by_index))]
        if isinstance(classes, str) or not isinstance(classes, Iterable):
            raise DriftguardError("classes must be a list of names, one for each output.")
        given = [values.scalar(each) for each in classes]
        names = tuple(values.name(each) or "" for each in given)
        if not 0 < len(names) <= MAX_CLASSES or not all(names):
            raise DriftguardError(
                f"classes must name each output from index 0 on, and {MAX_CLASSES:,} at most."
            )
        # ImageNet itself has two cranes.
        seen: Counter[str] = Counter()
        distinct = []
        for each in names:
            seen[each] += 1
            distinct.append(each if seen[each] == 1 else f"{each} ({seen[each]})")
        return cls(tuple(distinct), not any(isinstance(each, str) for each in given))


@dataclass(frozen=True, slots=True)
class Prediction:
    predicted: str  # a name or, where the classes have none, an index
    confidence: float
    probabilities: Floats | None
    classes: tuple[str, ...] | None

    @property
    def n_classes(self) -> int | None:
        known = self.classes if self.probabilities is None else self.probabilities
        return None if known is None else len(known)


def outputs_in(headers: list[Any]) -> tuple[list[Any], list[Any] | None]:
    """Columns in the model's order, and the classes that "p_cat" and "p_dog" spell, if any."""
    texts = [str(header).strip() for header in headers]
    shared = os.path.commonprefix(texts).rstrip("0123456789")  # noqa: RUF071
    rests = [text.removeprefix(shared) for text in texts]
    numbers = [int(rest) for rest in rests if rest.isdecimal()]
    if sorted(numbers) == list(range(len(rests))):
        return [headers[at] for at in np.argsort(numbers)], None
    prefix = shared if len(numbers) == len(rests) else re.sub(r"[^\W_]*$", "", shared)
    if not _OF_AN_OUTPUT.search(prefix):  # "left_hand" and "left_foot" are names as they stand
        return headers, headers
    return headers, [text.removeprefix(prefix) or text for text in texts]


def from_matrix(matrix: Floats, classes: Classes | None, *, logits: bool) -> list[Prediction]:
    what = "logits" if logits else "probabilities"
    if matrix.ndim != 2 or not 2 <= matrix.shape[1] <= MAX_CLASSES:
        raise DriftguardError(
            f"The {what} must be (images, classes), with 2 to {MAX_CLASSES:,} classes, not "
            f"{matrix.shape}. For a yes-or-no model, give both 1 - p and p."
        )
    if classes and len(classes.names) != matrix.shape[1]:
        raise DriftguardError(
            f"There are {matrix.shape[1]} {what} an image, and {len(classes.names)} class names."
        )
    if (broken := ~np.isfinite(matrix.max(axis=1))).any():  # the log of 0 is no fault
        raise DriftguardError(f"The {what}{_of_row(broken)} hold NaN or infinity.")
    probabilities = _softmax(matrix) if logits else _as_probabilities(matrix)
    names = classes.names if classes else None
    return [
        Prediction(names[top] if names else str(top), float(row[top]), row, names)
        for row, top in zip(probabilities, probabilities.argmax(axis=1), strict=True)
    ]


def from_top(predicted: Any, confidence: float, classes: Classes | None) -> Prediction:
    names = classes.names if classes else None
    top = class_name(predicted, classes, names and len(names), "predicted class")
    if top is None:
        raise DriftguardError("A confidence has no predicted class beside it.")
    if names and top not in names:
        raise DriftguardError(f"The predicted class {top!r} is not among the class names.")
    return Prediction(top, float(confidence), None, names)


def class_name(value: Any, classes: Classes | None, count: Any, what: str) -> str | None:
    """A number is an index among `count` classes. Text is a name, perhaps of a class beyond them.

    Text that is no name and reads as an index is one: a CSV file cannot tell the two apart.
    """
    if len(value) != 1 if isinstance(value, list | tuple) else np.prod(np.shape(value)) != 1:
        raise DriftguardError(f"A {what} is one index or name; it cannot be one-hot or a list.")
    given = values.scalar(value)
    is_number = not isinstance(given, str) and not (classes and classes.numeric)
    text = values.name(int(given) if isinstance(given, bool) and count and is_number else given)
    if text is None or (not is_number and classes and text in classes.names):
        return text
    if text == _NO_LABEL:
        return None
    if count and text.isdecimal() and int(text) < count and not (classes and classes.numeric):
        return classes.names[int(text)] if classes else text
    if is_number and (count or not text.isdecimal()) and not isinstance(given, bool):
        span = f" from 0 to {count - 1}" if count else ""
        raise DriftguardError(f"The {what} {text} is not a class index{span}.")
    return text


def _as_probabilities(matrix: Floats) -> Floats:
    positive = matrix.min(axis=1) >= -1e-4
    sums = matrix.sum(axis=1)
    for whole in (1, 100):
        sound = positive & (np.abs(sums / whole - 1) <= SUM_TOLERANCE)
        if sound.all():
            return np.asarray(matrix.clip(min=0) / sums[:, None], np.float32)
        if sound.mean() > 0.5 or (whole == 100 and _cannot_be_logits(matrix)):
            raise DriftguardError(
                f"The probabilities{_of_row(~sound)} add up to {sums[~sound][0]:.3g}, not to "
                f"{whole if sound.any() else 1}, or are negative. Give one for every class. "
                "Logits go in `logits`, and a top class alone in `predicted` and `confidence`."
            )
    return _softmax(matrix)


def _cannot_be_logits(matrix: Floats) -> bool:
    """A row of -1 is how a service says that it has none."""
    unsigned = matrix.min() >= 0 and not 1 < matrix.max() < LARGEST_LOGIT
    return bool(unsigned or (matrix == -1).all())


def _softmax(logits: Floats) -> Floats:
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(axis=1, keepdims=True), np.float32)


def _of_row(wrong: np.ndarray) -> str:
    return f" of row {wrong.argmax()}" if len(wrong) > 1 else ""
