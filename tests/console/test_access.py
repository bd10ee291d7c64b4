"""Where the console listens, and whom it answers."""

import re
import socket
import subprocess
import sys

import httpx
import pytest

from driftguard import DriftguardError
from driftguard.console import listening
from driftguard.console.access import TOKEN_VARIABLE, Access
from tests.console.served import served, submit
from tests.monitored_site import Site
from tests.services import free_port

TOKEN = "correct horse battery"
ACKNOWLEDGE = "/incidents/1/acknowledge"


def key(client):
    return re.search(r'name="key" value="([^"]+)"', client.get("/incidents/1").text)[1]


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9", 200), ("[::1]", 200), ("drift.example", 400), ("10.1.2.3", 400), ("[", 400)],
)
def test_a_foreign_host_header_is_refused(client, host, status):
    assert client.get("/", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_request_from_another_site_does_nothing(client, headers):
    assert client.post(ACKNOWLEDGE, data={"key": key(client)}, headers=headers).status_code == 403
    assert client.get("/api/incidents/1").json()["acknowledged"] is None


def test_an_action_takes_a_post_with_the_pages_key(client):
    assert client.get(ACKNOWLEDGE).status_code == 405
    assert client.post(ACKNOWLEDGE).status_code == 403
    assert client.post(ACKNOWLEDGE, data={"key": "ünknown"}).status_code == 403
    assert client.post(ACKNOWLEDGE, data={"key": key(client), "a": "a" * 20_000}).status_code == 413
    assert client.get("/api/incidents/1").json()["acknowledged"] is None


@pytest.mark.parametrize("token", ["", "short"])
def test_any_other_address_needs_a_token(site, monkeypatch, token):
    monkeypatch.setenv(TOKEN_VARIABLE, token)
    with pytest.raises(DriftguardError, match="needs a token"), served(site, "0.0.0.0"):
        pass


def test_beyond_loopback_addresses_are_known_and_foreign_names_are_not(site, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    access = Access.of(site.config, "0.0.0.0")
    hosts = ("10.1.2.3:8300", socket.gethostname(), "drift.example")
    assert [access.knows_host(host) for host in hosts] == [True, True, False]
    assert TOKEN not in repr(access)


def test_a_token_guards_all_but_health_and_signing_in_leads_on(site, monkeypatch):
    monkeypatch.setenv("SHARED", TOKEN)
    site.path.write_text('console_token = "${SHARED}"\n' + site.path.read_text())
    paths = ("/", "/api/fleet", "/metrics", "/reports/line/000001.html", "/pictures/line/1/latest")
    with served(site) as client:
        assert {client.get(path).status_code for path in paths} == {401}
        assert client.get("/health").json() == {"status": "ok"}
        assert client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).is_success

        client.headers["Accept"] = "text/html"
        assert "not the token" in submit(client, "/incidents/1", "sign-in", token="no").text
        arrived = submit(client, "/incidents/1", "sign-in", token=TOKEN)
        assert (arrived.status_code, arrived.url.path) == (200, "/incidents/1")
        assert TOKEN not in str(arrived.history[0].headers) + arrived.text
        for elsewhere in ("//other.example/", "https://other.example/"):
            sent = client.post("/sign-in", data={"token": TOKEN, "wanted": elsewhere})
            assert sent.next_request.url.host == "127.0.0.1"


def test_a_token_applies_as_soon_as_it_is_set(site, client):
    assert client.head("/health").is_success and client.get("/").is_success
    site.path.write_text(f'console_token = "{TOKEN}"\n' + site.path.read_text())
    assert client.get("/").status_code == 401


def test_console_url_is_in_links_and_is_a_known_host(tmp_path, webhook):
    site = Site(
        tmp_path, {"console_url": "https://ops.example/drift/"}, alerts=[webhook.url], window=20
    )
    site.add(20, blur=True)
    site.run()
    links = re.findall(r"https?://\S+", webhook.posts[0]["message"])
    assert "https://ops.example/drift/reports/line/000001.html" in links
    with served(site) as client:
        for link in links:  # through a proxy that leaves the prefix on
            path = link.removeprefix("https://ops.example")
            assert client.get(path, headers={"Host": "ops.example"}).status_code == 200
        assert client.get("/drift").headers["location"] == "/drift/"


def test_a_taken_port_is_passed_over_unless_asked_for_and_the_new_one_is_kept(site, monkeypatch):
    monkeypatch.setattr(listening, "DEFAULT_PORT", taken := free_port())
    with socket.create_server(("127.0.0.1", taken)):
        with served(site, port=None, keep_port=True) as client:
            first = client.base_url.port
            assert first != taken and client.get("/health").is_success
        with pytest.raises(DriftguardError, match=f"port {taken}"), served(site, port=taken):
            pass
    with served(site, port=None) as client:
        assert client.base_url.port == first


def test_the_command_serves_without_torch_and_stops_cleanly(site):
    listing = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules))"
    program = f"{listing}\nfrom driftguard.cli.main import main; main()"
    command = [sys.executable, "-c", program, "console", site.path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[1]
            for path in ("", "incidents/1", "pictures/line/1/latest", "metrics"):
                assert httpx.get(f"{url}/{path}", trust_env=False, timeout=60).is_success
        finally:
            process.terminate()
        assert (process.communicate()[0].split()[-1], process.returncode) == ("False", 0)
