"""What a camera's reference learns from its own frames, and keeps."""

import io
import zipfile

import pytest

import driftguard
from driftguard import Reference, Settings
from driftguard.reference.file import REHEARSAL
from tests.backtest.footage import frames, record
from tests.pictures import blurred, scenes


def rehearsal_in(reference):
    archive = zipfile.ZipFile(io.BytesIO(reference.to_bytes()))
    return archive.read(REHEARSAL) if REHEARSAL in archive.namelist() else None


@pytest.fixture(scope="module")
def images():
    return list(frames(130))


@pytest.fixture(scope="module")
def reference(images):
    return Reference.build(images[:100], ordered=True)


def test_it_is_seeded_and_needs_only_one_reading_of_the_source(images, reference):
    once = Reference.build(iter(images[:100]), ordered=True)
    assert rehearsal_in(once) == rehearsal_in(reference) is not None


def test_it_is_saved_and_carried_over(images, reference, tmp_path):
    reference.save(tmp_path / "camera.ref")
    loaded = Reference.load(tmp_path / "camera.ref")
    assert loaded.check(images[100:]).tests == reference.check(images[100:]).tests
    assert rehearsal_in(loaded.extended(images[100:])) == rehearsal_in(reference)


def test_files_are_rehearsed_on_even_if_no_pixels_are_kept(images, tmp_path):
    folder = record(tmp_path, images[:100])
    assert rehearsal_in(Reference.build(folder, settings=Settings(keep_pixels=False), ordered=True))


def test_scores_and_independent_images_are_not_rehearsed_on(images):
    assert rehearsal_in(Reference.build(driftguard.score(images), ordered=True)) is None
    assert rehearsal_in(Reference.build(scenes(60, seed=0))) is None


@pytest.mark.parametrize("change", [blurred, lambda image: image.rotate(0, translate=(12, 0))])
def test_one_accepted_window_is_normal_however_long_the_reference(change, tmp_path):
    images = list(frames(1000))
    reference = Reference.build(images[:940], ordered=True)
    accepted, later = ([*map(change, images[at : at + 24])] for at in (940, 976))
    assert reference.check(later).severity == "page"
    reference.extended(accepted).save(tmp_path / "extended.ref")
    extended = Reference.load(tmp_path / "extended.ref")
    assert extended.check(later).severity != "page"
    upside_down = extended.check([image.rotate(180) for image in later])
    assert upside_down.severity == "page"
