"""The commands, over tables that hold a model's outputs."""

import json

import pandas as pd
import pytest

from tests.classifier import CLASSES, outputs
from tests.logged_site import png
from tests.pictures import scenes

COLUMNS = ["--column", "probabilities=p", "--column", "label=truth", "--classes", ",".join(CLASSES)]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    for seed, (name, count, margin) in enumerate([("good", 200, 3), ("hurt", 60, 1)]):
        probabilities, truth = outputs(count, seed, margin)
        images = [png(image) for image in scenes(count, seed)]
        rows = pd.DataFrame({"image": images, "p": list(probabilities)})
        (rows.assign(truth=truth) if name == "good" else rows).to_parquet(
            folder / f"{name}.parquet"
        )
    return folder


def test_harm_exits_3_whatever_the_status(run, tables, tmp_path):
    file = tmp_path / "model.ref"
    code, out, _ = run("reference", "build", tables / "good.parquet", "--out", file, *COLUMNS)
    assert code == 0 and "a classifier, right for 9" in out
    check = ["check", tables / "hurt.parquet", "--reference", file, *COLUMNS, "--min-effect", "5"]
    code, out, _ = run(*check)
    assert (code, out.partition(":")[0]) == (3, "harmful")
    assert run(*check, "--max-accuracy-loss", "0.9")[0] == 0


def test_a_table_serves_as_the_reference(run, tables):
    words = ["check", tables / "hurt.parquet", "--reference", tables / "good.parquet", "--json"]
    assert json.loads(run(*words, *COLUMNS)[1])["impact"]["harmful"]


@pytest.mark.parametrize(
    ("option", "message"),
    [("p", "takes ROLE=NAME"), ("probs=p", "'probs' is not one of"), ("label=y", "no column 'y'")],
)
def test_a_wrong_column_is_told(run, tables, tmp_path, option, message):
    build = ["reference", "build", tables / "good.parquet", "--out", tmp_path / "model.ref"]
    code, _, error = run(*build, "--column", option)
    assert code == 1 and message in error
