"""Spools and saved scores, as the source of checks, references, backtests and monitors."""

import json
import pickle
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import driftguard
from driftguard import DriftguardError, DriftguardWarning, Reference, Scores, Settings
from driftguard.cli.main import app
from driftguard.images.finding import find_images
from driftguard.images.sources import parts
from driftguard.images.sources.kinds import is_table
from driftguard.monitoring.run import Steps, run_monitor
from driftguard.monitoring.sources.shards import score_in_process
from tests.monitored_site import DAY, HOUR, MINUTE, NOON, Site, scoring_with
from tests.pictures import save_all, scenes
from tests.recording.spools import SECOND, write_drops, write_part

FIXTURE = Path(__file__).parents[1] / "fixtures" / "spool-1"


def command(*arguments, exits=0):
    done = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == exits, done.output
    return done.stdout


@pytest.fixture
def spool(tmp_path):
    return tmp_path / "logged"


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, source="logged", window=20)


@pytest.fixture
def reads(monkeypatch):
    """The names of the parts that are read."""
    names, images_in = [], parts.images_in

    def counting(file, content):
        names.append(file.name)
        return images_in(file, content)

    monkeypatch.setattr(parts, "images_in", counting)
    return names


def test_the_parts_of_several_writers_come_in_time_order(spool, pool):
    _, even = write_part(spool, pool[0:20:2], at=NOON, step=2 * SECOND)
    _, odd = write_part(spool, pool[1:20:2], at=NOON + SECOND, step=2 * SECOND)
    write_part(spool, pool[20:30], at=NOON + DAY, skipped=2)

    scores = driftguard.score(spool)

    assert scores.names[:4] == [even[0], odd[0], even[1], odd[1]]
    assert np.array_equal(scores.table.block("thumbnail"), pool[:30].table.block("thumbnail"))
    assert [image.reason for image in scores.skipped] == ["not an image"] * 2
    assert len(find_images(spool)) == 32


def test_a_reference_of_independent_logged_images_is_an_ordinary_one(spool, pool, out_of_focus):
    for start in range(0, 300, 100):
        write_part(spool, pool[start : start + 100], at=NOON + start * SECOND)

    reference = Reference.build(spool)

    assert reference.notes == Reference.build(pool[:300]).notes
    results = [reference.check(pool[start : start + 100]) for start in range(300, 900, 100)]
    assert {(r.status, r.calibration, r.notes) for r in results} == {("ok", "permutation", ())}
    assert reference.check(out_of_focus).severity == "page"


@pytest.mark.parametrize("location", ["saved", "saved/*.parquet", "saved/a.parquet"])
def test_saved_scores_are_a_source(location, tmp_path, reference, clean):
    embedded = clean.with_embeddings(np.random.default_rng(0).normal(size=(600, 3)))
    embedded[:300].save(tmp_path / "saved/a.parquet")
    embedded[300:].save(tmp_path / "saved/b.parquet")
    wanted, source = embedded[:300] if "/a" in location else embedded, str(tmp_path / location)

    assert not is_table(source)
    assert reference.check(source).p_value == reference.check(wanted).p_value
    assert Reference.build(source).info.id == Reference.build(wanted).info.id


def test_scores_beside_images_or_below_a_folder_are_not_its_images(tmp_path, clean):
    clean[:5].save(tmp_path / "state/windows/1.parquet")
    assert len(driftguard.score(tmp_path)) == 0
    clean[:5].save(tmp_path / "scores.parquet")
    save_all(scenes(2, seed=0), tmp_path / "images")
    assert len(driftguard.score(tmp_path)) == 2


def test_a_reference_takes_the_settings_of_its_spool(spool):
    settings = Settings(tiles=1, ignore=[(0, 0, 0.2, 0.2)], keep_pixels=False)
    write_part(spool, driftguard.score(scenes(100, seed=9), settings))
    assert Reference.build(spool, settings=Settings(device="auto")).settings == settings


def test_the_commands_take_a_spool(tmp_path, spool, pool, out_of_focus):
    write_part(spool, pool[:200], at=NOON)
    write_part(tmp_path / "new", out_of_focus)
    site = Site(tmp_path, source="new")

    assert "200 images" in command("reference", "build", spool, "--out", tmp_path / "a.ref")
    assert "blur" in command("check", tmp_path / "new", "--reference", spool, exits=3).lower()
    assert "reference of 200 images" in command("versions", "build", site.path, spool)
    findings = json.loads(command("backtest", spool, "--json", "--max-images", 100))
    assert (findings["n_images"], findings["faults"], findings["timeline"]) == (200, [], [])
    assert any("holds only scores" in note for note in findings["notes"])
    write_drops(tmp_path / "new", 3)
    assert "dropped by the recorder 3" in command("run", site.path)


