"""All that is logged beside one image, checked and in one form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.logged import values
from driftguard.images.logged.detections import Detection, detections_of
from driftguard.images.logged.predictions import (
    Classes,
    Prediction,
    class_name,
    from_matrix,
    from_top,
)


@dataclass(frozen=True, slots=True)
class Logged:
    id: str | None = None
    prediction: Prediction | None = None
    detections: tuple[Detection, ...] | None = None  # empty where the detector found nothing
    label: str | None = None
    embedding: values.Floats | None = None
    metadata: Mapping[str, values.Scalar | None] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        *,
        id: Any = None,
        probabilities: Any = None,
        logits: Any = None,
        predicted: Any = None,
        confidence: Any = None,
        detections: Any = None,
        label: Any = None,
        embedding: Any = None,
        metadata: Any = None,
        classes: Classes | None = None,
    ) -> "Logged":
        prediction = None
        require_one_form(probabilities, logits, predicted, confidence, detections)
        if probabilities is not None or logits is not None:
            row = values.vector(logits if probabilities is None else probabilities, "outputs")
            (prediction,) = from_matrix(row[None], classes, logits=probabilities is None)
        elif predicted is not None:
            if (sure := values.confidences(confidence)).size != 1:
                raise DriftguardError(f"An image has one confidence, not {sure.size}.")
            prediction = from_top(predicted, sure.item(), classes)
        count = prediction.n_classes if prediction else classes and len(classes.names)
        return cls(
            values.name(id),
            prediction,
            None if detections is None else detections_of(detections, classes),
            class_name(label, classes, count, "label"),
            None if embedding is None else values.embedding(embedding),
            {} if metadata is None else values.metadata(metadata),
        )


def require_one_form(
    probabilities: Any, logits: Any, predicted: Any, confidence: Any, detections: Any = None
) -> None:
    """A class and its confidence add nothing to probabilities or logits, and may come with them."""
    whole = [form for form in (probabilities, logits) if form is not None]
    if len(whole) > 1 or (detections is not None and (whole or predicted is not None)):
        raise DriftguardError(
            "Give one of probabilities, logits, predicted with confidence, or detections."
        )
    if not whole and (predicted is None) != (confidence is None):
        raise DriftguardError("`predicted` and `confidence` go together; one is missing.")
