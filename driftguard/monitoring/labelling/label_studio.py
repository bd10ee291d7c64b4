"""Label Studio's tasks, with the model's outputs as pre-annotations, and a labelling config."""

from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

from driftguard.monitoring.labelling.ids import KEY_COLUMN, image_key
from driftguard.monitoring.labelling.picked import Picked

LOCAL_FILES = "/data/local-files/?d="
_OTHER = "other"  # novel images are often of no class that the model has


def tasks(images: Sequence[Picked], prefix: str) -> list[dict[str, Any]]:
    """`prefix` makes an address of a file in the folder."""
    return [
        {
            # "id" would be taken for the task's own, in the CSV file that Label Studio exports.
            "data": {
                "image": f"{prefix}{image.file}",
                "image_id": image.id,
                KEY_COLUMN: image_key(image.window, image.key),
                "novelty": round(image.novelty, 3),
            },
            "predictions": _predictions(image),
        }
        for image in images
    ]


def labelling_config(images: Sequence[Picked], classes: Sequence[str]) -> str:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image", zoom="true")

    def control(tag: str, name: str, option: str) -> None:
        element = ElementTree.SubElement(view, tag, name=name, toName="image")
        for each in dict.fromkeys([*classes, _OTHER]):
            ElementTree.SubElement(element, option, value=each)

    if any(image.predicted for image in images):
        control("Choices", "label", "Choice")
    if any(image.boxes is not None for image in images):
        control("RectangleLabels", "boxes", "Label")
    if len(view) == 1:
        ElementTree.SubElement(view, "TextArea", name="label", toName="image", maxSubmissions="1")
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


def _predictions(image: Picked) -> list[dict[str, Any]]:
    if not (result := [*_results(image)]):
        return []
    score = {} if image.confidence is None else {"score": image.confidence}
    return [{"model_version": "production", **score, "result": result}]


def _results(image: Picked) -> Iterator[dict[str, Any]]:
    if image.predicted:
        value: dict[str, Any] = {"choices": [image.predicted]}
        yield {"from_name": "label", "to_name": "image", "type": "choices", "value": value}
    for number, box in enumerate(image.boxes or ()):
        shares = {"x": box.left, "y": box.top, "width": box.width, "height": box.height}
        value = {name: round(100 * share, 4) for name, share in shares.items()}
        yield {
            "id": f"box{number}",
            "from_name": "boxes",
            "to_name": "image",
            "type": "rectanglelabels",
            "original_width": image.size[0],
            "original_height": image.size[1],
            "image_rotation": 0,
            "score": box.confidence,
            "value": value | {"rotation": 0, "rectanglelabels": [box.label or _OTHER]},
        }
