"""The columns of a table that the user names reach the scores, and no others do."""

import json

import numpy as np
import pandas as pd
import pytest

import driftguard
from driftguard import DriftguardError, Reference, read_table
from tests.classifier import CLASSES, outputs
from tests.pictures import save_all, scenes

P, Y = outputs(12, 0)
NAMED = {"id": "request", "label": "truth", "metadata": ["firmware"]}


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    paths = save_all(scenes(12, seed=5), tmp_path_factory.mktemp("images"))
    ids = [f"{number:03}" for number in range(12)]
    rows = {"request": ids, "truth": Y, "firmware": "2.10", "customer": "private"}
    return pd.DataFrame({"path": map(str, paths)} | rows)


def spread(prefix, names):
    return {f"{prefix}{name}": P[:, at] for at, name in enumerate(names)}


@pytest.mark.parametrize("kind", ["frame", "parquet", "csv", "excel"])
@pytest.mark.parametrize(
    ("cells", "named"),
    [
        ({"p": list(P)}, {"probabilities": "p", "classes": CLASSES}),
        ({"p": P.tolist()}, {"probabilities": "P", "classes": CLASSES}),
        ({"p": [list(row) for row in P]}, {"probabilities": "p", "classes": CLASSES}),
        ({"p": [repr(row) for row in P.astype("f4")]}, {"probabilities": "p", "classes": CLASSES}),
        ({"z": list(np.log(P))}, {"logits": "z", "classes": CLASSES}),
        (spread("p_", CLASSES), {"probabilities": "p_*"}),
        (spread("", CLASSES), {"probabilities": CLASSES}),
        (
            dict(reversed(spread("q", range(4)).items())),
            {"probabilities": "q*", "classes": CLASSES},
        ),
        (
            {"top": np.array(CLASSES)[P.argmax(axis=1)], "sure": P.max(axis=1)},
            {"predicted": "top", "confidence": "sure", "classes": CLASSES},
        ),
    ],
)
def test_every_way_to_save_predictions_gives_the_same_rows(frame, tmp_path, kind, cells, named):
    table = frame.assign(**cells)
    if kind == "parquet":
        table.to_parquet(table := tmp_path / "log.parquet")
    elif kind != "frame":
        as_excel = {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"} if kind == "excel" else {}
        table.to_csv(table := tmp_path / "log.csv", index=False, **as_excel)
    scores = driftguard.score(read_table(table, **NAMED, **named))
    rows = scores.to_pandas()
    assert rows["predicted"].tolist() == [CLASSES[top] for top in P.argmax(axis=1)]
    assert rows["label"].tolist() == [CLASSES[label] for label in Y]
    np.testing.assert_allclose(rows["confidence"], P.max(axis=1), atol=1e-5)
    assert rows["id"].tolist() == frame["request"].tolist() and set(rows["firmware"]) == {"2.10"}
    assert "customer" not in str(scores.table.arrow.schema)


def test_nothing_is_read_that_is_not_named(frame):
    table = frame.assign(id=1, label=Y, probabilities=list(P))
    assert list(driftguard.score(table).to_pandas()) == list(
        driftguard.score(frame[["path"]]).to_pandas()
    )


@pytest.mark.parametrize("spelled", [json.dumps, repr])
def test_detections_in_a_csv_file(frame, tmp_path, spelled):
    found = [
        [{"box": [1, 2, 30, 40], "class": "car", "confidence": 0.5, "track": None}] * (n % 3)
        for n in range(12)
    ]
    frame.assign(found=list(map(spelled, found))).to_csv(tmp_path / "log.csv")
    rows = driftguard.score(read_table(tmp_path / "log.csv", detections="found")).to_pandas()
    assert [len(each) for each in rows["detections"]] == [0, 1, 2] * 4


@pytest.mark.parametrize(
    ("cell", "named", "message"),
    [
        ("[0.5, 0.5]", {"probabilities": "q"}, "has no column 'q'. Its columns: path"),
        ("[0.5, nan]", {"probabilities": "p"}, "line 5: The probabilities hold NaN"),
        ("[0.1 ... 0.2]", {"probabilities": "p"}, "line 5: The outputs must be numbers"),
        ("0.7", {"probabilities": "p"}, "line 5: .*both 1 - p and p"),
        ("[0.5, 0.5]", {"predicted": "truth"}, "go together"),
        ("[0.5, 0.5]", {"id": ["request", "path"]}, "id takes the name of a column"),
    ],
)
def test_a_wrong_cell_or_name_is_refused_with_its_place(frame, tmp_path, cell, named, message):
    frame.assign(p=["[0.5, 0.5]"] * 3 + [cell] * 9).to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(DriftguardError, match=message):
        driftguard.score(read_table(tmp_path / "log.csv", **named))


def test_a_folder_has_no_columns(tmp_path):
    with pytest.raises(DriftguardError, match="Only a CSV or Parquet table"):
        read_table(tmp_path, id="request")


def test_logged_embeddings_are_the_content_view(tmp_path):
    def table(count, seed, offset=0.0):
        vectors = np.random.default_rng(seed).normal(offset, size=(count, 8))
        return pd.DataFrame({"image": scenes(count, seed), "e": list(vectors)})

    reference = Reference.build(read_table(table(120, 0), embedding="e"))
    assert reference.check(read_table(table(30, 1), embedding="e")).status == "ok"
    result = reference.check(read_table(table(30, 1, offset=1), embedding="e"))
    assert result.status == "drift" and len(result.to_pandas()["embedding"][0]) == 8
    gaps = table(30, 1)
    gaps.loc[3, "e"] = None
    with pytest.raises(DriftguardError, match="1 of the 30 images, such as row 3"):
        reference.check(read_table(gaps, embedding="e"))