def test_a_monitor_reads_each_part_until_its_images_are_taken(tmp_path, spool, clean, reads):
    site = Site(tmp_path, source="logged", window=20, segments=["east"])
    _, east = write_part(spool, clean[:20], at=NOON, segment="east", skipped=1)
    waiting, west = write_part(spool, clean[20:40], at=NOON, segment="west")

    def on_a_worker(shards):
        return score_in_process(pickle.loads(pickle.dumps(shards)))

    first = site.run(steps=scoring_with(on_a_worker), now=NOON + HOUR)
    assert (first.n_taken, first.n_skipped) == (20, 1)
    assert (first.windows[0].segment, first.windows[0].start) == ("east", NOON)
    reads.clear()
    (tmp_path / "references/west.ref").write_bytes((tmp_path / "references/east.ref").read_bytes())
    assert site.run(now=NOON + 2 * HOUR).n_taken == 20
    assert set(reads) == {waiting}
    reads.clear()
    assert (site.run(now=NOON + 9 * DAY).n_taken, reads) == (0, [])
    assert site.judged_names() == sorted(east[:20] + west)


def test_a_part_that_comes_days_late_waits_for_the_full_scan(site, spool, clean):
    write_part(spool, clean[:5], at=NOON)
    site.run(now=NOON + MINUTE)
    write_part(spool, clean[5:10], at=NOON - 5 * DAY)
    assert site.run(now=NOON + HOUR).n_taken == 0
    assert site.run(now=NOON + 2 * DAY).n_taken == 5


def test_images_before_the_start_are_left_for_a_backfill(site, spool, clean):
    write_part(spool, clean[:40], at=NOON - 20 * SECOND, step=SECOND)
    site.configure(start=NOON.isoformat())
    assert site.run().n_taken == 20
    assert site.run(backfill=(NOON - HOUR, NOON + HOUR)).n_taken == 20


def test_a_pass_that_fails_loses_nothing(site, spool, clean):
    write_part(spool, clean[:10])
    write_drops(spool, 4)
    assert run_monitor(site.config, "line", scoring_with(lambda shards: 1 / 0)).error
    outcome = site.run()
    assert (outcome.n_taken, outcome.n_dropped) == (10, 4)


def test_a_part_that_is_pruned_during_a_pass_is_no_trouble(site, spool, clean):
    doomed, _ = write_part(spool, clean[:10])
    write_part(spool, clean[10:15])

    def pull_and_prune(this_pass):
        this_pass.pull()
        Path(doomed).unlink()

    outcome = site.run(steps=Steps(pull=pull_and_prune))
    assert (outcome.n_taken, outcome.warnings) == (5, [])


def test_the_scores_of_the_first_release_are_a_source():
    saved = FIXTURE.with_name("scores-1.parquet")
    assert driftguard.score(saved).table.arrow.equals(Scores.load(saved).table.arrow)


def test_a_file_that_is_saved_again_adds_only_its_new_rows(tmp_path, clean):
    site = Site(tmp_path, source="incoming")
    assert site.run().n_taken == 0
    for count in (15, 30):
        clean[:count].save(site.incoming / "today.parquet")
        assert site.run().n_taken == 15
    assert site.judged_names() == sorted(clean[:30].names)


def test_only_a_missing_folder_that_is_named_as_a_spool_is_no_error(tmp_path):
    site = Site(tmp_path, source="service.spool")
    assert (site.run().n_taken, site.run().warnings) == (0, [])
    site.configure(source="incomign")
    assert "does not exist" in run_monitor(site.config, "line").error
    with pytest.raises(DriftguardError, match="does not exist"):
        driftguard.score(tmp_path / "service.spool")


def test_drops_open_an_incident_when_they_are_many(site, spool, clean, webhook):
    site.configure(alerts=[webhook.url], window=500)
    events = []
    for start, dropped in ((0, 2), (100, 50), (200, 0)):
        write_part(spool, clean[start : start + 100])
        if dropped:
            write_drops(spool, dropped)
        outcome = site.run()
        assert outcome.n_dropped == dropped
        events.append([(change.kind, change.event) for change in outcome.incidents])
    assert events == [[], [("dropped", "opened")], [("dropped", "closed")]]
    assert site.sql("select count(*) from alerts where delivered is not null") == [(2,)]


