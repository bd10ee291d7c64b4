"""`Reference` and `Result`."""

import json
import zipfile
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import torch

from driftguard import DriftguardError, DriftguardWarning, Reference, Result, Settings, score
from tests.pictures import scenes
from tests.release import fields
from tests.release.commands import FIXTURES
from tests.release.pictures import camera, labelled_clips, out_of_focus

pytestmark = pytest.mark.filterwarnings("ignore::driftguard.DriftguardWarning")


@pytest.fixture(scope="module")
def usual(files):
    return score(files / "usual")


@pytest.fixture(scope="module")
def blurred(files):
    return score(files / "blurred")


def test_build_takes_its_arguments_by_position_and_by_keyword():
    (images, groups), settings = labelled_clips(12, seed=20), Settings(tiles=1)
    built = Reference.build(images, groups, settings)
    by_keyword = Reference.build(
        images=images, groups=groups, settings=settings, ordered=False, progress=True
    )
    assert built.info.id == by_keyword.info.id != Reference.build(images, None, settings).info.id
    assert (built.settings.tiles, len(built.scores), built.info.n_images) == (1, 36, 36)
    assert not built.ordered


def test_a_reference_is_ordered_if_told_so_or_by_a_time_column():
    frames = camera(range(60))
    times = pd.date_range("2026-03-02", periods=60, freq="min", tz="UTC")
    assert Reference.build(frames, ordered=True).ordered
    assert Reference.build(pd.DataFrame({"image": frames, "time": times})).ordered


def test_a_small_reference_warns_and_a_tiny_one_is_refused(reference):
    with pytest.warns(DriftguardWarning) as warned:
        small = Reference.build(reference.scores[:25])
    assert {str(warning.message) for warning in warned} & set(small.notes)
    assert isinstance(small.sensitivity, str)
    assert small.sensitivity != reference.sensitivity
    with pytest.raises(DriftguardError):
        Reference.build(reference.scores[:19])


def test_a_saved_reference_is_a_zip_that_gives_the_same_verdict(reference, usual, tmp_path):
    reference.save(tmp_path / "line.ref")
    reference.save(location="memory://release/line.ref")
    from_url = Reference.load(location="memory://release/line.ref", device="cpu", content=None)

    assert from_url.settings.device == "cpu"
    for loaded in (Reference.load(tmp_path / "line.ref"), from_url):
        assert loaded.info == reference.info
        assert loaded.check(usual).to_dict() == reference.check(usual).to_dict()
    with zipfile.ZipFile(tmp_path / "line.ref") as archive:
        assert {"driftguard-reference.json", "scores.parquet"} <= set(archive.namelist())
    assert datetime.fromisoformat(reference.info.created).utcoffset() == timedelta(0)


def test_it_scores_with_its_own_settings_and_refuses_others(usual):
    masked = Reference.build(scenes(30, seed=21), settings=Settings(ignore=[(0, 0, 1, 0.5)]))
    images = scenes(6, seed=22)
    expected = score(images, masked.settings).to_pandas()
    assert masked.score(images).to_pandas().equals(expected)
    assert masked.score(images=images, progress=True).to_pandas().equals(expected)
    with pytest.raises(DriftguardError):
        masked.check(usual)


def test_an_extended_reference_is_a_new_one_with_both_sets(reference):
    images, groups = labelled_clips(4, seed=23)
    larger = reference.extended(images, groups)
    assert (larger.info.n_images, reference.info.n_images) == (92, 80)
    assert larger.info.id == reference.extended(images=images, groups=groups).info.id
    assert larger.info.id != reference.extended(images).info.id


def test_embeddings_of_your_own_are_tested_too(reference, usual):
    rng = np.random.default_rng(0)
    embedded = Reference.build(reference.scores.with_embeddings(rng.normal(0, 1, (80, 4))))
    same, shifted = rng.normal(0, 1, (12, 4)), rng.normal(5, 1, (12, 4))
    assert embedded.check(embedded.score(usual).with_embeddings(same)).status == "ok"
    assert embedded.check(usual.with_embeddings(embeddings=shifted)).status == "drift"


