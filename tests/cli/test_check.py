import json
import subprocess
import sys

import pandas as pd
import pytest

from driftguard import Reference
from tests.pictures import blurred, clips, save_all, scenes


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    save_all(scenes(120, seed=0), folder / "good")
    save_all(scenes(20, seed=1), folder / "clean")
    save_all([blurred(image) for image in scenes(20, seed=1)], folder / "blurred", prefix="[red]")
    (folder / "blurred" / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    (folder / "empty").mkdir()
    Reference.build(folder / "good").save(folder / "line.ref")
    return folder


@pytest.mark.parametrize(
    ("batch", "code", "status"),
    [("clean", 0, "ok"), ("blurred", 3, "drift"), ("empty", 4, "insufficient_data")],
)
def test_the_exit_code_follows_the_status(run, site, tmp_path, batch, code, status):
    report, rows = tmp_path / "report.html", tmp_path / "rows.parquet"
    outputs = ["--report", report, "--per-image", rows]
    ended, out, _ = run("check", site / batch, "--reference", site / "line.ref", *outputs)
    assert (ended, out.partition(":")[0]) == (code, status)
    assert "<html" in report.read_text()
    assert "novelty_p_value" in pd.read_parquet(rows)


def test_standard_output_holds_the_json_alone(site):
    command = ["check", site / "blurred", "--reference", site / "line.ref", "--json"]
    ended = subprocess.run([sys.executable, "-m", "driftguard", *command], capture_output=True)
    result = json.loads(ended.stdout)
    assert (ended.returncode, result["n_images"], result["causes"][0]["kind"]) == (3, 20, "blur")
    assert result["skipped"][0]["name"].endswith("cut.jpg")
    assert b"cut.jpg" in ended.stderr


def test_file_names_are_shown_as_they_are(run, site):
    assert "[red]-" in run("check", site / "blurred", "--reference", site / "line.ref")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["check", "claen", "--reference", "line.ref"], "claen"),
        (["check", "clean", "--reference", "absent.ref"], "no reference file"),
        (["check", "clean", "--reference", "line.ref", "--alpha", "5"], "false-alarm rate"),
        (["check", "clean", "--reference", "line.ref", "--device", "cuda:99"], "not available"),
        (["check", "clean", "--reference", "line.ref", "--group-pattern", "*.png"], "{"),
        (["reference", "build", "empty", "--out", "new.ref"], "No images"),
        (["reference", "build", "good", "--out", "new.ref", "--ignore", "1,2"], "ignore takes"),
        (["reference", "show", "good"], "is a folder"),
        (["train", "empty", "--out", "new.safetensors"], "at least two"),
    ],
)
def test_mistakes_get_a_message(run, site, monkeypatch, words, message):
    monkeypatch.chdir(site)
    code, out, err = run(*words)
    assert (code, out) == (1, "")
    assert message in err


def test_build_keeps_its_options_and_says_what_it_can_detect(run, site, tmp_path):
    options = [
        "--ignore",
        "0,0,0.3,0.1",
        "--value-range",
        "0,4095",
        "--no-keep-pixels",
        "--ordered",
    ]
    code, out, _ = run("reference", "build", site / "good", "--out", tmp_path / "r", *options)
    assert code == 0
    assert "expect to detect" in out
    assert run("reference", "show", tmp_path / "r")[1] == out
    built = Reference.load(tmp_path / "r")
    assert (built.settings.ignore, built.settings.value_range) == (((0, 0, 0.3, 0.1),), (0, 4095))
    assert (built.ordered, built.settings.keep_pixels) == (True, False)


def test_groups_come_from_a_pattern_or_a_column(run, tmp_path):
    frames = clips(30, 4, seed=0)
    rows = [
        {"path": path, "clip": clip}
        for clip in range(30)
        for path in save_all(frames[4 * clip : 4 * clip + 4], tmp_path / "video" / str(clip))
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "video.csv", index=False)
    build = ["reference", "build", "--out", tmp_path / "video.ref"]
    assert "look dependent" in run(*build, tmp_path / "video")[2]
    for grouped in (
        [tmp_path / "video", "--group-pattern", "{group}/**"],
        [tmp_path / "video.csv", "--group-column", "clip"],
        [tmp_path / "video.csv", "--group-pattern", "video/{group}/**"],
    ):
        code, _, err = run(*build, *grouped)
        assert (code, err) == (0, "")


def test_trained_weights_build_a_reference(run, site, tmp_path):
    weights = tmp_path / "mine.safetensors"
    code, _, err = run("train", site / "clean", "--out", weights, "--steps", 2, "--batch-size", 4)
    assert code == 0
    assert "held-out" in err
    _, out, _ = run(
        "reference", "build", site / "good", "--out", tmp_path / "r", "--weights", weights
    )
    assert "mine.safetensors" in out


@pytest.mark.parametrize("reference", ["good", "good/*.png", "good.csv"])
def test_good_images_serve_as_the_reference_of_one_check(run, site, monkeypatch, reference):
    monkeypatch.chdir(site)
    pd.DataFrame({"path": sorted((site / "good").iterdir())}).to_csv("good.csv")
    before = set(site.iterdir())
    for batch in ("clean", "blurred"):
        built, stored = (
            run("check", batch, "--reference", each) for each in (reference, "line.ref")
        )
        assert built[:2] == stored[:2]
    assert set(site.iterdir()) == before


def test_a_gate_stays_shut_on_a_mostly_corrupt_batch(run, site, tmp_path):
    for path in save_all(scenes(60, seed=1), tmp_path)[10:]:
        path.write_bytes(path.read_bytes()[:100])
    assert run("check", tmp_path, "--reference", site / "line.ref")[0] == 4


def test_bands_build_a_reference_and_cannot_change_a_files(run, site):
    words = ("check", site / "clean", "--bands", "4", "--reference")
    assert "names band 4" in " ".join(run(*words, site / "clean")[2].split())
    ended, _, err = run(*words, site / "line.ref")
    assert (ended, "Leave out --bands" in " ".join(err.split())) == (1, True)


def test_a_reports_password_is_not_shown(run, site):
    report = "memory://me:hunter2@host/report.html"
    err = run("check", site / "empty", "--reference", site / "line.ref", "--report", report)[2]
    assert "Report: memory://host/report.html" in err
