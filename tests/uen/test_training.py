from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

import driftguard
from driftguard.uen.training import Recipe, checkpoint_path, train
from driftguard.uen.training_views import TrainingViews
from driftguard.uen.weights import Weights
from tests.pictures import scenes

CPU = torch.device("cpu")
RECIPE = Recipe(steps=4, batch_size=4)


@pytest.fixture(scope="module")
def views():
    return TrainingViews.cut(scenes(30, seed=0), seed=0)


def test_training_lowers_the_bits_of_held_out_images(views, tmp_path):
    run = train(views, Recipe(30, batch_size=16), tmp_path / "w", CPU, checkpoint_every=5)
    bits = [step.validation_bits for step in run if step.validation_bits is not None]
    assert bits[-1] < bits[0] - 0.1


def test_a_resumed_run_ends_with_the_very_same_weights(views, tmp_path):
    whole, resumed = tmp_path / "whole", tmp_path / "resumed"
    list(train(views, RECIPE, whole, CPU))
    list(islice(train(views, RECIPE, resumed, CPU, checkpoint_every=2), 3))
    with pytest.raises(driftguard.DriftguardError, match="other seed"):
        next(train(views, replace(RECIPE, seed=1), resumed, CPU, resume=True))
    steps = [step.steps_done for step in train(views, RECIPE, resumed, CPU, resume=True)]
    assert steps == [3, 4]
    assert resumed.read_bytes() == whole.read_bytes()
    assert not checkpoint_path(resumed).exists()


def test_a_resumed_run_may_be_made_longer(views, tmp_path):
    list(islice(train(views, RECIPE, tmp_path / "w", CPU, checkpoint_every=2), 2))
    longer = train(views, replace(RECIPE, steps=5), tmp_path / "w", CPU, resume=True)
    assert [step.steps_done for step in longer] == [3, 4, 5]


@pytest.mark.parametrize(("erasing", "weight"), [("corner", 0.0), ("side", 1.0)])
def test_weights_keep_their_erasing_strategy_for_scoring(views, tmp_path, erasing, weight):
    recipe = replace(RECIPE, erasing=erasing, reconstruction_weight=weight)
    list(train(views, recipe, tmp_path / "w", CPU))
    assert Weights.read(tmp_path / "w").network().erasing == erasing
    scores = driftguard.score(scenes(3, seed=1), driftguard.Settings(weights=tmp_path / "w"))
    assert np.isfinite(scores.to_pandas()["nll"]).all()


def test_resuming_needs_a_whole_checkpoint(views, tmp_path):
    with pytest.raises(driftguard.DriftguardError, match="no checkpoint"):
        next(train(views, RECIPE, tmp_path / "w", CPU, resume=True))
    checkpoint_path(tmp_path / "w").write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(driftguard.DriftguardError, match="damaged"):
        next(train(views, RECIPE, tmp_path / "w", CPU, resume=True))


def test_one_image_is_too_few():
    with pytest.raises(driftguard.DriftguardError, match="at least two"):
        TrainingViews.cut(scenes(1, seed=0), seed=0)
