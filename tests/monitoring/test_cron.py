"""Prefect starts a pass at just the times that the console expects one."""

import random
from datetime import UTC, datetime
from itertools import islice

import pytest
from cronsim import CronSim
from prefect._vendor.croniter import croniter  # which its scheduler uses

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.cron import checked, for_prefect

START = datetime(2026, 1, 1, tzinfo=UTC)
TERMS = [
    "0 */20 5/20 5-5/2 10-50/15 59/5 05-5 1-9/2/2",
    "3 */12 1/6 23/2 4-4 6-8",
    "* * * */2 */1 1-31 L LW L/2 31 15 2/10 1-7 9-9",
    "* * * 2 JAN-MAR */3 feb/2 DEC/2 3-3 mar-3",
    "* * * 7 0-7 5-7 mon-fri */2 */1 1/2 MON#2 7#1 5L SUN 7/2 0-0 7-7 SUN-7 6-7",
]


def test_a_line_is_refused_or_means_the_same_to_prefect():
    chance, accepted = random.Random(0), 0
    for _ in range(300):
        terms = (chance.choices(each.split(), k=chance.choice([1, 1, 2])) for each in TERMS)
        line = " ".join(map(",".join, terms))
        try:
            theirs, day_or = for_prefect(checked(line))
        except DriftguardError:
            continue
        accepted += 1
        ticks = croniter(theirs, START, day_or=day_or).all_next(datetime)
        assert [*islice(ticks, 40)] == [*islice(CronSim(line, START), 40)], (line, theirs)
    assert accepted > 100


def test_an_ordinary_line_reaches_prefect_as_it_is():
    assert for_prefect(line := "*/10 6-22 * * Mon-Fri") == (line, True)


@pytest.mark.parametrize("line", ["0 0 3 * * *", "0 3 LW * *", "0 3 * * 5L", "0 3 31 2 1"])
def test_what_prefect_cannot_do_is_refused(line):
    with pytest.raises(DriftguardError):
        checked(line)
