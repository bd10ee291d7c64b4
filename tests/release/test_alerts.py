"""The `alerts` commands, and the keys that decide who is told when."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.release.plant import message_types


def run_later(plant, *options):
    time.sleep(1)  # the shortest period that a key takes
    plant.run(*options)


@pytest.fixture
def make_silent_plant(make_plant, webhook):
    """Silence is the cheapest incident. It opens in the next `run_later`."""

    def make(**keys):
        plant = make_plant(alerts=[webhook.url], silence="1s", **keys)
        plant.command("versions list", "--monitor", "line")
        return plant

    return make


def test_a_test_message_goes_to_every_channel(make_plant, webhook, monkeypatch):
    monkeypatch.setenv("LINE_WEBHOOK", f"{webhook.url}second")
    plant = make_plant(monitors=("line", "other"), alerts=[webhook.url, "${LINE_WEBHOOK}"])
    plant.command("alerts test", "--monitor", "line")
    assert [{"title", "message", "type"} <= set(post) for post in webhook.posts] == [True] * 2
    webhook.failing = True
    printed = plant.command("alerts test", exits=1)
    assert webhook.url not in printed.out + printed.err


def test_reminders_go_on_until_acknowledged(make_silent_plant, webhook):
    plant = make_silent_plant(segments=("east", "west"), remind="never")
    run_later(plant)
    plant.run()
    (opening,) = webhook.posts
    assert all(segment in opening["message"] for segment in ("east", "west"))
    listed = plant.command("alerts list", "--monitor", "line").out
    assert all(word in listed for word in ("silence", "east", "west"))

    plant.configure(remind="1s")
    plant.command("alerts acknowledge", "--monitor", "line", "--segment", "east")
    run_later(plant)
    _, reminder = webhook.posts
    assert ("east" in reminder["message"], "west" in reminder["message"]) == (False, True)

    plant.command("alerts acknowledge")
    run_later(plant)
    plant.configure(silence="never")
    plant.run()
    assert message_types(webhook) == ["failure", "failure", "success"]


def test_a_snooze_holds_the_opening_back_until_it_ends(make_silent_plant, webhook):
    plant = make_silent_plant(segments=("east", "west"))
    east = ["--monitor", "line", "--segment", "east"]
    plant.command("alerts snooze", "2h")
    plant.command("alerts snooze", "1h30m", *east)
    run_later(plant)
    assert (plant.open_incidents(), webhook.posts) == (2, [])

    plant.command("alerts snooze", "0s")
    plant.run()
    plant.command("alerts snooze", "0s", *east)
    plant.run()
    assert ["east" in post["message"] for post in webhook.posts] == [False, True]


def test_a_trial_records_incidents_and_tells_them_when_it_ends(make_silent_plant, webhook):
    plant = make_silent_plant(trial=True)
    run_later(plant)
    assert (plant.open_incidents(), webhook.posts) == (1, [])
    plant.configure(trial=False)
    plant.run()
    assert message_types(webhook) == ["failure"]


def test_only_working_hours_count_as_silence(make_silent_plant):
    day_off = f"{datetime.now(UTC) + timedelta(days=3):%a}"
    plant = make_silent_plant(working_hours=f"{day_off} 08:00-18:00")
    run_later(plant)
    assert plant.open_incidents() == 0
    plant.configure(working_hours=["Mon-Sun 06:00-18:00", "Mon-Sun 18:00-06:00"])
    plant.run()
    assert plant.open_incidents() == 1