def test_damaged_and_foreign_parts_are_reported_and_passed_over(site, spool, clean, reference):
    write_part(spool, clean[:20], at=NOON)
    cut, later = (Path(write_part(spool, clean[20:30], at=NOON)[0]) for _ in range(2))
    cut.write_bytes(cut.read_bytes()[:-100])
    table = pq.read_table(later)
    pq.write_table(table.replace_schema_metadata({"driftguard": '{"format": 2}'}), later)
    pq.write_table(table.replace_schema_metadata(), cut.with_name("mine.parquet"))
    Path(write_drops(spool, 5)).write_text("[")

    first, second = site.run(now=NOON + HOUR), site.run(now=NOON + HOUR)

    assert (first.n_taken, first.n_dropped, len(first.warnings)) == (20, 15, 4)
    (warning,) = second.warnings
    assert later.name in warning
    assert "Upgrade driftguard" in warning
    with pytest.warns(DriftguardWarning) as caught:
        assert reference.check(spool).n_images == 20
    assert "3 more files" in str(caught[0].message)
    assert "15 images" in str(caught[1].message)


def test_scores_made_with_other_settings_are_reported(site, spool, clean, reference):
    write_part(spool, driftguard.score(scenes(20, seed=9), Settings(tiles=3)), at=NOON)
    write_part(spool, clean[:20], at=NOON + MINUTE)

    outcome = site.run()

    assert (outcome.n_taken, outcome.n_skipped) == (20, 20)
    assert (
        "20 images were skipped for being scored with other settings (tiles is 3, not 2)"
        in (outcome.warnings[0])
    )
    assert [change.kind for change in outcome.incidents] == ["unreadable"]
    assert site.run().warnings == []
    with pytest.raises(DriftguardError, match=r"parquet was scored with other settings \(tiles"):
        reference.check(spool)


def test_a_monitor_watches_a_spool_on_s3(tmp_path, minio, clean):
    site = Site(tmp_path, source=f"{minio.url}/spool", window=20)
    assert site.run().n_taken == 0
    names = [write_part(f"{minio.url}/spool", clean[at : at + 10])[1] for at in (0, 10)]
    assert (site.run().n_taken, site.run().n_taken) == (20, 0)
    assert site.judged_names() == sorted(names[0] + names[1])
    clean[:7].save(f"{minio.url}/saved/a.parquet")
    assert [
        len(driftguard.score(f"{minio.url}/{key}")) for key in ("saved", "saved/a.parquet")
    ] == [7, 7]


def test_pruning_deletes_old_parts_and_nothing_else(tmp_path, spool, clean):
    old, beside_mine = (Path(write_part(spool, clean[:3], at=at)[0]) for at in (NOON, NOON + DAY))
    new = Path(write_part(spool, clean[:3], at=datetime.now(UTC) - HOUR)[0])
    mine = [beside_mine.with_name("mine.parquet"), spool / "notes.txt", spool / old.name]
    for path in mine:
        path.touch()

    assert "Would delete 2 parts" in command(
        "spool", "prune", spool, "--older-than", "1d", "--dry-run"
    )
    assert old.exists()
    assert "2 parts, with 6 images" in command("spool", "prune", spool, "--older-than", "1d")

    left = {path for path in spool.rglob("*") if path.is_file()}
    assert left == {new, *mine, spool / "driftguard-spool.json"}
    assert not old.parent.parent.exists()
    with pytest.raises(DriftguardError, match="is not a spool"):
        command("spool", "prune", tmp_path, "--older-than", "1d")


def test_a_spool_of_format_1_opens(tmp_path):
    with pytest.warns(DriftguardWarning, match="1 image"):
        scores = driftguard.score(FIXTURE)
    rows = scores.to_pandas()
    assert rows["id"].tolist() == ["request-0", "request-1", "request-2"]
    assert (rows["predicted"].tolist(), set(rows["firmware"])) == (["dog"] * 3, {"2.1"})
    np.testing.assert_allclose(rows["nll"], driftguard.score(scenes(3, 0)).to_pandas()["nll"], 1e-3)
    assert len(Scores.load(next(FIXTURE.rglob("*.parquet")))) == 3

    site = Site(tmp_path, source=str(FIXTURE), segments=["east"])
    outcome = site.run()
    assert (outcome.n_taken, outcome.n_skipped, outcome.n_dropped) == (3, 1, 1)
    # Ledgers hold these, so a release that derived others would take every image again.
    keys = sorted(key.hex()[:8] for (key,) in site.sql("select key from images"))
    assert keys == ["31dba1f7", "75b1eff0", "800adce9", "e9c9618a"]
