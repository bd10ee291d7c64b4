"""Which two images a report shows, where their pixels come from, and that they can stay private."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import driftguard
from driftguard import Reference, Scores, Settings
from driftguard.features import close_ups
from driftguard.features.close_ups import CROP_SIDE, MAX_PICTURE_BYTES, CloseUp
from driftguard.reference import likeness
from driftguard.reference.criteria import Criteria
from driftguard.reference.originals import Originals
from driftguard.rendering.report import render_report
from tests.pictures import blurred, holds_pixels, save_all, scenes

pytestmark = pytest.mark.filterwarnings("ignore::driftguard.errors.DriftguardWarning")

SIZE = (400, 328)
_YARD = np.full((*SIZE[::-1], 3), 140.0)
_YARD[:, :200] += np.kron(np.random.default_rng(0).normal(0, 40, (82, 50, 1)), np.ones((4, 4, 1)))


def frames(count, seed, grain=1.5):
    """A view that is textured on the left and smooth on the right."""
    rng = np.random.default_rng(seed)
    noisy = (
        _YARD * rng.normal(1, 0.03) + rng.normal(0, grain, (*SIZE[::-1], 1)) for _ in range(count)
    )
    return [Image.fromarray(frame.clip(0, 255).astype(np.uint8)) for frame in noisy]


@pytest.fixture(scope="module")
def good():
    return frames(60, seed=1)


@pytest.fixture(scope="module")
def yard(good):
    return Reference.build(good)


@pytest.fixture(scope="module")
def soft():
    return [blurred(frame, 3 if n == 7 else 1.5) for n, frame in enumerate(frames(12, seed=2))]


def opened(content):
    return Image.open(io.BytesIO(content))


def pair_for(cause, reference, images):
    originals = Originals()
    scores = reference.score(originals.watching(images))
    result = reference.judge.check(scores, Criteria())
    return reference.pairing.illustrated(result, scores, originals, cause)[0].examples.pair


def is_cut_from(shown, image):
    box = np.multiply(shown.area, image.size * 2).round().astype(int).tolist()
    return np.array_equal(opened(shown.crop), image.crop(box))


@pytest.mark.parametrize("given_as", ["list", "array", "stream", "folder", "saved scores"])
def test_the_blurriest_image_is_cut_where_the_reference_has_detail(
    yard, good, soft, given_as, tmp_path
):
    def saved():
        yard.score(save_all(soft, tmp_path)).save(tmp_path / "scores.parquet")
        return tmp_path / "scores.parquet"

    images = {
        "list": lambda: soft,
        "array": lambda: np.stack(soft),
        "stream": lambda: iter(soft),
        "folder": lambda: save_all(soft, tmp_path)[0].parent,
        "saved scores": saved,
    }[given_as]()
    pair = yard.check(images).examples.pair

    assert (pair.cause, pair.crops, pair.is_worst) == ("blur", "textured", True)
    assert pair.before.area == pair.after.area and pair.after.area[2] < 0.5
    assert is_cut_from(pair.after, soft[7])
    assert is_cut_from(pair.before, good[int(pair.before.name.split()[1])])
    assert opened(pair.after.jpeg).size == SIZE


def test_noise_is_cut_where_the_view_is_smooth(yard):
    pair = pair_for("noise", yard, [*frames(8, seed=3, grain=4), *frames(1, seed=4, grain=9)])
    assert (pair.after.name, pair.crops) == ("image 8", "flat") and pair.after.area[0] > 0.5


def test_a_cover_is_outlined_in_an_image_that_has_it(yard):
    images = frames(14, seed=4)
    for image in images[4:]:
        ImageDraw.Draw(image).rectangle((300, 0, 400, 82), fill="black")
    pair = pair_for("obstruction", yard, images)
    assert pair.crops == "covered"
    assert pair.after.area == pytest.approx((0.75, 0, 1, 0.25), abs=0.05)
    assert np.median(opened(pair.after.crop)) < 20 < np.median(opened(pair.before.crop))


def test_a_rare_view_is_paired_with_its_like():
    turned = [frame.rotate(180) for frame in frames(16, seed=5)]
    reference = Reference.build([*frames(40, seed=6), *turned[:6]])
    pair = reference.check([blurred(frame) for frame in turned[6:]]).examples.pair
    assert int(pair.before.name.split()[1]) >= 40


def test_a_clean_check_reads_nothing_twice(yard, monkeypatch):
    monkeypatch.setattr("driftguard.reference.originals.decode", pytest.fail)
    result = yard.check(frames(12, seed=7))
    assert (result.status, result.examples.pair) == ("ok", None)


def test_a_file_that_has_changed_since_scoring_is_not_shown(yard, soft, tmp_path):
    scores = yard.score(paths := save_all(soft, tmp_path)).with_close_ups({})
    for path in paths:
        Image.new("RGB", SIZE, "red").save(path)
    result = yard.check(scores)
    pair = result.examples.pair
    assert (pair.after.name, pair.after.close, pair.crops) == (str(paths[7]), False, None)
    assert "Only a small preview of the new image" in render_report(result)


def test_scores_without_files_show_a_sampled_image_only_if_it_is_affected(yard, soft):
    images = [*soft[:7], *frames(3, seed=8)]
    scores = yard.score(images)
    affected = yard.check(scores.with_close_ups({2: CloseUp.of(images[2])})).examples.pair
    sharp = yard.check(scores.with_close_ups({9: CloseUp.of(images[9])})).examples.pair
    assert is_cut_from(affected.after, images[2])
    assert sharp.after.name != "image 9" and not sharp.after.close


def test_a_few_close_ups_are_kept_by_scoring_and_survive_saving_and_joining(pool):
    kept = pool.table.close_ups()
    assert 1 <= len(kept) <= len(pool) / 100
    joined = Scores.concat([pool[:5].with_close_ups({}), Scores.from_bytes(pool.to_bytes())])
    assert joined.table.close_ups() == {row + 5: close_up for row, close_up in kept.items()}
    assert not holds_pixels(pool.without_pixels().to_bytes())


def test_a_frozen_camera_fills_no_scores_with_close_ups(monkeypatch):
    monkeypatch.setattr(close_ups, "SAMPLED_ONE_IN", 1)
    assert len(driftguard.score(scenes(1, seed=0) * 8).table.close_ups()) == 1


def test_a_reference_of_the_first_release_shows_its_previews():
    reference = Reference.load(Path(__file__).parents[1] / "fixtures" / "reference-1.ref")
    result = reference.check([blurred(image) for image in scenes(20, seed=9)])
    assert (result.examples.pair.before.close, result.examples.pair.after.close) == (False, True)
    assert "rebuild it to compare details" in render_report(result)


def test_close_ups_change_no_id_and_keep_to_their_budget(yard, monkeypatch):
    assert Reference.build(yard.scores.with_close_ups({})).info.id == yard.info.id
    monkeypatch.setattr(likeness, "CLOSE_UP_BYTES", 400_000)
    kept = yard.extended(frames(2, seed=10)).scores.table.close_ups().values()
    assert 200_000 < sum(len(part) for close_up in kept for part in close_up) <= 400_000


@pytest.mark.parametrize("size", [(1, 1), (32, 32), (200, 5), (313, 312), (1920, 1080)])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_crops_of_any_frame_are_its_own_pixels_and_its_picture_is_small(size, mode):
    noise = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    image = Image.fromarray(noise).convert(mode)
    image.info |= {"comment": b"secret", "icc_profile": b"secret"}
    close_up = CloseUp.of(image)
    assert len(close_up.picture) <= MAX_PICTURE_BYTES
    assert not any(b"secret" in part or b"iCCP" in part[:200] for part in close_up)
    for area, crop in close_up.cut(size):
        assert crop.size == tuple(min(side, CROP_SIDE) for side in size)
        assert np.array_equal(crop, image.crop(np.multiply(area, size * 2).round().tolist()))


def test_an_ignored_area_is_blank_in_every_close_up(good, soft, monkeypatch):
    monkeypatch.setattr(close_ups, "SAMPLED_ONE_IN", 4)

    def marked(image):
        image = image.copy()
        ImageDraw.Draw(image).rectangle((0, 0, 199, 163), fill="red")
        return image

    reference = Reference.build(
        map(marked, good[:40]), settings=Settings(ignore=[(0, 0, 0.5, 0.5)])
    )
    pair = reference.check([*map(marked, soft)]).examples.pair
    stored = [part for each in reference.scores.table.close_ups().values() for part in each]
    for content in (*stored, pair.before.jpeg, pair.after.jpeg, pair.after.crop):
        red, green, _ = np.asarray(opened(content), int).T
        assert (red - green).max() < 30


def test_private_pixels_are_kept_nowhere_and_never_read_again(yard, soft, tmp_path, monkeypatch):
    monkeypatch.setattr(close_ups, "SAMPLED_ONE_IN", 1)
    private, folder = Settings(keep_pixels=False), save_all(soft, tmp_path)[0].parent
    pictured = yard.score(folder)
    pictured.save(saved := tmp_path / "scores.parquet")
    reference = Reference.build(yard.scores, settings=private)
    assert holds_pixels(pictured.to_bytes()) and holds_pixels(yard.to_bytes())

    stored = [
        reference,
        reference.extended(pictured),
        Reference.build(scenes(30, seed=1), settings=private),
        *(driftguard.score(images, private) for images in (folder, pictured, saved)),
    ]
    assert not any(holds_pixels(each.to_bytes()) for each in stored)
    assert not holds_pixels(render_report(reference.check(folder)).encode())
    assert yard.check(pictured.without_pixels()).examples.pair is None
    result = yard.check(pictured)
    stripped = replace(result, examples=result.examples.without_pixels())
    assert not holds_pixels(render_report(stripped).encode())
