"""A clock that is wrong for a while."""

from datetime import timedelta

import pytest

from tests.monitored_site import DAY, HOUR, MINUTE, NOON, Site, names

pytestmark = pytest.mark.usefixtures("quick_publishing")
YEAR = timedelta(days=365)


@pytest.mark.parametrize("images_leap_too", [False, True])
def test_a_year_ahead_for_some_passes_blinds_nothing_and_deletes_nothing(tmp_path, images_leap_too):
    site = Site(tmp_path, window="1h", retention="7d")
    paths = site.add(10, at=NOON)
    site.run(NOON + HOUR)
    paths += site.add(10, at=NOON + HOUR + images_leap_too * YEAR)
    for minutes in (5, 65):
        site.run(NOON + YEAR + HOUR + minutes * MINUTE)

    paths += site.add(10, blur=True, at=NOON + 3 * HOUR)
    (window,) = site.run(NOON + 4 * HOUR).windows
    assert (window.start, window.result.status) == (NOON + 3 * HOUR, "drift")
    assert site.judged_names() == names(paths)
    assert site.history()[-1]["window"] == window.number

    (silence,) = site.run(NOON + 4 * HOUR + DAY).incidents  # it is not put off for a year either
    assert silence.kind == "silence"


def test_a_pass_a_year_ahead_finds_no_silence_until_the_next_agrees(site):
    site.add(10, at=NOON)
    site.run(NOON + HOUR)
    assert site.run(NOON + YEAR).incidents == []
    (silence,) = site.run(NOON + YEAR + MINUTE).incidents
    assert silence.kind == "silence"


def test_a_year_behind_for_one_pass_has_no_window_deleted_early(tmp_path):
    site, paths = Site(tmp_path, retention="7d"), []
    for now in (NOON, NOON - YEAR, NOON + HOUR):
        paths += site.add(10, at=NOON - HOUR)
        site.run(now)
    assert site.judged_names() == names(paths)


def test_after_a_long_pause_old_windows_go_once_the_clock_has_kept_to_its_time(tmp_path):
    site = Site(tmp_path, retention="30d", silence="never")
    site.add(10, at=NOON)
    kept = []
    for days in (1, 100, 102, 104, 106, 108):
        site.run(NOON + days * DAY)
        kept.append(len(site.history()))
    assert kept == [1, 1, 1, 1, 1, 0]


def test_a_monitor_that_runs_monthly_still_deletes(tmp_path):
    site = Site(tmp_path, retention="45d", silence="never")
    site.add(10, at=NOON)
    for days in (1, 31, 61, 91):
        site.run(NOON + days * DAY)
    assert site.history() == []
