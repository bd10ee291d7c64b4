"""Faults of every kind, thrown together at a running monitor."""

import itertools
import os
import random
import sqlite3
from contextlib import ExitStack, contextmanager, suppress

import pytest
from sqlalchemy import Engine, event
from sqlalchemy.exc import OperationalError

from driftguard.monitoring.references.copies import load_reference
from driftguard.monitoring.run import run_monitor
from tests.denials import bound_by_permissions
from tests.monitored_site import DAY, HOUR, MINUTE, NOON, Site, names
from tests.monitoring.test_failures import Killed

pytestmark = pytest.mark.usefixtures("quick_publishing")
CAMERAS, PASSES = ["east", "north", "west"], 8


class Mischief:
    """Each fault lasts for one pass."""

    def __init__(self, site, webhook, rng):
        self.site, self.webhook, self.rng = site, webhook, rng
        self.paths, self.now, self.clock_error = [], NOON, 0 * DAY

    def faults(self):
        return [
            self.files_without_permission,
            self.folder_without_permission,
            self.reference_away,
            self.stored_copy_cut_short,
            self.files_copied_again,
            self.file_half_written,
            self.clock_a_year_ahead,
            self.channel_down,
            self.killed,
            self.disk_full,
        ]

    def files_without_permission(self):
        return _locked(self.rng.sample(self.paths[-15:], 4))

    def folder_without_permission(self):
        return _locked([self.site.incoming / self.rng.choice(CAMERAS)])

    @contextmanager
    def reference_away(self):
        file = self.site.folder / f"references/{self.rng.choice(CAMERAS)}.ref"
        away = file.rename(self.site.folder / "away")
        yield
        away.rename(file)

    @contextmanager
    def stored_copy_cut_short(self):
        for copy in self.site.state.glob("references/*"):
            os.truncate(copy, 1000)
        load_reference.cache_clear()
        yield

    @contextmanager
    def files_copied_again(self):
        for path in self.paths:
            os.utime(path, ((self.now - MINUTE).timestamp(),) * 2)
        yield

    @contextmanager
    def file_half_written(self):
        whole = (path := self.paths[-1]).read_bytes()
        path.write_bytes(whole[:200])
        os.utime(path, (self.now.timestamp(),) * 2)
        yield
        path.write_bytes(whole)
        os.utime(path, (self.now.timestamp() + 1,) * 2)

    @contextmanager
    def clock_a_year_ahead(self):
        self.clock_error = 365 * DAY
        yield
        self.clock_error = 0 * DAY

    @contextmanager
    def channel_down(self):
        self.webhook.failing = True
        yield
        self.webhook.failing = False

    def killed(self):
        return _commits_fail(self.rng.randrange(12), Killed())

    def disk_full(self):
        full = sqlite3.OperationalError("database or disk is full")
        return _commits_fail(self.rng.randrange(12), OperationalError("COMMIT", None, full))


@contextmanager
def _locked(paths):
    modes = [path.stat().st_mode for path in paths]
    for path in paths:
        path.chmod(0)
    yield
    for path, mode in zip(paths, modes, strict=True):
        path.chmod(mode)


@contextmanager
def _commits_fail(after, error):
    commits = itertools.count()

    def note_writes(connection, cursor, statement, *_):
        connection.info["written"] = connection.info.get("written") or not statement.startswith(
            ("SELECT", "BEGIN", "PRAGMA")
        )

    def before_commit(connection):
        if connection.info.pop("written", False) and next(commits) >= after:
            raise error

    listeners = [(Engine, "before_cursor_execute", note_writes), (Engine, "commit", before_commit)]
    for listener in listeners:
        event.listen(*listener)
    yield
    for listener in listeners:
        event.remove(*listener)


@pytest.mark.parametrize("seed", range(2))
def test_every_image_counts_once_and_every_page_arrives(tmp_path, webhook, monkeypatch, seed):
    monkeypatch.setattr("driftguard.monitoring.alerting.outage_notes.SHARED_MEMORY", str(tmp_path))
    site = Site(tmp_path, segments=CAMERAS, alerts=[webhook.url], retention="30d")
    rng = random.Random(seed)
    mischief = Mischief(site, webhook, rng)
    breaks_at = dict(zip(rng.sample(CAMERAS, 2), (2, 4), strict=True))
    site.run(NOON)
    for index in range(PASSES):
        mischief.now += HOUR
        for camera in CAMERAS:
            blur = index >= breaks_at.get(camera, PASSES)
            mischief.paths += site.add(5, camera, blur, at=mischief.now - 10 * MINUTE)
        with ExitStack() as faults:
            for fault in sorted(rng.sample(mischief.faults(), 3), key=_locks_come_last):
                faults.enter_context(fault())
            with bound_by_permissions(), suppress(Killed):
                run_monitor(site.config, "line", now=mischief.now + mischief.clock_error)
    for hours in (1, 2):
        assert site.run(mischief.now + hours * HOUR).warnings == []

    assert site.judged_names() == names(mischief.paths)
    assert site.sql("SELECT count(*) FROM images") == [(len(mischief.paths),)]
    drifts = site.sql("SELECT segment, closed FROM incidents WHERE kind = 'drift' ORDER BY segment")
    assert drifts == [(camera, None) for camera in sorted(breaks_at)]
    assert site.sql("SELECT DISTINCT kind FROM incidents WHERE closed IS NULL") == [("drift",)]
    assert site.sql("SELECT count(*) FROM alerts WHERE delivered IS NULL") == [(0,)]
    told = {each["incident"] for post in webhook.posts for each in post["incidents"]}
    assert told >= {
        number for (number,) in site.sql("SELECT id FROM incidents WHERE closed IS NULL")
    }


def _locks_come_last(fault):
    return "permission" in fault.__name__, "folder" in fault.__name__
