import tracemalloc
import zipfile

import numpy as np
import pytest

import driftguard
from driftguard import DriftguardError, DriftguardWarning, Reference, Scores, Settings
from driftguard.reference import file as reference_file
from driftguard.uen.network import UEN
from driftguard.uen.weights import save_weights
from tests.pictures import scenes

JPEG_START = b"\xff\xd8\xff\xe0"


@pytest.mark.parametrize("location", ["{tmp}/new folder/line [1].ref", "memory://line.ref"])
def test_a_saved_reference_gives_the_same_result(reference, out_of_focus, tmp_path, location):
    location = location.format(tmp=tmp_path)
    reference.save(location)
    assert Reference.load(location).check(out_of_focus) == reference.check(out_of_focus)


def test_a_reference_carries_its_settings_and_its_own_weights(tmp_path):
    save_weights(UEN(), tmp_path / "mine.safetensors")
    settings = Settings(weights=tmp_path / "mine.safetensors", tiles=4, ignore=[(0, 0, 0.2, 0.2)])
    built = Reference.build(driftguard.score(scenes(100, seed=0), settings))
    built.save(tmp_path / "mine.ref")
    expected = built.check(scenes(10, seed=1))
    (tmp_path / "mine.safetensors").unlink()
    loaded = Reference.load(tmp_path / "mine.ref")
    assert loaded.check(scenes(10, seed=1)) == expected
    assert Reference.build(loaded.scores, settings=loaded.settings).info.id == built.info.id


@pytest.mark.parametrize("keep_pixels", [True, False])
def test_pixels_can_be_kept_out(pool, clean, tmp_path, keep_pixels):
    private = Reference.build(pool[:100], settings=Settings(keep_pixels=keep_pixels))
    private.save(tmp_path / "line.ref")
    with zipfile.ZipFile(tmp_path / "line.ref") as archive:
        stored = Scores.from_bytes(archive.read(reference_file.SCORES))
    for scores in (stored, private.score(clean), driftguard.score(clean, private.settings)):
        assert any(scores.table.values("preview")) == keep_pixels
    assert not Reference.build(pool[:100].without_pixels()).settings.keep_pixels
    Reference.load(tmp_path / "line.ref").check(clean[:20]).save_html(tmp_path / "report.html")
    assert ("image/jpeg" in (tmp_path / "report.html").read_text()) == keep_pixels


def test_damage_anywhere_is_refused_or_harmless(pool, clean, tmp_path):
    built, path = Reference.build(pool[:100]), tmp_path / "line.ref"
    built.save(path)
    content, rng, refusals = path.read_bytes(), np.random.default_rng(0), 0
    places = [*rng.integers(len(content), size=10), *range(0, 60, 2), *range(-170, 0, 2)]
    for place in places:
        damaged = bytearray(content)
        damaged[place] ^= 0x55
        path.write_bytes(damaged)
        try:
            assert Reference.load(path).scores.table.arrow.equals(built.scores.table.arrow)
        except DriftguardError as error:
            assert "line.ref" in str(error)
            refusals += 1
    assert refusals > 20


@pytest.mark.parametrize("content", [b"", b"PK\x05\x06" + bytes(18), b"\x80\x04K\x01.", JPEG_START])
def test_a_foreign_file_is_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(DriftguardError, match="not a driftguard reference"):
        Reference.load(tmp_path / "other")


def test_a_newer_format_asks_for_an_upgrade(reference, tmp_path, monkeypatch):
    with monkeypatch.context() as later_release:
        later_release.setattr(reference_file, "FORMAT_VERSION", 99)
        reference.save(tmp_path / "newer.ref")
    with pytest.raises(DriftguardError, match=r"format 99.*Upgrade"):
        Reference.load(tmp_path / "newer.ref")


def test_a_missing_file_says_how_to_make_one(tmp_path):
    with pytest.raises(DriftguardError, match="reference build"):
        Reference.load(tmp_path / "absent.ref")


def test_duplicates_bring_a_warning_and_count_once(reference, pool, clean):
    with pytest.warns(DriftguardWarning, match="50 of the reference's 350 images are exact"):
        doubled = Reference.build(Scores.concat([pool[:300], pool[:50]]))
    assert doubled.check(clean[:50]).tests == reference.check(clean[:50]).tests


def test_a_good_reference_has_no_weakness_and_states_what_it_can_detect(reference):
    assert reference.notes == ()
    assert "grey levels of brightness" in reference.sensitivity


def test_group_labels_may_include_those_of_skipped_images(reference):
    images = [b"not an image", *scenes(12, seed=1)]
    result = reference.check(images, groups=["skipped", *"aaabbbcccddd"])
    assert "4 among its 12" in result.summary
    with pytest.raises(DriftguardError, match="3 group labels for 13 images"):
        reference.check(images, groups=[1, 2, 3])
    with pytest.raises(DriftguardError, match="second argument"):
        reference.check(images, 0.05)


def test_an_extended_reference_counts_more_as_normal(reference, out_of_focus):
    extended = reference.extended(out_of_focus[:40])
    assert (reference.info.n_images, extended.info.n_images) == (300, 340)
    assert extended.check(out_of_focus[40:]).effect < reference.check(out_of_focus[40:]).effect


@pytest.mark.filterwarnings("ignore:The reference's images look dependent")
def test_a_huge_reference_needs_no_square_matrix_and_gives_a_small_report(pool, clean, tmp_path):
    count = 50_000
    huge = pool[np.random.default_rng(0).integers(len(pool), size=count)]
    huge = huge.with_column("digest", np.arange(count))
    tracemalloc.start()
    result = Reference.build(huge).check(clean[:50])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < count**2 / 2
    result.save_html(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 6e6
