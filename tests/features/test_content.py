import sys

import numpy as np
import pytest
import torch

from driftguard import DriftguardError, Reference, Settings
from tests.pictures import scenes


def embeddings(count, seed, shift=0.0):
    return np.random.default_rng(seed).normal(shift, 1, (count, 16))


def small_module():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Conv2d(3, 8, 32, stride=32), torch.nn.Dropout())


def test_precomputed_embeddings_show_a_shift_that_pixels_do_not(pool, clean, tmp_path):
    Reference.build(pool[:300].with_embeddings(embeddings(300, 0))).save(tmp_path / "line.ref")
    reference = Reference.load(tmp_path / "line.ref")
    batch = reference.score(clean[:50])
    assert (
        reference.check(
            batch.with_embeddings(torch.tensor(embeddings(50, 1), requires_grad=True))
        ).status
        == "ok"
    )
    result = reference.check(batch.with_embeddings(embeddings(50, 1, shift=0.7)))
    assert (result.status, result.causes[0].kind) == ("drift", "content")
    assert {test.name: test.p_value for test in result.tests}["content"] <= 0.01
    with pytest.raises(DriftguardError, match="with_embeddings"):
        reference.check(batch)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (np.ones((4, 2)), "4 embeddings for 5"),
        (np.full((5, 2), np.nan), "NaN"),
        (np.ones(5), "features"),
    ],
)
def test_wrong_embeddings_are_refused(clean, wrong, message):
    with pytest.raises(DriftguardError, match=message):
        clean[:5].with_embeddings(wrong)


def test_a_users_module_is_left_alone_and_must_be_given_again(tmp_path):
    module, batch = small_module(), scenes(10, seed=1)
    built = Reference.build(scenes(100, seed=0), settings=Settings(content=module))
    assert module.training
    built.save(tmp_path / "line.ref")
    result = Reference.load(tmp_path / "line.ref", content=small_module()).check(batch)
    assert result == built.check(batch)
    assert "content" in [test.name for test in result.tests]
    with pytest.raises(DriftguardError, match="Pass the module"):
        Reference.load(tmp_path / "line.ref").check(batch)
    with pytest.raises(DriftguardError, match="other settings: content"):
        Reference.load(tmp_path / "line.ref", content=torch.nn.AdaptiveAvgPool2d(2)).check(batch)


def test_a_model_by_name_is_found_again_from_the_reference(tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "patch_size": 56}
    Dinov2Model(Dinov2Config(**shape)).save_pretrained(tmp_path / "model")
    built = Reference.build(scenes(100, seed=0), settings=Settings(content=str(tmp_path / "model")))
    built.save(tmp_path / "line.ref")
    result = Reference.load(tmp_path / "line.ref").check(scenes(10, seed=1))
    assert "content" in [test.name for test in result.tests]


def test_without_the_extra_the_message_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(DriftguardError, match="`embeddings` extra"):
        Reference.build(scenes(1, seed=0), settings=Settings(content="some/model"))
