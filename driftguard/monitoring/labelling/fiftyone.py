"""A data set as FiftyOne's `Dataset.from_json` reads it."""

from collections.abc import Sequence
from typing import Any

from driftguard.monitoring.labelling.ids import KEY_COLUMN, image_key
from driftguard.monitoring.labelling.picked import Picked

_FIELD = "fiftyone.core.fields.{}Field"
_LABEL = _FIELD.format("EmbeddedDocument") + "(fiftyone.core.labels.{})"
_SCHEMA = {
    **dict.fromkeys(("image_id", KEY_COLUMN, "segment", "picture"), _FIELD.format("String")),
    "window": _FIELD.format("Int"),
    "novelty": _FIELD.format("Float"),
    "prediction": _LABEL.format("Classification"),
    "detections": _LABEL.format("Detections"),
}


def dataset(name: str, images: Sequence[Picked], classes: Sequence[str]) -> dict[str, Any]:
    samples = [_sample(image) for image in images]
    used = {field for sample in samples for field in sample}
    return {
        "name": name,
        "media_type": "image",
        "default_classes": classes,
        "sample_fields": {field: kind for field, kind in _SCHEMA.items() if field in used},
        "samples": samples,
    }


def _sample(image: Picked) -> dict[str, Any]:
    sample: dict[str, Any] = {
        "filepath": image.file,
        "image_id": image.id,
        KEY_COLUMN: image_key(image.window, image.key),
        "segment": image.segment or None,
        "picture": image.picture,
        "window": image.window,
        "novelty": image.novelty,
    }
    if image.predicted:
        top = {"label": image.predicted, "confidence": image.confidence}
        sample["prediction"] = {"_cls": "Classification", **top}
    if image.boxes is not None:
        boxes = [
            {
                "_cls": "Detection",
                "label": box.label,
                "confidence": box.confidence,
                "bounding_box": [box.left, box.top, box.width, box.height],
            }
            for box in image.boxes
        ]
        sample["detections"] = {"_cls": "Detections", "detections": boxes}
    return {field: value for field, value in sample.items() if value is not None}
