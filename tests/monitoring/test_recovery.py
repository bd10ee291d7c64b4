"""Whatever happens to a pass, the next one loses no image or alert and counts none twice."""

import itertools
import shutil
from pathlib import Path

import pytest

from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.monitor_pass import MonitorPass
from driftguard.monitoring.run import run_monitor
from tests.monitored_site import Site, names
from tests.monitoring import doomed


@pytest.fixture(params=["sqlite", "postgresql"])
def site_with_either_ledger(request, tmp_path, webhook):
    top = {"ledger": request.getfixturevalue("postgres_url")} if request.param != "sqlite" else {}
    return Site(tmp_path, top, alerts=[webhook.url])


def assert_the_next_run_puts_it_right(site, paths, webhook, most_alerts=1):
    outcome = site.run()
    assert not outcome.busy
    assert not outcome.warnings
    assert site.judged_names() == names(paths)
    assert all(Path(window["report"]).exists() for window in site.history())
    assert len(list(site.state.glob("evidently/*/snapshots/*.json"))) == len(paths) // 10
    assert site.sql("SELECT count(*) FROM incidents") == [(1,)]
    titles = [post["title"] for post in webhook.posts if post["kind"] != "ledger"]
    assert 1 <= len(titles) <= most_alerts
    assert set(titles) == {"Alert: line: image drift"}
    of_the_ledger = [post["event"] for post in webhook.posts if post["kind"] == "ledger"]
    assert of_the_ledger in ([], ["opened", "closed"])


def start_afresh(site, webhook):
    shutil.rmtree(site.state)
    webhook.posts.clear()


def test_kill_before_each_lasting_step(site, webhook):
    site.configure(alerts=[webhook.url])
    paths, repeated = site.add(10, blur=True), 0
    for steps in itertools.count():
        code = doomed.exit_code(doomed.start(doomed.run_until_killed, site.path, steps))
        assert_the_next_run_puts_it_right(site, paths, webhook, most_alerts=2)
        repeated += len(webhook.posts) - 1
        start_afresh(site, webhook)
        if code != doomed.KILLED:
            break
    assert code == 0
    assert steps > 12
    assert repeated == 1  # when the kill falls between sending and writing that down


def test_repeated_kills_leave_no_lock_in_postgresql(tmp_path, postgres_url, webhook):
    site = Site(tmp_path, {"ledger": postgres_url}, alerts=[webhook.url])
    paths = site.add(20, blur=True)
    for steps in (0, 2, 4, 3, 2):
        process = doomed.start(doomed.run_until_killed, site.path, steps)
        assert doomed.exit_code(process) == doomed.KILLED
    assert not site.run().busy
    assert site.judged_names() == names(paths)
    still_open = site.sql("SELECT kind FROM incidents WHERE closed IS NULL")
    assert still_open == [("drift",)]
    assert "Alert: line: image drift" in {post["title"] for post in webhook.posts}


def test_a_disk_that_fills_up(site, webhook):
    site.configure(alerts=[webhook.url])
    paths = site.add(10, blur=True)
    site.run()
    sizes = {path.stat().st_size for path in site.state.rglob("*") if path.is_file()}
    for size in [1, *sorted(sizes)[-4:]]:
        start_afresh(site, webhook)
        process = doomed.start(doomed.run_on_a_full_disk, site.path, size * 9 // 10)
        assert doomed.exit_code(process) == 1
        assert_the_next_run_puts_it_right(site, paths, webhook)


def test_a_disk_that_is_full_when_images_arrive(site, webhook):
    site.configure(alerts=[webhook.url])
    paths = site.add(5, blur=True)
    site.run()
    paths += site.add(5, blur=True)
    for size in (0, Path(site.config.ledger).stat().st_size):
        assert doomed.exit_code(doomed.start(doomed.run_on_a_full_disk, site.path, size)) == 1
    assert_the_next_run_puts_it_right(site, paths, webhook)


def test_runs_that_start_together_on_a_new_ledger(site_with_either_ledger, webhook):
    site, barrier = site_with_either_ledger, doomed.PROCESSES.Barrier(3)
    paths = site.add(20, blur=True)
    processes = [doomed.start(doomed.run, site.path, barrier) for _ in range(3)]
    assert list(map(doomed.exit_code, processes)) == [0, 0, 0]
    assert_the_next_run_puts_it_right(site, paths, webhook)


def test_a_second_run_leaves_at_once_and_other_monitors_go_on(site_with_either_ledger):
    config = site_with_either_ledger.config
    with MonitorPass(config, "line"), Ledger(config.ledger) as ledger, ledger.lock("other"):
        assert run_monitor(config, "line").busy
    assert not run_monitor(config, "line").busy
