import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import driftguard
from driftguard import DriftguardError, Scores, Settings
from driftguard.features import cutting, scoring
from driftguard.features import scores as scores_module
from driftguard.uen.erasing import PLACEMENTS, to_unit_range
from driftguard.uen.losses import losses
from driftguard.uen.weights import Weights
from tests.pictures import scenes


def test_nll_is_the_training_loss_of_the_thumbnail():
    pixels = np.stack([np.asarray(image) for image in scenes(4, seed=0, size=(32, 32))])
    views, network = to_unit_range(torch.from_numpy(pixels)), Weights.read("uen-1").network()
    expected = [losses(network, view[None], *PLACEMENTS["center"])[0].item() for view in views]
    np.testing.assert_allclose(driftguard.score(pixels).to_pandas()["nll"], expected, atol=1e-3)


def test_an_images_scores_do_not_depend_on_its_place_or_company():
    rng = np.random.default_rng(0)
    images = [scenes(1, seed, tuple(rng.integers(1, 90, 2).tolist()))[0] for seed in range(70)]
    images += scenes(5, seed=0, size=(32, 32))
    order = rng.permutation(len(images))[:67]
    expected, found = driftguard.score(images)[order], driftguard.score([images[i] for i in order])
    assert found.table.arrow.drop_columns("name").equals(expected.table.arrow.drop_columns("name"))


def test_joining_chunks_along_the_way_changes_nothing(monkeypatch):
    images = [*scenes(5, seed=0), *[b"no image"] * 9, *scenes(7, seed=1)]
    expected = driftguard.score(images)
    monkeypatch.setattr(scoring, "CPU_CHUNK", 2)
    monkeypatch.setattr(scoring, "CHUNKS_PER_BUFFER", 3)
    found = driftguard.score(images)
    assert len(found) == 12
    assert found.table.arrow.equals(expected.table.arrow)
    assert found.skipped == expected.skipped


@pytest.mark.parametrize("rows", [slice(2, 9, 3), np.array([8, 0, -1]), [], np.arange(900) < 3])
def test_rows_can_be_chosen(pool, rows):
    assert pool[rows].names == np.array(pool.names)[rows].tolist()


def test_scores_are_not_scored_again(pool, reference):
    assert driftguard.score(pool) is reference.score(pool) is pool


@pytest.mark.parametrize(
    "other", [{"tiles": 5}, {"ignore": [(0, 0, 0.5, 0.5)]}, {"value_range": (0, 4095)}], ids=str
)
def test_scores_made_with_other_settings_are_refused(reference, pool, other):
    foreign = driftguard.score(scenes(5, seed=0), Settings(**other))
    for use in (reference.check, reference.score, lambda scores: Scores.concat([pool, scores])):
        with pytest.raises(DriftguardError, match=f"other settings: {next(iter(other))}"):
            use(foreign)


@pytest.mark.parametrize(
    "wrong",
    [{"tiles": 0}, {"ignore": [(0, 0, 200, 30)]}, {"value_range": (9, 1)}, {"precision": "int8"}],
    ids=str,
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(DriftguardError, match=next(iter(wrong))):
        Settings(**wrong)


def test_saved_scores_open_in_pandas_and_give_the_same_verdict(reference, clean, tmp_path):
    clean[:20].save(tmp_path / "scores.parquet")
    assert pd.read_parquet(tmp_path / "scores.parquet")["name"].tolist() == clean[:20].names
    for copy in (Scores.load(tmp_path / "scores.parquet"), pickle.loads(pickle.dumps(clean[:20]))):
        assert reference.check(copy) == reference.check(clean[:20])


def test_foreign_and_newer_scores_are_refused(clean, tmp_path, monkeypatch):
    clean.to_pandas().to_parquet(tmp_path / "foreign")
    with pytest.raises(DriftguardError, match="holds no driftguard scores"):
        Scores.load(tmp_path / "foreign")
    with monkeypatch.context() as later_release:
        later_release.setattr(scores_module, "FORMAT_VERSION", 2)
        clean.save(tmp_path / "newer")
    with pytest.raises(DriftguardError, match=r"format 2.*Upgrade"):
        Scores.load(tmp_path / "newer")


def test_only_a_few_images_of_a_long_stream_are_held_at_once(monkeypatch):
    made, lags, decode = [], [], cutting.decode

    def stream():
        for index in range(1000):
            made.append(index)
            yield Image.new("L", (8, 8), index % 256)

    def decode_and_count(content, **options):
        lags.append(len(made) - len(lags))
        return decode(content, **options)

    monkeypatch.setattr(cutting, "decode", decode_and_count)
    assert len(driftguard.score(stream())) == 1000
    assert max(lags) < 100


def test_the_callers_torch_threads_are_left_as_they_were():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    driftguard.score(scenes(2, seed=0))
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert after == 3
