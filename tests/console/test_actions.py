"""The console's buttons, and the commands that share their code."""

import sys

import pytest

from driftguard.cli.main import main
from driftguard.monitoring.ledger.database import Ledger
from tests.console.served import ODD, states, submit

INCIDENT = "/incidents/1"


def logged(client):
    segment = client.get("/api/segment", params={"monitor": "line", "segment": ODD}).json()
    return [entry["action"] for entry in reversed(segment["actions"])]


def in_use(client):
    segment = client.get("/api/segment", params={"monitor": "line", "segment": ODD}).json()
    return next((v["version"], v["n_images"]) for v in segment["versions"] if v["in_use"])


@pytest.fixture
def run(site, monkeypatch, capsys):
    def run(group, command, *words):
        monkeypatch.setattr(sys, "argv", ["driftguard", group, command, str(site.path), *words])
        with pytest.raises(SystemExit) as ended:
            main()
        assert ended.value.code == 0
        return capsys.readouterr().out

    return run


def test_acknowledging_and_snoozing(client, run):
    assert 'role="status">Acknowledged.' in submit(client, INCIDENT, "acknowledge").text
    assert "Snoozed until" in submit(client, INCIDENT, "snooze", duration="8h").text
    assert "acknowledged" in (listed := run("alerts", "list")) and "snooze of" in listed
    assert "Ended the snooze" in submit(client, INCIDENT, "snooze", duration="0s").text
    assert logged(client) == ["acknowledge", "snooze", "snooze"]
    assert run("alerts", "log").count("console, from 127.0.0.1") == 3


def test_accepting_closes_the_incident_and_can_be_rolled_back(site, client):
    done = submit(client, INCIDENT, "accept")
    assert "Accepted windows 3 as version 2" in done.text and "will miss small shifts" in done.text
    assert in_use(client) == (2, 20) and states(client)[ODD] == "healthy"
    again = {"url": done.history[0].url, "content": done.history[0].request.content}
    assert client.post(**again).status_code == 409

    back = submit(client, INCIDENT, "roll-back")
    assert in_use(client) == (1, 120) and logged(client) == ["accept", "roll back"]
    again = {"url": back.history[0].url, "content": back.history[0].request.content}
    assert "version 2 is no longer in use" in client.post(**again).text


def test_a_false_alarm_is_closed_recorded_and_offered_to_the_reference(client):
    done = submit(client, INCIDENT, "false-alarm")
    incident = client.get(f"/api{INCIDENT}").json()
    assert incident["false_alarm"] and incident["closed"] and incident["windows"] == [3]
    assert "Add to the reference" in done.text
    assert "Add to the reference" not in submit(client, INCIDENT, "accept").text
    assert in_use(client) == (2, 140)


def test_a_false_alarm_that_was_none_pages_again(site, client, run, webhook):
    assert "versions accept" in run("alerts", "false-alarm")
    site.configure(alerts=[webhook.url], start="2000-01-01")
    for file in site.incoming.rglob("*.png"):
        file.unlink()
    site.add(20, ODD, blur=True)
    site.run()
    assert states(client)[ODD] == "fault" and webhook.posts[-1]["type"] == "failure"
    assert "Add to the reference" not in client.get(INCIDENT).text  # which would close this one


def test_commands_are_logged_too(client, run):
    run("alerts", "acknowledge")
    run("versions", "accept", "3", "--add")
    run("versions", "rollback", "--segment", ODD)
    run("versions", "promote", "2", "--segment", ODD)
    assert logged(client) == ["acknowledge", "accept", "roll back", "promote"]
    assert [a["actor"] for a in client.get(f"/api{INCIDENT}").json()["actions"]] == [
        "command line"
    ] * 2


def test_an_action_gives_way_to_a_pass(site, client, monkeypatch):
    monkeypatch.setattr("driftguard.console.acting.PATIENCE_SECONDS", 0.3)
    with Ledger(site.config.ledger) as ledger, ledger.lock("line"):
        refused = submit(client, INCIDENT, "false-alarm")
        assert refused.status_code == 409 and "try again shortly" in refused.text
        assert submit(client, INCIDENT, "acknowledge").status_code == 200
    assert logged(client) == ["acknowledge"]


def test_a_wrong_duration_changes_nothing(client):
    assert submit(client, INCIDENT, "snooze", duration="soon").status_code == 409
    assert logged(client) == []
