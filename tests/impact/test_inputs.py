"""Predictions, detections and metadata, as they are handed to `Scores`."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import driftguard
from driftguard import DriftguardError, Scores
from tests.classifier import CLASSES, outputs
from tests.pictures import scenes

P, Y = outputs(6, 0)


def spoiled(value):
    matrix = P.copy()
    matrix[4, 1] = value
    return matrix


@pytest.mark.parametrize(
    ("probabilities", "labels"),
    [
        (P.tolist(), Y.tolist()),
        (torch.tensor(P, requires_grad=True), torch.tensor(Y)),
        ([*torch.tensor(P)], [*torch.tensor(Y)]),
        (P.astype(np.float16), Y.astype(float)),
        (pd.DataFrame(P), pd.Series(Y, index=range(10, 16))),
        (pd.Series(list(P)), Y[:, None]),
    ],
)
def test_every_usual_container_gives_the_same_rows(clean, probabilities, labels):
    rows = clean[:6].with_predictions(probabilities, labels).to_pandas()
    assert rows["predicted"].tolist() == [str(top) for top in P.argmax(axis=1)]
    assert rows["label"].tolist() == [str(label) for label in Y]
    np.testing.assert_allclose(np.stack(rows["probabilities"]), P, atol=1e-3)


@pytest.mark.parametrize(
    ("classes", "labels", "expected"),
    [
        (CLASSES, [0, "dog", None, np.nan, -1, "bat"], ["cat", "dog", None, None, None, "bat"]),
        (dict(enumerate(CLASSES)), [3] * 6, ["owl"] * 6),
        (np.array([1, 2, 3, 4]), [1] * 6, ["1"] * 6),  # as scikit-learn's classes_
        (["0", "1", "10", "2"], [2] * 6, ["10"] * 6),  # as folders of numbered classes sort
        (["crane", "crane", "fox", "owl"], [1] * 6, ["crane (2)"] * 6),
    ],
)
def test_labels_are_indices_or_names(clean, classes, labels, expected):
    scores = clean[:6].with_predictions(P, labels, classes=classes)
    assert scores.table.values("label") == expected


@pytest.mark.parametrize(("prefix", "kept"), [("", ""), ("proba_", ""), ("wild_", "wild_")])
def test_a_frames_columns_name_the_classes(clean, prefix, kept):
    frame = pd.DataFrame(P, columns=CLASSES).add_prefix(prefix)
    rows = clean[:6].with_predictions(frame).to_pandas()
    assert rows["predicted"].tolist() == [kept + CLASSES[top] for top in P.argmax(axis=1)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Give probabilities"),
        ({"probabilities": P[:5]}, "5 predictions for 6 images"),
        ({"probabilities": P.T}, "4 predictions for 6 images"),
        ({"probabilities": P[:, 0]}, "both 1 - p and p"),
        ({"probabilities": P[:, :1]}, "both 1 - p and p"),
        ({"probabilities": P[:, :, None]}, r"not \(6, 4, 1\)"),
        ({"probabilities": spoiled(np.nan)}, "row 4 hold NaN"),
        ({"probabilities": spoiled(np.inf)}, "row 4 hold NaN or infinity"),
        ({"probabilities": spoiled(1.5)}, "row 4 add up to"),
        ({"probabilities": P * 255}, "add up to 255"),
        ({"probabilities": -np.ones((6, 4))}, "or are negative"),
        ({"probabilities": P / 2}, "add up to 0.5"),
        ({"probabilities": [[0.5, 0.5]] * 5 + [[1.0]]}, "as many for every image"),
        ({"probabilities": P, "logits": P}, "Give one of"),
        ({"probabilities": P, "classes": CLASSES[:3]}, "3 class names"),
        ({"probabilities": P, "classes": "cat"}, "a list of names"),
        ({"probabilities": P, "labels": Y[:2]}, "2 labels for 6 images"),
        ({"probabilities": P, "labels": [4] * 6}, "4 is not a class index from 0 to 3"),
        ({"probabilities": P, "labels": [0.5] * 6}, "0.5 is not a class index"),
        ({"probabilities": P, "labels": np.eye(4)[Y]}, "one-hot"),
        ({"predicted": Y}, "go together"),
        ({"predicted": Y, "confidence": [93] * 6}, "from 0 to 1"),
        ({"predicted": Y, "confidence": [np.nan] * 6}, "one is nan"),
        ({"predicted": Y, "confidence": P}, "one confidence an image"),
    ],
)
def test_what_cannot_be_predictions_is_refused_with_the_reason(clean, given, message):
    with pytest.raises(DriftguardError, match=message):
        clean[:6].with_predictions(**given)


def test_rows_for_skipped_images_may_be_given_or_left_out():
    scores = driftguard.score([b"not an image", *scenes(5, seed=3)])
    for start in (0, 1):
        attached = scores.with_predictions(P[start:], Y[start:]).with_metadata({"n": Y[start:]})
        rows = attached.to_pandas()
        assert rows["n"].tolist() == Y[1:].tolist() == rows["label"].astype(int).tolist()


def test_metadata_keeps_its_types_and_displaces_no_column(clean):
    frame = pd.DataFrame(
        {
            "width": [1, 2, None],
            "day": pd.to_datetime(["2026-01-02", None, "2026-01-03"]),
            "flash": [True, False, True],
        }
    )
    rows = clean[:3].with_metadata(frame).to_pandas()
    assert rows["width"].tolist() == [96] * 3
    assert rows["metadata.width"].tolist()[:2] == [1, 2] and rows["flash"].dtype == bool
    assert rows["day"][0].startswith("2026-01-02") and pd.isna(rows["day"][1])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ([1, 2, 3], "a data frame or a dict"),
        ({"firmware": "2.1"}, "one for each image"),
        ({"firmware": [1, 2]}, "2 values of 'firmware' for 3 images"),
        ({"note": ["x" * 1001] * 3}, "longer than 1,000"),
        ({f"column {n}": [1] * 3 for n in range(101)}, "at most 100"),
    ],
)
def test_what_cannot_be_metadata_is_refused(clean, columns, message):
    with pytest.raises(DriftguardError, match=message):
        clean[:3].with_metadata(columns)


CELLS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just(date.max)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(st.sampled_from("ab"), CELLS), min_size=1, max_size=4))
def test_any_metadata_joins_and_survives_a_file(clean, records):
    parts = [clean[:1].with_metadata({k: [v] for k, v in record.items()}) for record in records]
    joined = Scores.concat(parts)
    stored = Scores.from_bytes(joined.to_bytes()).table.metadata()
    assert stored == joined.table.metadata()
    for row, part in enumerate(parts):
        for column, (cell,) in part.table.metadata().items():
            assert stored[column][row] in (cell, str(cell))
