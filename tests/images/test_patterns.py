import pytest

from driftguard import DriftguardError
from driftguard.images.patterns import PathPattern


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        ("{segment}/**", "north/2024/a.png", {"segment": "north"}),
        ("{segment}/*", "site/north/a.png", {"segment": "north"}),
        ("{segment}/**/{group}_*.jpg", "north/clip_1.JPG", {"segment": "north", "group": "clip"}),
        (".\\{segment}\\*.png", "камера 1/a.png", {"segment": "камера 1"}),
        ("run [2]/{group}-?.png", "run [2]/a+b-1.png", {"group": "a+b"}),
        ("{segment}/*", "a.png", None),
        ("cam{segment}/*", "webcam1/a.png", None),
    ],
)
def test_fields_are_read_from_the_end_of_a_path(pattern, path, fields):
    assert PathPattern(pattern).fields(path) == fields


@pytest.mark.parametrize(
    ("pattern", "cause"), [("{segment/*", "malformed"), ("{}/*", "malformed"), ("{a}/{a}", "twice")]
)
def test_a_bad_pattern_names_the_cause(pattern, cause):
    with pytest.raises(DriftguardError, match=cause):
        PathPattern(pattern)
