import pytest

from tests.monitored_site import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def quick_publishing(monkeypatch):
    """Drawing takes most of a small pass's time; test_publishing.py and others have it real."""
    monkeypatch.setattr("driftguard.rendering.report.render_report", lambda *_: "report")
    monkeypatch.setattr("driftguard.monitoring.publishing.publish_window", lambda *_, **__: None)
