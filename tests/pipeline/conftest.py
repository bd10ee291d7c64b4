import uuid

import pytest

from tests.logged_site import LoggedSite
from tests.monitored_site import Site


class NamedSite(Site):
    """Its monitor has a name of its own, which tells its events and deployments from others'."""

    def __init__(self, folder, **keys):
        self.name = f"line-{uuid.uuid4().hex[:8]}"
        super().__init__(folder, **keys)

    def configure(self, **keys):
        super().configure(**keys)
        self.path.write_text(self.path.read_text().replace(".line]", f".{self.name}]"))


@pytest.fixture
def make_site(tmp_path):
    return lambda **keys: NamedSite(tmp_path / uuid.uuid4().hex[:8], **{"window": 20} | keys)


class NamedLoggedSite(NamedSite, LoggedSite):
    pass


@pytest.fixture
def make_logged_site(tmp_path):
    """Its floor is out of reach, so every window's status is ok."""
    return lambda **keys: NamedLoggedSite(
        tmp_path / uuid.uuid4().hex[:8], **{"min_effect": 5} | keys
    )


@pytest.fixture
def quick_retries(monkeypatch):
    from driftguard.pipeline import drift_gate, tasks

    for task in (tasks.pull, tasks.score, tasks.compare, drift_gate):
        monkeypatch.setattr(task, "retry_delay_seconds", 0)
