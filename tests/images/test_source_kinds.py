"""A kind of source that a later release adds, as one class and one line of the registry."""

import zipfile

import pytest

from driftguard import Reference
from driftguard.images.sources import kinds
from driftguard.images.sources.source import Source
from driftguard.images.values import image_item
from tests.images.reading import encoded
from tests.monitored_site import Site
from tests.pictures import blurred, scenes


class Album(Source):
    @staticmethod
    def accepts(location):
        return location.endswith(".album")

    def images(self):
        with zipfile.ZipFile(self.location) as archive:
            for name in archive.namelist():
                yield image_item(archive.read(name), name)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(kinds, "KINDS", [Album, *kinds.KINDS])


def add(album, images, prefix):
    with zipfile.ZipFile(album, "a") as archive:
        for index, image in enumerate(images):
            archive.writestr(f"{prefix}-{index}.png", encoded(image, "PNG"))
    return album


def test_it_serves_references_and_checks(tmp_path):
    reference = Reference.build(add(tmp_path / "good.album", scenes(100, seed=0), "good"))
    faulty = add(tmp_path / "new.album", map(blurred, scenes(10, seed=1)), "new")
    assert (reference.info.n_images, reference.check(faulty).status) == (100, "drift")


def test_a_monitor_takes_each_of_its_images_once(tmp_path):
    site = Site(tmp_path, source="new.album")
    add(tmp_path / "new.album", site.pictures(14), "first")
    assert site.run().n_taken == 14
    add(tmp_path / "new.album", site.pictures(6), "second")
    assert [site.run().n_taken for _ in range(2)] == [6, 0]
    assert len(set(site.judged_names())) == 20
