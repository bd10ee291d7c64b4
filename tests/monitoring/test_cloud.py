"""Monitors on S3 and PostgreSQL."""

import io
import socket
import socketserver
import threading
from contextlib import suppress
from select import select
from urllib.parse import urlsplit

import pytest

from driftguard.monitoring.monitor_pass import MonitorPass
from driftguard.monitoring.run import run_monitor
from driftguard.monitoring.sources.shards import score_in_process
from tests.monitored_site import DAY, HOUR, NOON, Site, healthy_reference, scoring_with
from tests.services import HOST, PASSWORD


def upload(bucket, site, keys, blur=False):
    urls = []
    for key, image in zip(keys, site.pictures(len(keys), blur), strict=True):
        image.save(buffer := io.BytesIO(), "PNG")
        urls.append(bucket.put(key, buffer.getvalue()))
    return urls


@pytest.fixture
def link(minio, monkeypatch):
    """The way to MinIO, which drops every connection while `cut` is set."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            address = HOST, urlsplit(minio.endpoint).port
            with suppress(OSError), socket.create_connection(address) as store:
                other = {self.request: store, store: self.request}
                while True:
                    end = select(other, [], [])[0][0]
                    if server.cut or not (data := end.recv(65536)):
                        return
                    other[end].sendall(data)

    with socketserver.ThreadingTCPServer((HOST, 0), Relay) as server:
        server.cut, server.daemon_threads = False, True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{HOST}:{server.server_address[1]}")
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
        yield server
        server.shutdown()


def test_a_worker_with_no_lasting_disk(tmp_path, minio, postgres_url, webhook, monkeypatch):
    monkeypatch.setenv("LEDGER", postgres_url)
    healthy_reference().save(f"{minio.url}/references/east.ref")

    def new_worker(name):
        return Site(
            tmp_path / name,
            {"ledger": "${LEDGER}", "state": f"{minio.url}/state"},
            source=f"{minio.url}/in",
            reference=f"{minio.url}/references/{{segment}}.ref",
            pattern="{segment}/*",
            alerts=[webhook.url],
        )

    first, second = new_worker("first"), new_worker("second")
    urls = upload(minio, first, [f"in/east/a[{n}].png" for n in range(6)], blur=True)
    assert first.run().n_waiting == 6
    urls += upload(minio, first, [f"in/east/b{n}.png" for n in range(4)], blur=True)
    outcome = second.run()
    assert not outcome.warnings
    assert second.judged_names() == sorted(urls)
    assert minio.filesystem.exists(outcome.windows[0].report)
    assert [post["title"] for post in webhook.posts] == ["Alert: line / east: image drift"]


@pytest.mark.usefixtures("quick_publishing")
def test_an_outage_before_or_during_a_pass_skips_and_loses_nothing(
    site, minio, link, webhook, monkeypatch
):
    monkeypatch.setattr("driftguard.monitoring.sources.shards.IMAGES_PER_SHARD", 8)
    site.configure(source=f"{minio.url}/in", settle="0s", alerts=[webhook.url])
    urls = upload(minio, site, [f"in/{n}.png" for n in range(20)], blur=True)

    def cut_after_one_shard(shards):
        for scores in score_in_process(shards):
            link.cut = True
            yield scores

    for _ in ("during", "before"):
        error = run_monitor(site.config, "line", steps=scoring_with(cut_after_one_shard)).error
        assert minio.url in error
        assert PASSWORD not in error
    link.cut = False
    assert site.run().n_taken == 12
    assert site.judged_names() == sorted(urls)
    assert len(webhook.posts) == 1


def test_each_version_of_an_overwritten_object_counts_once(site, minio):
    site.configure(source=f"{minio.url}/in")
    for _ in range(2):
        upload(minio, site, ["in/latest.png"])
        assert [site.run().n_taken, site.run().n_taken] == [1, 0]
    upload(minio, site, ["in/latest.png"])
    with MonitorPass(site.config, "line") as steps:
        steps.pull()
        upload(minio, site, ["in/latest.png"])
        assert steps.score() == 1
    assert site.run().n_taken == 0


def test_date_folders_in_a_bucket(site, minio):
    site.configure(source=f"{minio.url}/in", date_folders="date=%Y-%m-%d")
    upload(minio, site, ["in/date=2026-03-01/a.png"])
    assert site.run(NOON).n_taken == 1
    upload(minio, site, ["in/date=2026-03-02/b.png", "in/date=2025-03-02/c.png"])
    assert [site.run(NOON + later).n_taken for later in (HOUR, 2 * HOUR, DAY)] == [1, 0, 1]


def test_a_refused_database_password_is_an_error_that_does_not_show_it(tmp_path, postgres_url):
    site = Site(tmp_path, {"ledger": postgres_url.replace(PASSWORD, "wrong-password")})
    error = run_monitor(site.config, "line").error
    assert "cannot open the ledger" in error
    assert "wrong-password" not in error
