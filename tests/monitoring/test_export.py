"""`driftguard export`: what it picks, and what it writes."""

import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image

from driftguard import Recorder, score
from driftguard.monitoring.labelling.likeness import looks_of
from driftguard.monitoring.labelling.novelty import with_novelty
from driftguard.monitoring.labelling.picking import Candidates, pick
from driftguard.storage.files import read_bytes
from tests.logged_site import LoggedSite, labelled_reference, png
from tests.monitored_site import NOON, Site, healthy_reference
from tests.pictures import blurred, clips, scenes
from tests.release import stored_site
from tests.release.commands import command

pytestmark = pytest.mark.usefixtures("quick_publishing")


def picks(scores, count, labelled=()):
    reference = healthy_reference()
    done = np.isin(np.arange(len(scores)), labelled)
    window = Candidates.of(with_novelty(scores, reference), done)
    return np.array(pick([window], [looks_of(reference.scores.table)], count))


def export(site, *windows, out="out"):
    told = command("export", site.path, *windows, "--out", site.folder / out)
    return pd.read_csv(site.folder / out / "labels.csv", dtype=str, keep_default_na=False), told


def read_json(site, name):
    return json.loads((site.folder / "out" / name).read_text())


def test_it_picks_each_novel_subject_once_before_ordinary_images():
    rng = np.random.default_rng(0)
    dark = np.asarray(scenes(1, seed=5)[0]) // 8
    frozen = [dark + rng.integers(0, 2, dark.shape, np.uint8) for _ in range(40)]
    bursts = [blurred(frame) for frame in clips(8, 6, seed=6)]
    scores = score([*scenes(40, seed=7), *frozen, *bursts])
    subjects = np.r_[np.arange(40), [40] * 40, 41 + np.arange(48) // 6]
    most_novel = np.argsort(-with_novelty(scores, healthy_reference()).column("novelty"))
    assert len({*subjects[most_novel[:20]]}) <= 9

    for order in (np.arange(128), rng.permutation(128)):
        picked = subjects[order][picks(scores[order], 20)]
        assert len({*picked}) == 20
        assert (picked >= 40).sum() >= 8  # of 9, where a random draw of subjects has 4
    assert not {40, 41} & {*subjects[picks(scores, 20, labelled=[50, 82])]}
    assert (subjects[picks(scores, 128)] == 40).sum() == 1


def test_it_prefers_what_the_model_doubts_and_one_image_of_a_group():
    scores = score(scenes(40, seed=8)).with_column("group", [f"{n // 2}" for n in range(40)])
    equal = {"novelty": pa.array([0.0] * 40), "novelty_p_value": pa.array([0.5] * 40)}
    scores = type(scores)(scores.table.with_arrays(equal), scores.fingerprint)
    doubted = scores.with_predictions(predicted=[0] * 40, confidence=[0.9] * 30 + [0.4] * 10)
    assert sorted(picks(doubted, 5) // 2) == [15, 16, 17, 18, 19]


def test_the_filled_in_table_goes_into_labels_whatever_a_spreadsheet_does_to_its_ids(tmp_path):
    site = LoggedSite(tmp_path, window=5)
    signed = "https://ann:hunter2@example.com/a.png?token=hunter2"
    ids = ["007", "=1+1", "../../x", "é", signed, "twice", "twice", "1-2", "A", "a"]
    rows = site.log(10, columns={"request": ids, "firmware": "@cmd"})
    site.run()
    table, _ = export(site, 1, 2)
    out = tmp_path / "out"
    assert {"007", "'=1+1", "é", "https://example.com/a.png"} < {*table.id}
    assert ({*table.label}, {*table["metadata.firmware"]}) == ({""}, {"'@cmd"})
    assert {(out / file).read_bytes() for file in table.file} == {*rows.image}
    assert len({path.name.lower() for path in (out / "images").iterdir()}) == 10
    assert not any(b"hunter2" in path.read_bytes() for path in out.rglob("*.*"))

    filled = table.assign(label=table.predicted)
    filled.loc[filled.id == "'=1+1", ["id", "label"]].to_csv(tmp_path / "one.csv")
    assert "new labels 1," in command("labels", site.path, tmp_path / "one.csv").out
    filled.assign(id="7")[:7].to_csv(out / "labels.csv", sep=";", index=False)
    command("labels", site.path, out / "labels.csv")
    again, _ = export(site, 1, 2, out="again")
    assert {*again.image_key} == {*table[7:].query('id != "\'=1+1"').image_key}
    assert sum(window["n_correct"] for window in site.history()) == 10 - len(again)

    task = read_json(site, "label-studio.json")[0]
    assert task["data"]["image"] == f"/data/local-files/?d={table.file[0]}"
    assert task["predictions"][0]["result"][0]["value"] == {"choices": [table.predicted[0]]}
    choices = ElementTree.parse(out / "label-studio.xml").iterfind("Choices[@name='label']/Choice")
    assert [each.get("value") for each in choices] == ["cat", "dog", "fox", "owl", "other"]
    sample = read_json(site, "fiftyone.json")["samples"][0]
    assert (sample["filepath"], sample["prediction"]["label"]) == (
        table.file[0],
        table.predicted[0],
    )


def test_a_detectors_boxes_are_given_in_shares_of_the_frame(tmp_path):
    site = Site(tmp_path, window=5, source="incoming/a.parquet", columns={"detections": "found"})
    boxes = [[24, 18, 72, 80], [0.25, 0.25, 0.75, 1]] * 2
    found = [json.dumps([{"box": box, "label": "<car>", "score": 0.5}]) for box in boxes]
    rows = {"image": [*map(png, site.pictures(5))], "found": [*found, "[]"]}
    pd.DataFrame(rows).to_parquet(site.incoming / "a.parquet")
    site.run()
    assert sorted(export(site, 1)[0].boxes) == [*"01111"]
    values = [
        result["value"]
        for task in read_json(site, "label-studio.json")
        for prediction in task["predictions"]
        for result in prediction["result"]
    ]
    box = {"x": 25, "y": 25, "width": 50, "height": 75, "rotation": 0, "rectanglelabels": ["<car>"]}
    assert values == [box] * 4
    config = ElementTree.parse(tmp_path / "out" / "label-studio.xml")
    assert config.find("RectangleLabels/Label").get("value") == "<car>"
    assert [
        each["bounding_box"]
        for sample in read_json(site, "fiftyone.json")["samples"]
        for each in sample["detections"]["detections"]
    ] == [[0.25, 0.25, 0.5, 0.75]] * 4


def test_a_file_that_is_gone_or_is_another_image_gives_way_to_its_preview(tmp_path):
    site = Site(tmp_path, window=5, segments=["east", "west"])
    gone, replaced, touched, *_ = site.add(5, "east", at=NOON)
    site.add(5, "west", at=NOON)
    site.run()
    gone.unlink()
    scenes(1, seed=9)[0].save(replaced)
    touched.touch()
    table, told = export(site, 1, 2)
    previews = table[table.picture == "preview"]
    assert ({*previews.id}, len(table)) == ({str(gone), str(replaced)}, 10)
    assert "2 are previews of 128 pixels" in told.err
    assert {Image.open(tmp_path / "out" / file).format for file in previews.file} == {"JPEG"}

    shutil.rmtree(site.incoming)
    table, told = export(site, 2, "--count", 3, out="later")
    assert ([*table.picture], {*table.segment}) == (["preview"] * 3, {"west"})
    assert "The source could not be read" in told.err


def test_no_pixels_are_written_where_none_are_to_be_kept(tmp_path):
    site = Site(tmp_path, window=5, keep_pixels=False)
    site.add(5)
    site.run()
    table, told = export(site, 1)
    assert ([path.name for path in (tmp_path / "out").iterdir()], len(table)) == (["labels.csv"], 5)
    assert "keep_pixels is false" in told.out


def test_a_spool_gives_its_previews(tmp_path):
    site = Site(tmp_path, window=5, source="spool")
    labelled_reference().save(tmp_path / "line.ref")
    with Recorder(tmp_path / "spool", reference=tmp_path / "line.ref") as recorder:
        for image in site.pictures(5):
            recorder.log(image, probabilities=[0.1, 0.7, 0.1, 0.1])
    site.run()
    table, _ = export(site, 1)
    assert [*zip(table.picture, table.predicted, strict=True)] == [("preview", "dog")] * 5
    table.assign(label=["dog"] * 4 + ["cat"]).to_csv(tmp_path / "filled.csv")
    command("labels", site.path, tmp_path / "filled.csv")
    assert site.history()[0]["measured_accuracy"] == 0.8


def test_from_a_bucket_into_a_bucket(tmp_path, minio):
    site = Site(tmp_path, window=5, source=f"{minio.url}/in")
    contents = [*map(png, site.pictures(5))]
    for number, content in enumerate(contents):
        minio.put(f"in/{number}.png", content)
    site.run()
    command("export", site.path, 1, "--out", f"{minio.url}/out")
    tasks = json.loads(read_bytes(f"{minio.url}/out/label-studio.json"))
    assert {read_bytes(task["data"]["image"]) for task in tasks} == {*contents}
    again = command("export", site.path, 1, "--out", f"{minio.url}/out", exits=1)
    assert "labels.csv already exists" in again.err


def test_windows_of_the_first_release_and_a_folder_that_is_in_use(tmp_path, monkeypatch):
    monkeypatch.setenv("LINE_WEBHOOK", "json://localhost/unused")
    config, out = stored_site.unpack(tmp_path), tmp_path / "out"
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    command("export", config, 2, 3, "--count", 10, "--out", out)
    table = pd.read_csv(out / "labels.csv")
    assert table.name.str.contains("blurred").sum() >= 9
    assert (out / "notes.txt").read_text() == "mine"

    table.assign(label="blurred").to_csv(out / "labels.csv")
    before = (out / "labels.csv").read_bytes()
    assert "already exists" in command("export", config, 3, "--out", out, exits=1).err
    assert (out / "labels.csv").read_bytes() == before
    assert "new labels 10," in command("labels", config, out / "labels.csv").out
    told = command("export", config, 2, 3, "--out", tmp_path / "rest")
    assert "Picked 30 of 40 images.\n  10 are labelled already." in told.out
    assert "no window 9" in command("export", config, 9, "--out", out / "x", exits=1).err
