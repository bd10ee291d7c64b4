import base64
import io
import json
import re
import sys
import tomllib
from contextlib import chdir, redirect_stderr, redirect_stdout
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from driftguard import Reference, Settings
from driftguard.backtest import staged_faults
from driftguard.cli.main import main
from driftguard.diagnosis.faults import FAULTS
from tests.backtest.footage import frames, record, time_of

LENGTH, WINDOW, COUNT = 160, 10, 280
BLACKOUT = range(180, 200)
GIVEN = ("--reference-length", LENGTH, "--window", WINDOW)
NAME = 'yard <b x="1">[red] é'


def driftguard(*words, exits=0):
    out, err = io.StringIO(), io.StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
        patch.setattr(sys, "argv", ["driftguard", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
    assert ended.value.code == exits, err.getvalue()
    return SimpleNamespace(out=out.getvalue(), err=err.getvalue())


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def pictures_in(report):
    found = re.findall(r"data:image/jpeg;base64,([^\"]+)", report.read_text())
    return [Image.open(io.BytesIO(base64.b64decode(each))) for each in found]


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    folder = record(tmp_path_factory.mktemp("site") / NAME, frames(COUNT, BLACKOUT))
    (folder / f"{time_of(COUNT):%Y%m%d_%H%M%S}.jpg").write_bytes(b"\xff\xd8\xff")
    return folder


@pytest.fixture(scope="module")
def done(yard, tmp_path_factory):
    before, folder = files_in(yard.parent), tmp_path_factory.mktemp("results")
    outputs = ("--json", "--report", "report.html", "--save-reference", "yard.ref")
    with chdir(folder):
        said = driftguard("backtest", yard, *GIVEN, *outputs)
    changed = files_in(yard.parent) != before
    return SimpleNamespace(found=json.loads(said.out), err=said.err, folder=folder, changed=changed)


@pytest.fixture
def one_fault(monkeypatch):
    """Laying all of them takes most of a backtest's time."""
    monkeypatch.setattr(staged_faults, "FAULTS", {"blur": FAULTS["blur"]})


def test_a_blackout_pages_once_at_its_capture_time_and_ends(done):
    page, over = (alert for alert in done.found["timeline"] if alert["type"] != "notice")
    assert (page["type"], page["causes"][0], over["type"]) == ("page", "blank", "resolved")
    assert (page["window"], page["first"]["time"]) == (3, time_of(BLACKOUT.start).isoformat())
    assert done.found["windows"][:4] == ["none", "none", "page", "page"]


def test_each_fault_is_tried_and_told_with_its_delay(done):
    faults = {fault["fault"]: fault for fault in done.found["faults"]}
    assert faults.keys() == FAULTS.keys()
    blur = faults["blur"]
    assert (blur["tried"], blur["caught"], blur["named"]) == (2, 2, ["blur", "blur"])
    assert blur["images_to_page"] in (WINDOW, 2 * WINDOW)
    assert blur["seconds_to_page"] == 600 * (blur["images_to_page"] - 1)


def test_it_shows_progress_and_writes_only_what_was_asked_for(done):
    assert "Scoring 121 images" in done.err
    assert sorted(path.name for path in done.folder.iterdir()) == ["report.html", "yard.ref"]
    assert not done.changed


def test_an_unreadable_file_is_noted(done):
    assert any(note.startswith("1 file could not be read") for note in done.found["notes"])


def test_the_report_has_pictures_and_escapes_names(done):
    report = done.folder / "report.html"
    assert "<b x=" not in report.read_text()
    assert "yard &lt;b x=" in report.read_text()
    earlier, during, *others = pictures_in(report)
    assert during.convert("L").getextrema()[1] < 20 < earlier.convert("L").getextrema()[1]
    assert len(others) >= len(FAULTS)


def test_a_real_monitor_with_the_printed_configuration_says_the_same(done, tmp_path, monkeypatch):
    monkeypatch.setattr("driftguard.monitoring.monitor_pass.MonitorPass.publish", lambda _: None)
    (config := tmp_path / "driftguard.toml").write_text(done.found["configuration"], "utf-8")
    driftguard("run", config)
    history = json.loads(driftguard("history", config, "--json").out)
    assert [w["alerting"] for w in history] == [each != "none" for each in done.found["windows"]]
    assert (history[2]["severity"], history[2]["causes"][0]["kind"]) == ("page", "blank")


@pytest.mark.usefixtures("one_fault")
class TestOptions:
    def test_from_a_folder_alone_it_recommends_and_prints_a_configuration(self, tmp_path):
        folder = record(tmp_path / NAME, frames(240), lambda index: f"frame{index}.jpg")
        said = driftguard("backtest", folder).out
        assert said.startswith(f"{folder}: 240 images, in the order of their names")
        assert "Use windows of 24 and a reference of 120 images." in said
        monitor = tomllib.loads(said[said.index("[monitors") :])["monitors"]["camera"]
        assert (monitor["source"], monitor["window"]) == (str(folder), 24)
        assert not {"capture_time", "start"} & monitor.keys()

    def test_the_frames_of_a_given_reference_are_not_replayed(self, yard, done):
        given = ("--reference", done.folder / "yard.ref", "--window", WINDOW)
        found = json.loads(driftguard("backtest", yard, *given, "--json").out)
        assert found["timeline"] == done.found["timeline"]
        assert "Left out, for being in the reference: 160 images." in found["notes"]
        assert found["configuration"] == done.found["configuration"]

    def test_good_images_serve_as_the_reference(self, yard, tmp_path):
        given = ("--reference", record(tmp_path, frames(LENGTH)), "--window", WINDOW)
        found = json.loads(driftguard("backtest", yard, *given, "--json").out)
        assert found["recommended"]["reference_length"] == LENGTH
        assert 'camera.ref"  # not written yet' in found["configuration"]

    def test_no_keep_pixels_keeps_them_out_of_everything(self, yard, tmp_path):
        report, saved = tmp_path / "report.html", tmp_path / "yard.ref"
        outputs = ("--report", report, "--save-reference", saved)
        said = driftguard("backtest", yard, *GIVEN, *outputs, "--no-keep-pixels")
        assert pictures_in(report) == []
        assert not Reference.load(saved).scores.table.filled("preview").any()
        assert "keep_pixels = false" in said.out

    @pytest.mark.parametrize("private", [{"keep_pixels": False}, {"ignore": [(0, 0, 0.5, 1)]}])
    def test_what_a_reference_keeps_private_is_not_shown(self, yard, tmp_path, private):
        report, given = tmp_path / "report.html", tmp_path / "private.ref"
        first = sorted(yard.iterdir())[:LENGTH]
        Reference.build(first, settings=Settings(**private), ordered=True).save(given)
        driftguard("backtest", yard, "--reference", given, "--window", WINDOW, "--report", report)
        pictures = pictures_in(report)
        assert bool(pictures) == ("ignore" in private)
        for picture in pictures:
            darkest, lightest = picture.convert("L").crop((0, 0, 48, 96)).getextrema()
            assert lightest - darkest < 5


@pytest.mark.parametrize(
    ("options", "error"),
    [
        (["--reference-length", 270], "A backtest needs 318, which is 270 for the reference"),
        (["--from", "2030-01-01"], "too little footage in that span of time: 0 usable images"),
        (["--from", "yesterday"], "'yesterday' is not a time"),
        (["--from", "2026-03-15", "--to", "2026-03-14"], "--from must be earlier"),
        (["--to", "2026-03-15", "--capture-time", "off"], "need capture times"),
        (["--timezone", "Berlin"], "'Berlin' is not a time zone"),
        (["--capture-time", "soon"], "does not say where capture times are"),
        (["--reference", "missing.ref"], "There is no reference file"),
        (["--reference", "a.ref", "--reference-length", 100], "not both"),
    ],
)
def test_mistakes_are_told_plainly(yard, options, error):
    said = driftguard("backtest", yard, *options, exits=1)
    assert (said.out, error in said.err) == ("", True), said.err


def test_footage_that_is_missing_or_unreadable_is_an_error(tmp_path):
    assert "nowhere" in driftguard("backtest", tmp_path / "nowhere", exits=1).err
    assert "0 usable images" in driftguard("backtest", tmp_path, exits=1).err
    for index in range(100):
        (tmp_path / f"{index}.jpg").write_bytes(b"\xff\xd8\xff")
    assert "None of the 50 files could be read" in driftguard("backtest", tmp_path, exits=1).err


def test_bands_and_a_range_shape_the_reference(tmp_path, one_fault):
    grey = np.stack([frame.convert("L") for frame in frames(60)])
    np.save(tmp_path / "a.npy", np.stack([grey + np.uint16(29_500)] * 5, axis=1))
    reading = ("--bands", 5, "--value-range", "29500,29755", "--save-reference", tmp_path / "a.ref")
    driftguard("backtest", tmp_path / "a.npy", "--reference-length", 48, "--window", 5, *reading)
    settings = Reference.load(tmp_path / "a.ref").settings
    assert (settings.bands, settings.value_range) == ((5,), (29_500, 29_755))