def test_a_content_module_is_given_again_on_loading(files, tmp_path):
    module = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(2), torch.nn.Flatten())
    Reference.build(files / "good", settings=Settings(content=module)).save(tmp_path / "line.ref")
    assert Reference.load(tmp_path / "line.ref", content=module).check(files / "usual").tests
    with pytest.raises(DriftguardError):
        Reference.load(tmp_path / "line.ref").check(files / "usual")


def test_check_takes_its_arguments_by_position_and_by_keyword():
    reference, (images, groups) = Reference.load(FIXTURES / "clips-1.ref"), labelled_clips(8, 24)
    result = reference.check(images, groups, 0.05)
    by_keyword = reference.check(images=images, groups=groups, alpha=0.05, progress=True)
    assert (result.alpha, result.to_dict()) == (0.05, by_keyword.to_dict())
    assert result.p_value != reference.check(images, alpha=0.05).p_value


def test_the_options_of_check_decide(reference, usual, blurred):
    default = reference.check(blurred)
    assert (default.status, default.alpha, default.min_effect) == ("drift", 0.01, 0.05)
    assert reference.check(blurred, min_effect=default.effect + 0.01).status == "ok"
    assert [test.name for test in reference.check(usual, tests="kl").tests] == ["kl"]
    assert reference.check(blurred, kl_threshold=default.kl + 0.01).status == "ok"
    assert reference.check(usual, kl_threshold=1e-6, min_effect=100).status == "drift"


def test_a_result_of_drift_says_how_sure_how_large_and_why(reference, usual, blurred):
    result, calm = reference.check(blurred), reference.check(usual)
    assert isinstance(result, Result)
    assert (calm.status, list(calm.causes)) == ("ok", [])
    assert result.p_value <= result.alpha < calm.p_value
    assert result.effect > 1 > calm.effect
    assert result.score > calm.score
    assert result.summary != calm.summary
    assert all(isinstance(note, str) for note in result.notes)
    assert (result.causes[0].kind, bool(result.causes[0].message)) == ("blur", True)
    assert (result.n_images, tuple(result.skipped)) == (12, tuple(blurred.skipped))
    assert (result.calibration, result.reference) == ("permutation", reference.info)
    assert (result.tests[0].name, result.tests[0].statistic) == ("kl", pytest.approx(result.kl))
    assert any(test.statistic > test.threshold for test in result.tests)
    assert all(test.description and 0 < test.p_value <= 1 for test in result.tests)


def test_too_few_images_get_no_verdict(reference, usual):
    assert reference.check(usual[:4]).status == "insufficient_data"
    assert reference.check(usual[:5]).status == "ok"


def test_a_result_as_json(reference, blurred):
    result = reference.check(blurred)
    plain = result.to_dict()
    assert plain == json.loads(result.to_json())
    assert set(plain) >= fields.RESULT
    for name in fields.RESULT - {"notes", "causes", "tests", "skipped", "reference"}:
        assert plain[name] == getattr(result, name)
    assert fields.holds(plain["reference"], _picked(result.reference, fields.REFERENCE))
    assert fields.holds(plain["tests"], [_picked(test, fields.TEST) for test in result.tests])
    assert fields.holds(plain["causes"][0], _picked(result.causes[0], {"kind", "message"}))
    assert fields.holds(plain["skipped"], [_picked(result.skipped[0], {"name", "reason"})])


def test_a_result_image_by_image_and_as_a_page(reference, tmp_path):
    result = reference.check(scenes(9, seed=25) + out_of_focus(1, seed=26))
    frame = result.to_pandas()
    assert frame["novelty"].idxmax() == 9
    assert frame["novelty_p_value"][9] == frame["novelty_p_value"].min()

    result.save_parquet(tmp_path / "a.parquet")
    result.save_parquet(location=str(tmp_path / "b.parquet"))
    result.save_html(tmp_path / "a.html")
    result.save_html(location=str(tmp_path / "b.html"))
    for name in "ab":
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / f"{name}.parquet"), frame)
        assert reference.info.id in (tmp_path / f"{name}.html").read_text()


def _picked(value, names):
    return {name: getattr(value, name) for name in names}
