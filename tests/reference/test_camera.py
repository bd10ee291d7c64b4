"""A camera's reference: what it learns from its own frames, keeps, and then finds."""

import io
import zipfile
from functools import partial

import numpy as np
import pytest
from PIL import Image

import driftguard
from driftguard import DriftguardWarning, Reference, Settings
from driftguard.images.item import Item
from driftguard.reference.file import REHEARSAL
from tests.backtest.footage import frames, record
from tests.camera_faults import faulty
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


def test_it_is_seeded_and_needs_only_one_reading_of_the_source(images):
    first, second = (Reference.build(iter(images[:100]), ordered=True) for _ in range(2))
    assert rehearsal_in(first) == rehearsal_in(second) is not None


def test_files_that_vanish_once_scored_leave_a_reference_without_rehearsal(images, tmp_path):
    paths = sorted(record(tmp_path, images[:100]).iterdir())

    def read_once(path):
        content = path.read_bytes() if path.exists() else b""
        path.unlink(missing_ok=True)
        return content

    with pytest.warns(DriftguardWarning, match="no faults were rehearsed"):
        items = [Item(path.name, partial(read_once, path)) for path in paths]
        assert rehearsal_in(Reference.build(items, ordered=True)) is None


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


def test_a_camera_so_steady_that_it_counts_as_independent_can_still_be_moved():
    (scene,) = scenes(1, seed=3, size=(128, 96))
    grain = np.random.default_rng(0).normal(0, 2, (144, 96, 128, 1))
    images = [*map(Image.fromarray, (np.asarray(scene) + grain).clip(0, 255).astype(np.uint8))]
    reference = Reference.build(images[:120], ordered=True)
    result = reference.check(faulty(images[120:], "knock"))
    assert (result.calibration, result.severity) == ("permutation", "page")
    assert [cause.kind for cause in result.causes] == ["moved"]


@pytest.mark.parametrize(("size", "mode"), [((5, 4), "RGB"), ((300, 2), "L"), ((40, 90), "RGBA")])
def test_frames_of_any_shape_are_rehearsed_on_and_judged(images, size, mode):
    odd = [image.resize(size).convert(mode) for image in images]
    reference = Reference.build(odd[:100], ordered=True)
    assert rehearsal_in(reference)
    assert reference.check(odd[100:124]).severity != "page"
    assert reference.check([Image.new(mode, size, "black")] * 24).severity == "page"


def test_the_reports_map_shows_a_cover_and_not_the_light(images, reference):
    covered = [Image.eval(image, lambda level: 0.85 * level) for image in images[100:]]
    for image in covered:
        image.paste((10, 10, 10), (0, 0, 48, 40))
    change = reference.check(covered).plots.change_map
    assert change[:3, :3].all()
    assert not change[5:].any()
