import numpy as np
import pytest
import torch

from driftguard import DriftguardError, Reference
from tests.classifier import classified


def boxes(count, seed, number=4.0, side=20.0, confidence=0.85, vans=0.2):
    rng = np.random.default_rng(seed)
    found = []
    for each in rng.poisson(number, count):
        corner = rng.uniform(0, 40, (each, 2))
        found.append(
            {
                "boxes": np.hstack([corner, corner + side * rng.uniform(0.7, 1.3, (each, 2))]),
                "classes": np.where(rng.random(each) < vans, "van", "car"),
                "confidences": (confidence + rng.normal(0, 0.05, each)).clip(0, 1),
            }
        )
    return found


@pytest.fixture(scope="module")
def reference(pool):
    return Reference.build(pool[:300].with_detections(boxes(300, 0)))


def test_usual_boxes_are_ok(reference, clean):
    result = reference.check(clean[:100].with_detections(boxes(100, 1)))
    assert result.status == "ok" and "predictions" in [test.name for test in result.tests]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"number": 2}, "number of boxes in an image fell"),
        ({"number": 0}, "number of boxes in an image fell"),
        ({"side": 15}, "size of a box fell"),
        ({"confidence": 0.75}, "model's confidence fell"),
        ({"vans": 0.6}, "predicts van"),
    ],
)
def test_a_change_in_the_boxes_is_named_and_no_accuracy_claimed(reference, clean, change, words):
    result = reference.check(clean[:100].with_detections(boxes(100, 1, **change)))
    assert (result.status, result.severity, result.impact) == ("drift", "page", None)
    assert result.causes[0].kind == "predictions" and words in result.summary


def test_other_libraries_spellings_and_boxes_from_0_to_1_mean_the_same(reference, clean):
    found = boxes(50, 1, side=15)
    as_torchvision = [
        {
            "boxes": torch.tensor(each["boxes"] / [96, 72, 96, 72]),
            "labels": torch.tensor((each["classes"] == "van").astype(int)),
            "scores": torch.tensor(each["confidences"]),
        }
        for each in found
    ]
    as_a_pipeline = [
        [
            {
                "box": dict(zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)),
                "label": label,
                "score": score,
            }
            for box, label, score in zip(*each.values(), strict=True)
        ]
        for each in found
    ]
    summaries = {
        reference.check(clean[:50].with_detections(each, classes=["car", "van"])).summary
        for each in (found, as_torchvision, as_a_pipeline)
    }
    assert len(summaries) == 1


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"boxes": [[1, 2, 3]]}, r"\(boxes, 4\)"),
        ({"boxes": [[30, 30, 10, 10]]}, "not a width and a height"),
        ({"boxes": [[0, 0, np.nan, 1]]}, "NaN"),
        ({"classes": []}, "as many classes"),
        ({"classes": [[1, [2]]]}, "one index or name"),
        ({"confidences": [80]}, "from 0 to 1"),
    ],
)
def test_wrong_boxes_are_refused(clean, part, message):
    sound = {"boxes": [[0, 0, 5, 5]], "classes": ["car"], "confidences": [0.9]}
    with pytest.raises(DriftguardError, match=f"Image 1: .*{message}"):
        clean[:2].with_detections([sound, sound | part])


def test_indices_are_not_compared_with_names(reference, clean):
    found = [each | {"classes": (each["classes"] == "van").astype(int)} for each in boxes(20, 1)]
    with pytest.raises(DriftguardError, match="names on one side"):
        reference.check(clean[:20].with_detections(found))


def test_a_classifier_is_not_compared_with_a_detector(reference, clean):
    with pytest.raises(DriftguardError, match="cannot be compared"):
        reference.check(classified(clean[:20]))
