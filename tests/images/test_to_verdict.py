"""Awkward batches, from the files to the scores and the verdict."""

from io import BytesIO

import numpy as np
import pandas as pd
import pillow_heif
import pytest
from PIL import Image

import driftguard
from tests.images.reading import encoded, write
from tests.pictures import scenes

IMAGES = scenes(6, seed=5)


@pytest.fixture(scope="module")
def reference():
    with pytest.warns(driftguard.DriftguardWarning):  # it is small
        return driftguard.Reference.build(scenes(30, seed=1))


def figures(source, **settings):
    scores = driftguard.score(source, driftguard.Settings(**settings))
    assert scores.skipped == ()
    return scores.to_pandas().select_dtypes("float")


def test_a_mixed_folder_is_scored_and_each_failure_is_named(tmp_path, reference):
    image, heic = IMAGES[0], BytesIO()
    pillow_heif.from_pillow(image).save(heic)
    readable = {
        "A.JPG": encoded(image, "JPEG"),
        "cmyk.jpg": encoded(image.convert("CMYK"), "JPEG"),
        "grey.pgm": encoded(image.convert("L"), "PPM"),
        "heic.jpg": heic.getvalue(),
        "mpo.jpg": encoded(image, "MPO", save_all=True, append_images=[image]),
        "palette.gif": encoded(image, "GIF"),
        "pixel.png": encoded(image.resize((1, 1))),
        "strip.png": encoded(image.resize((10_000, 20)), compress_level=1),
    }
    broken = {"cut.jpg": readable["A.JPG"][:-300], "zero.jpg": b""}
    write(tmp_path, readable | broken | {"._A.JPG": b"fork", "Thumbs.db": b"", "A.txt": b"cat"})

    result = reference.check(tmp_path)

    assert list(result.to_pandas()["name"]) == [str(tmp_path / name) for name in readable]
    assert np.isfinite([result.p_value, result.score, result.kl, result.effect]).all()
    cut, zero = result.skipped
    assert (cut.name, zero.name) == tuple(str(tmp_path / name) for name in broken)
    assert "cut short" in cut.reason
    assert "empty" in zero.reason


def test_nothing_to_read_is_never_ok(tmp_path, reference):
    assert reference.check(tmp_path).status == "insufficient_data"
    write(tmp_path, {f"{index}.png": b"not an image" for index in range(10)})
    result = reference.check(tmp_path)
    assert (result.status, result.n_images, len(result.skipped)) == ("insufficient_data", 0, 10)
    with pytest.raises(driftguard.DriftguardError, match="does not exist"):
        reference.check(tmp_path / "typo")


def test_what_is_hidden_by_transparency_does_not_count():
    one = np.array(IMAGES[0].convert("RGBA"))
    one[:30, :, 3] = 0
    other = one.copy()
    other[:30, :, :3] = 17
    files = [encoded(Image.fromarray(samples)) for samples in (one, other)]
    pd.testing.assert_frame_equal(figures(files[:1]), figures(files[1:]))


def test_depth_and_layout_do_not_change_the_scores():
    grey = np.stack([image.convert("L") for image in IMAGES])
    expected = figures(grey)
    twelve_bits = np.rint(grey / 255 * 4095).astype(np.uint16)
    files = [encoded(Image.fromarray(samples)) for samples in twelve_bits]
    pd.testing.assert_frame_equal(figures(files, value_range=(0, 4095)), expected)
    pd.testing.assert_frame_equal(figures(grey[:, None] / 255), expected)


def test_an_image_with_nan_is_refused_by_name(reference):
    batch = np.stack(IMAGES) / 255
    batch[4, 0, 0, 0] = np.nan
    result = reference.check(batch)
    assert result.n_images == 5
    assert [(image.name, "NaN" in image.reason) for image in result.skipped] == [("image 4", True)]
