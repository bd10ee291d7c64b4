import pytest

from tests.pictures import save_all, scenes
from tests.release import stored_site
from tests.release.pictures import out_of_focus
from tests.release.plant import Plant, usual_reference


@pytest.fixture
def reference():
    return usual_reference()


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """The folders `good`, `usual`, `blurred` and `few`, and `line.ref`, which fits `usual`."""
    folder = tmp_path_factory.mktemp("files")
    save_all(scenes(30, seed=2), folder / "good")
    save_all(scenes(12, seed=3), folder / "usual")
    save_all(out_of_focus(12, seed=4), folder / "blurred")
    save_all(scenes(2, seed=5), folder / "few")
    (folder / "blurred" / "broken.png").write_bytes(b"not an image")
    usual_reference().save(folder / "line.ref")
    return folder


@pytest.fixture
def make_plant(tmp_path):
    return lambda **options: Plant(tmp_path, **options)


@pytest.fixture
def stored_config(tmp_path, webhook, monkeypatch):
    monkeypatch.setenv("LINE_WEBHOOK", webhook.url)
    return stored_site.unpack(tmp_path)
