import lzma
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from driftguard.errors import DriftguardError
from driftguard.monitoring.ledger.database import REVISION, VERSION_TABLE, Ledger
from driftguard.monitoring.ledger.schema import Base
from driftguard.monitoring.monitor_pass import MonitorPass
from tests.logged_site import LoggedSite
from tests.monitored_site import DAY, HOUR, NOON, Site
from tests.pictures import blurred, scenes
from tests.release.commands import FIXTURES, command
from tests.release.pictures import save_bitmaps

FORMAT_1 = Path(__file__).with_name("ledger-format-1.sql")


def execute(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_the_migrations_make_the_tables_that_the_code_expects(kind, tmp_path, request):
    location = (
        f"{tmp_path}/new/l.db" if kind == "sqlite" else request.getfixturevalue("postgres_url")
    )
    with Ledger(location) as ledger, ledger.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, Base.metadata) == []


def test_a_ledger_of_the_first_release_keeps_its_windows_images_and_alerts(
    tmp_path, webhook, monkeypatch
):
    """The fixture is never made again: it stands for the ledgers that users have."""
    monkeypatch.setenv("HOOK", webhook.url)
    site = Site(tmp_path, window=5, alerts=["${HOOK}"])
    site.state.mkdir()
    execute(site.config.ledger, FORMAT_1.read_text())
    assert [(w["window"], w["status"], w["n_images"], w["alerting"]) for w in site.history()] == [
        (1, "ok", 5, False),
        (2, "drift", 5, True),
    ]

    for index in range(11):  # the first ten have the names, sizes and times of those it took
        (path := site.incoming / f"{index}.png").write_bytes(bytes(30_000))
        os.utime(path, (NOON.timestamp() + index,) * 2)
    with MonitorPass(site.config, "line", now=NOON + DAY / 2) as steps:
        steps.deliver()
        assert [post["title"] for post in webhook.posts] == ["Alert: line: image drift"]
        assert steps.pull() == 1
    assert not steps.outcome.warnings


@pytest.mark.usefixtures("quick_publishing")
def test_a_ledger_of_format_2_keeps_its_severities_faults_and_waiting_scores(
    tmp_path, webhook, monkeypatch
):
    monkeypatch.setenv("HOOK", webhook.url)
    site = Site(tmp_path, pattern="{segment}/**", alerts=["${HOOK}"], page_on=["blank"])
    shutil.copy(FIXTURES / "reference-1.ref", tmp_path / "line.ref")
    site.state.mkdir()
    execute(
        site.config.ledger, lzma.decompress((FIXTURES / "ledger-2.sql.xz").read_bytes()).decode()
    )
    assert [(w["segment"], w["status"], w["severity"], w["alerting"]) for w in site.history()] == [
        ("east", "ok", "none", False),
        ("east", "drift", "notice", True),
        ("east", "drift", "notice", True),
        ("west", "drift", "page", True),
    ]

    east = site.incoming / "east"
    save_bitmaps(scenes(10, 80, (64, 48)), east, "healthy", NOON)  # which it has taken
    save_bitmaps([*map(blurred, scenes(8, 82, (64, 48)))], east, "new", NOON + 3 * HOUR)
    outcome = site.run(NOON + 4 * HOUR)
    (window,) = outcome.windows
    assert (outcome.n_taken, window.number, window.result.n_images) == (8, 5, 10)
    assert (window.reference_version, outcome.incidents, outcome.warnings) == (1, [], [])
    assert [post["title"] for post in webhook.posts] == ["Alert: line / west: image drift"]
    assert site.sql("SELECT segment, severity FROM incidents WHERE closed IS NULL ORDER BY id") == [
        ("east", "notice"),
        ("west", "page"),
    ]


@pytest.mark.usefixtures("quick_publishing")
def test_a_ledger_of_format_3_keeps_its_estimates_classes_and_labels(tmp_path):
    site = LoggedSite(tmp_path, window=5, retention="never")
    site.state.mkdir()
    execute(
        site.config.ledger, lzma.decompress((FIXTURES / "ledger-3.sql.xz").read_bytes()).decode()
    )
    assert [
        (w["severity"], w["impact"]["harmful"], w["n_labelled"], w["measured_accuracy"])
        for w in site.history()
    ] == [("none", False, 40, 0.95), ("page", True, 5, None)]

    (tmp_path / "labels.csv").write_text("id,label\n102-5,3\n")  # which the model called an owl
    command("labels", site.path, tmp_path / "labels.csv")
    site.log(5, blur=True, columns={"request": ["late", *"abcd"], "p": [[0, 0, 1, 0]] * 5})
    site.run()
    assert [(w["n_labelled"], w["n_correct"]) for w in site.history()] == [(40, 38), (6, 3), (1, 1)]


@pytest.mark.usefixtures("quick_publishing")
def test_a_ledger_of_format_4_keeps_its_waiting_file_and_knows_copies(tmp_path):
    site = Site(tmp_path, pattern="{segment}/**", silence="never")
    shutil.copy(FIXTURES / "reference-1.ref", tmp_path / "line.ref")
    site.state.mkdir()
    execute(
        site.config.ledger, lzma.decompress((FIXTURES / "ledger-4.sql.xz").read_bytes()).decode()
    )
    assert [(w["segment"], w["n_images"]) for w in site.history()] == [("east", 10)]
    assert "healthy-012.bmp" in command("unreadable", site.path).out

    save_bitmaps(scenes(13, 80, (64, 48)), site.incoming / "east", "healthy", NOON + 2 * HOUR)
    outcome = site.run(NOON + 3 * HOUR)
    assert (outcome.n_taken, outcome.n_copies, outcome.n_waiting) == (1, 12, 3)


def test_a_newer_format_is_refused(tmp_path):
    Ledger(location := f"{tmp_path}/l.db").close()
    execute(location, f"UPDATE {VERSION_TABLE} SET version_num = '12'")
    with pytest.raises(DriftguardError, match="format 12, from a newer driftguard"):
        Ledger(location)


def test_a_file_that_is_no_ledger_is_refused_and_left_alone(tmp_path):
    (path := tmp_path / "notes.txt").write_text("not a database " * 100)
    with pytest.raises(DriftguardError, match="cannot open the ledger"):
        Ledger(str(path))
    assert path.read_text() == "not a database " * 100


def test_another_programs_tables_are_not_touched(tmp_path):
    execute(location := f"{tmp_path}/l.db", "CREATE TABLE windows (width)")
    before = Path(location).read_bytes()
    with pytest.raises(DriftguardError, match="windows already exists"):
        Ledger(location)
    assert Path(location).read_bytes() == before
