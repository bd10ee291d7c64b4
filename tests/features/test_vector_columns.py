"""Embeddings and probabilities as columns whose cells are vectors."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import driftguard
from driftguard import DriftguardError
from tests.images.reading import encoded
from tests.pictures import scenes

MATRIX = np.arange(12, dtype=np.float32).reshape(4, 3)
COLUMNS = {
    "arrays": pd.Series([*MATRIX], index=[7, 7, 5, 1]),
    "lists": pd.Series(MATRIX.tolist()),
    "objects": pd.Series([*MATRIX]).to_numpy(),
    "a frame of it": pd.DataFrame({"embedding": [*MATRIX]}),
    "Arrow in pandas": pd.Series(MATRIX.tolist(), dtype=pd.ArrowDtype(pa.list_(pa.float32()))),
    "Arrow": pa.chunked_array([MATRIX.tolist()]),
    "a frame of numbers": pd.DataFrame(MATRIX),
}


@pytest.fixture(scope="module")
def scores():
    return driftguard.score(scenes(4, seed=0))


def content(scores):
    return scores.table.block("content")


@pytest.mark.parametrize("form", COLUMNS)
def test_a_column_of_vectors_is_a_matrix(scores, form):
    np.testing.assert_array_equal(content(scores.with_embeddings(COLUMNS[form])), MATRIX)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ([0.5, 0.5], "row 0 have 2 values, and most rows have 3"),
        (None, "row 0 are missing"),
        (np.nan, "row 0 are missing"),
        (pd.NA, "row 0 are missing"),
        ([], "row 0 are not a vector"),
        ("[1 2 3]", "row 0 are not a vector"),
        ([1, None, 0], "NaN.*row 0|row 0.*NaN"),
    ],
)
def test_a_ragged_or_incomplete_column_is_refused_by_row(scores, cell, message):
    cells = [cell, *[[0.2, 0.3, 0.5]] * 3]
    for attach in (scores.with_embeddings, scores.with_predictions):
        for column in (cells, pd.Series(cells)):
            with pytest.raises(DriftguardError, match=message):
                attach(column)


def test_a_skipped_image_needs_no_vector():
    scores = driftguard.score([b"damaged", *scenes(4, seed=0)])
    embedded = scores.with_embeddings(pd.Series([None, *MATRIX]))
    np.testing.assert_array_equal(content(embedded), MATRIX)


def test_a_tables_ragged_embeddings_name_their_row():
    frame = pd.DataFrame({"image": map(encoded, scenes(3, seed=0)), "e": [[1, 2], [1], [3, 4]]})
    scores = driftguard.score(driftguard.read_table(frame, embedding="e"))
    with pytest.raises(DriftguardError, match=r"differ in length.*row 1"):
        scores.with_logged_content()
