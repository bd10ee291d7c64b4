"""Windows, date folders and working hours."""

import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from driftguard.monitoring.config.date_folders import DateFolders
from driftguard.monitoring.config.working_hours import parse_shift, working_time
from driftguard.monitoring.windows.splitting import Entry, sample, split_into_windows
from tests.monitored_site import DAY, HOUR, MINUTE, NOON

BERLIN = ZoneInfo("Europe/Berlin")


def random_entries(rng):
    return [
        Entry(
            rng.randbytes(16),
            NOON + rng.randrange(-300, 300) * MINUTE,
            "name",
            problem=rng.choice([None, None, None, "cut short"]),
        )
        for _ in range(rng.randrange(60))
    ]


def test_every_entry_is_in_exactly_one_window():
    rng = random.Random(0)
    for _ in range(300):
        entries, size = random_entries(rng), rng.choice([5, 13, HOUR, 7 * MINUTE])
        closed_until = rng.choice([None, NOON])
        windows = split_into_windows(entries, size, closed_until)
        placed = [entry.key for window in windows for entry in window.entries]
        assert sorted(placed) == sorted(entry.key for entry in entries)
        assert [window.start for window in windows] == sorted(window.start for window in windows)
        for window in windows:
            if isinstance(size, int):
                readable = sum(entry.problem is None for entry in window.entries)
                assert window.full == (readable == size)
                assert window.full or window is windows[-1]
            else:
                assert not closed_until or window.end > closed_until
                assert all(entry.time < window.end for entry in window.entries)


def test_sampling_a_part_first_does_not_change_the_sample():
    rng = random.Random(1)
    for _ in range(100):
        early, late = random_entries(rng), random_entries(rng)
        assert sample(sample(early, 8) + late, 8) == sample(early + late, 8)


@pytest.mark.parametrize(
    ("layout", "folder", "span"),
    [
        ("%Y/%m/%d", "2026", ("2025-12-31T23", "2026-12-31T23")),
        ("%Y/%m/%d", "2026/02", ("2026-01-31T23", "2026-02-28T23")),
        ("%Y/%m/%d", "2026/03/29/deeper", ("2026-03-28T23", "2026-03-29T22")),
        ("*/date=%Y-%m-%d/%H", "east/date=2026-01-05/07", ("2026-01-05T06", "2026-01-05T07")),
        ("*/%Y%m%d", "east", None),
        ("%Y/%m/%d", "2026/13", None),
    ],
)
def test_the_time_that_a_folder_covers(layout, folder, span):
    expected = span and tuple(datetime.fromisoformat(time).replace(tzinfo=UTC) for time in span)
    assert DateFolders.parse(layout).span(folder, BERLIN) == expected


@pytest.mark.parametrize(
    ("shifts", "hours_a_week"),
    [
        ([], 168),
        (["mon - fri 8:00 \N{EN DASH} 18:00"], 50),
        (["Sat-Mon 22:00-06:00"], 24),
        (["Tue 06:00-14:00", "Tue 12:00-24:00"], 18),
    ],
)
def test_working_time(shifts, hours_a_week):
    parsed = [parse_shift(shift) for shift in shifts]
    assert working_time(parsed, BERLIN, NOON, NOON + 7 * DAY) == hours_a_week * HOUR
