import os
import re
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest
import requests

from driftguard import DriftguardError
from driftguard.pipeline.serving import servers
from tests.pipeline.shared_server import DRIFTGUARD, Api, eventually
from tests.services import HOST, free_port

pytest_plugins = ["tests.pipeline.shared_server"]


@contextmanager
def serving(site, *options, **environment):
    """Gives the process, and the two addresses that it printed."""
    with subprocess.Popen(
        [*DRIFTGUARD, "serve", site.path.name, *options],
        cwd=site.folder,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
        start_new_session=True,
    ) as process:
        try:
            yield process, [process.stdout.readline().split()[1] for _ in range(2)]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def have_ended(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(is_alive, processes))


def states(api, site):
    return {run["id"]: run["state_type"] for run in api.runs_of(site.name)}


def test_with_its_own_servers_it_survives_kill_9_and_stops_cleanly(make_site, webhook, tmp_path):
    site = make_site(alerts=[webhook.url], interval="1h")
    site.add(20, blur=True)
    ports = free_port(), free_port()
    options = f"--prefect-port={ports[0]}", f"--evidently-port={ports[1]}"
    home = str(tmp_path / "prefect")

    with serving(site, *options, PREFECT_HOME=home) as (process, (prefect, evidently)):
        assert (prefect, evidently) == tuple(f"http://{HOST}:{port}" for port in ports)
        api, console = Api(f"{prefect}/api"), process.stdout.readline().split()[1]
        (cut_short,) = eventually(
            lambda: [run for run, state in states(api, site).items() if state == "PENDING"]
        )
        children = descendants(process)
        os.killpg(process.pid, signal.SIGKILL)  # with the pass; the servers are in other groups
    eventually(lambda: have_ended(children))

    with serving(site, *options, PREFECT_HOME=home) as (process, _):
        eventually(lambda: {"COMPLETED", "CANCELLED", "FAILED"} & set(states(api, site).values()))
        assert "COMPLETED" in states(api, site).values()
        assert states(api, site)[cut_short] == "CRASHED"
        assert [post["title"] for post in webhook.posts] == [f"Alert: {site.name}: image drift"]
        assert process.stdout.readline().split()[1] == console
        links = re.findall(r"http\S+", webhook.posts[0]["message"])
        assert links and all(link.startswith(console) for link in links)
        assert all("blurred" in requests.get(link, timeout=120).text for link in links)
        assert requests.get(f"{prefect}/ui-settings", timeout=120).json()["api_url"] == api.url
        (project,) = eventually(lambda: Api(f"{evidently}/api").get("projects"))
        assert site.name in project["name"]
        assert (
            api.get(f"deployments/name/driftguard/{site.name}")["schedules"][0]["schedule"][
                "interval"
            ]
            == 3600
        )

        children = descendants(process)
        process.terminate()
        assert process.wait(300) == 0
        eventually(lambda: have_ended(children), seconds=30)


def test_it_uses_the_configured_servers(prefect_api, make_site, webhook):
    remote = webhook.http_url.replace("://", "://me:hunter2@")
    site = make_site(top={"workspace": remote}, cron="0 3 1 1 *", timezone="Europe/Berlin")

    def deployment():
        return prefect_api.get(f"deployments/name/driftguard/{site.name}")

    with serving(site) as (process, addresses):
        assert addresses == [prefect_api.url.removesuffix("/api"), webhook.http_url]
        schedule = deployment()["schedules"][0]["schedule"]
        assert (schedule["cron"], schedule["timezone"]) == ("0 3 1 1 *", "Europe/Berlin")
        assert deployment()["parameters"] == {"config": str(site.path), "monitor": site.name}

        eventually(lambda: "PENDING" in states(prefect_api, site).values())
        run = prefect_api.post(f"deployments/{deployment()['id']}/create_flow_run", name="second")
        prefect_api.post(f"flow_runs/{run['id']}/set_state", state={"type": "PENDING"})
        assert states(prefect_api, site)[run["id"]] == "CANCELLED"

        namesake = site.path.with_name("other.toml")
        namesake.write_text(site.path.read_text())
        refused = subprocess.run([*DRIFTGUARD, "serve", namesake], capture_output=True, text=True)
        assert refused.returncode == 1
        assert f"already watches {site.path}" in refused.stderr

        children = descendants(process)
        os.killpg(process.pid, signal.SIGINT)  # as Ctrl-C does
        assert process.wait(300) == 0
        eventually(lambda: have_ended(children), seconds=30)
    assert deployment()["paused"]


def test_a_port_in_use_is_named_with_its_flag(monkeypatch, tmp_path):
    monkeypatch.setattr(servers, "_PORT_SECONDS", 0)
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        with (
            pytest.raises(DriftguardError, match=f"port {port}.*--evidently-port"),
            servers.evidently_ui(port, str(tmp_path)),
        ):
            pass


def test_a_configured_server_that_fails_gives_one_line(make_site, webhook):
    site = make_site(top={"workspace": webhook.http_url})
    done = subprocess.run(
        [*DRIFTGUARD, "serve", site.path],
        env=os.environ | {"PREFECT_API_URL": f"{webhook.http_url}api"},  # it answers no GET
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.startswith("Error: cannot work with the Prefect server at")
