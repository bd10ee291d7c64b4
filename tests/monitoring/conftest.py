import pytest

from tests.monitored_site import Site
from tests.monitoring.vendors import Vendors


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def quick_publishing(monkeypatch):
    """Drawing takes most of a small pass's time; test_publishing.py and others have it real."""
    monkeypatch.setattr("driftguard.rendering.report.render_report", lambda *_: "report")
    monkeypatch.setattr("driftguard.monitoring.publishing.publish_window", lambda *_, **__: None)


@pytest.fixture
def vendors(monkeypatch):
    """Nothing waits for a rate limit, and no request leaves this machine."""
    monkeypatch.setattr("driftguard.monitoring.alerting.pacing.sleep", lambda _: None)
    monkeypatch.setattr("apprise.URLBase.throttle", lambda *_, **__: None)
    with Vendors().standing_in(monkeypatch) as vendors:
        yield vendors
    assert vendors.faults == []


@pytest.fixture
def blocks(monkeypatch):
    """Prefect's blocks by slug, in place of a server that holds them."""
    saved = {}
    monkeypatch.setattr("driftguard.monitoring.alerting.blocks.load_block", saved.__getitem__)
    return saved
