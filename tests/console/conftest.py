import shutil

import pytest

from tests.console.served import plant, served
from tests.monitored_site import MINUTE, Site
from tests.reporting.conftest import browser, page  # noqa: F401


@pytest.fixture(scope="session")
def broken_plant(tmp_path_factory):
    """For tests that only look."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("driftguard.monitoring.publishing.publish_window", lambda *_, **__: None)
        return plant(tmp_path_factory.mktemp("plant"), timezone="Asia/Tokyo")


@pytest.fixture
def site(broken_plant, tmp_path, monkeypatch):
    """A copy to act on."""
    monkeypatch.setattr("driftguard.monitoring.publishing.publish_window", lambda *_, **__: None)
    # The original's last pass may be as old as this run of the tests.
    monkeypatch.setattr("driftguard.monitoring.fleet.LEAST_PATIENCE", 50 * MINUTE)
    shutil.copytree(broken_plant.folder, tmp_path, dirs_exist_ok=True)
    copy = Site(tmp_path, segments=["east"], window=20, timezone="Asia/Tokyo")
    for _ in range(20):
        copy.pictures(0)  # or it would make the original's images again
    return copy


@pytest.fixture
def client(site):
    with served(site) as client:
        yield client
