"""A JPEG without its end marker is whole, and one without all its pixels is not."""

import re

import numpy as np
import pytest
from PIL import ImageFile

from driftguard import score
from driftguard.images.decoding.decode import decode
from driftguard.images.item import UnreadableImage
from tests.images.reading import encoded, pixels, why_skipped
from tests.pictures import scenes

SCENE = scenes(1, seed=0, size=(48, 40))[0]
KINDS = {
    "baseline": encoded(SCENE, "JPEG"),
    "grey": encoded(SCENE.convert("L"), "JPEG"),
    "cmyk": encoded(SCENE.convert("CMYK"), "JPEG"),
    "optimised": encoded(SCENE, "JPEG", optimize=True, quality=95, subsampling=0),
    "progressive": encoded(SCENE, "JPEG", progressive=True),
    "restarts": encoded(SCENE, "JPEG", restart_marker_blocks=1),
    "progressive restarts": encoded(SCENE, "JPEG", progressive=True, restart_marker_rows=1),
    "an end marker in a comment": encoded(SCENE, "JPEG", comment=b"\xff\xd9"),
}


@pytest.mark.parametrize("pillow_fills_in", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_only_the_marker_may_be_missing(kind, pillow_fills_in, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", pillow_fills_in)
    content = KINDS[kind]
    for lost in (1, 2):
        np.testing.assert_array_equal(pixels(content[:-lost]), pixels(content))
    # Where a scan or a restart interval ends, nothing is cut in two.
    seams = [found.start() for found in re.finditer(rb"\xff[\xc4\xd0-\xd7\xda]", content)]
    for end in {*seams, *(seam + 2 for seam in seams), *range(len(content) - 40, len(content) - 4)}:
        with pytest.raises(UnreadableImage):
            decode(content[:end])


def test_it_is_scored_like_the_whole_file():
    whole = KINDS["baseline"]
    scores = score([whole, whole[:-2], whole[:-200]])
    assert scores[:1].table.arrow.drop_columns("name") == scores[1:].table.arrow.drop_columns(
        "name"
    )
    assert [image.name for image in scores.skipped] == ["image 2"]
    assert "cut short" in why_skipped(whole[:-200])
