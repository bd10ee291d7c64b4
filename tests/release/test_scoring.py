"""`score`, `Settings` and `Scores`."""

import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import torch

import driftguard
from driftguard import DriftguardError, DriftguardWarning, Scores, Settings, score
from tests.pictures import scenes

IMAGES = scenes(4, seed=10)


def nll(scores):
    return scores.to_pandas()["nll"].tolist()


def test_the_package_offers_its_names():
    names = {"DriftguardError", "DriftguardWarning", "Reference", "Result", "Scores", "Settings"}
    assert names | {"score"} <= set(driftguard.__all__)
    assert all(getattr(driftguard, name) for name in driftguard.__all__)
    assert issubclass(DriftguardError, ValueError)
    assert issubclass(DriftguardWarning, Warning)


def test_the_default_settings_never_change():
    defaults = {
        "weights": "uen-1",
        "tiles": 2,
        "value_range": (0, 65535),
        "content": None,
        "max_pixels": 80_000_000,
        "keep_pixels": True,
        "device": "auto",
        "precision": "float32",
    }
    assert {name: getattr(Settings(), name) for name in defaults} == defaults
    assert not Settings().ignore
    assert Settings(**defaults, ignore=None) == Settings()


def test_score_takes_its_arguments_by_position_and_by_keyword(capsys):
    masked = Settings(ignore=[(0, 0, 1, 0.6)])
    by_keyword = score(images=IMAGES, settings=masked, progress=True)
    assert nll(by_keyword) == nll(score(IMAGES, masked)) != nll(score(IMAGES))
    assert capsys.readouterr().out == ""


def test_an_ignored_area_has_no_say():
    stamped = [image.copy() for image in IMAGES]
    for image in stamped:
        image.paste("red", (0, 0, 30, 20))
    masked = Settings(ignore=[(0, 0, 0.5, 0.5)])
    assert nll(score(stamped, masked)) == pytest.approx(nll(score(IMAGES, masked)), abs=1e-4)


def test_the_value_range_sets_black_and_white():
    pixels = np.stack(IMAGES)
    twelve_bit = score(pixels.astype(np.uint16) * 16, Settings(value_range=(0, 4080)))
    assert nll(twelve_bit) == pytest.approx(nll(score(pixels)), abs=1e-3)


def test_a_larger_image_than_max_pixels_is_skipped_with_its_name_and_reason(files):
    scores = score(files / "few", Settings(max_pixels=100))
    assert len(scores) == 0
    assert [image.name for image in scores.skipped] == score(files / "few").names
    assert all(image.reason for image in scores.skipped)


@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
def test_half_precision_gives_nearly_the_same_scores(precision):
    halved = score(IMAGES, Settings(precision=precision, device="cpu"))
    assert nll(halved) == pytest.approx(nll(score(IMAGES)), abs=0.2)


@pytest.mark.parametrize("wrong", [{"device": "cuda:99"}, {"tiles": 17}, {"weights": "absent"}])
def test_settings_that_cannot_be_used_are_an_error(wrong):
    with pytest.raises(DriftguardError):
        score(IMAGES, Settings(**wrong))


@pytest.mark.parametrize(
    "other",
    [
        {"tiles": 3},
        {"ignore": [(0, 0, 0.1, 0.1)]},
        {"value_range": (0, 4095)},
        {"content": torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(2), torch.nn.Flatten())},
    ],
)
def test_scores_of_another_fingerprint_are_not_joined(other):
    parts = [score(IMAGES), score(IMAGES, Settings(**other))]
    with pytest.raises(DriftguardError):
        Scores.concat(parts)


def test_rows_are_chosen_and_joined():
    scores = score(IMAGES)
    assert isinstance(scores, Scores)
    assert scores.names == ["image 0", "image 1", "image 2", "image 3"]
    for rows in (slice(1, 3), [1, 2], np.array([False, True, True, False])):
        assert (scores[rows].names, nll(scores[rows])) == (scores.names[1:3], nll(scores)[1:3])
    assert nll(Scores.concat([scores[:1], scores[1:]])) == nll(scores)
    assert Scores.concat(parts=[scores[3], scores[0]]).names == ["image 3", "image 0"]
    assert nll(score(scores)) == nll(scores)


def test_the_frame_has_a_row_for_each_image():
    frame = score([IMAGES[0], IMAGES[0].point(lambda value: value // 2)]).to_pandas()
    measures = {"tile_nll", "log_contrast", "saturation", "sharpness", "noise_floor", "blockiness"}
    assert measures | {"name", "nll"} <= set(frame)
    assert frame[["width", "height"]].to_numpy().tolist() == [[96, 72]] * 2
    assert frame["brightness"].is_monotonic_decreasing


def test_saved_scores_are_parquet_and_load_whole(files, tmp_path):
    scores, path = score(files / "blurred"), tmp_path / "scores.parquet"
    scores.save(path)
    scores.save(location="memory://release/scores.parquet")

    for loaded in (Scores.load(path), Scores.load(location="memory://release/scores.parquet")):
        assert loaded.to_pandas().equals(scores.to_pandas())
        assert loaded.skipped == scores.skipped != ()
    frame = pd.read_parquet(path)
    assert {"name", "nll", "width", "height", "time", "group", "digest", "heatmap"} <= set(frame)
    assert all(preview.startswith(b"\xff\xd8") for preview in frame["preview"])
    header = json.loads(pq.read_metadata(path).metadata[b"driftguard"])
    assert {"format", "fingerprint", "skipped"} <= set(header)


def test_pixels_can_be_left_out_or_taken_out(tmp_path):
    for scores in (score(IMAGES, Settings(keep_pixels=False)), score(IMAGES).without_pixels()):
        scores.save(tmp_path / "scores.parquet")
        assert pd.read_parquet(tmp_path / "scores.parquet")["preview"].isna().tolist() == [True] * 4
