import numpy as np
import pytest
import torch

from driftguard.features.embedder import Embedder
from driftguard.uen import float32
from tests.uen.cards import CPU, CUDA, content_model, needs_cuda, reader


@pytest.fixture(params=["highest", "high"])
def users_choice(request):
    """With "high", the user's program has asked for TF32 in matrix products too."""
    torch.set_float32_matmul_precision(request.param)
    yield request.param
    torch.set_float32_matmul_precision("highest")


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_the_cpu_makes_no_private_call(views, prepared, monkeypatch):
    monkeypatch.delattr(torch, "_convolution")
    monkeypatch.delattr(float32, "_dispatch_mode")
    assert np.isfinite(reader(CPU)(views)[0]).all()
    assert np.isfinite(Embedder(content_model(), CPU)(prepared)).all()


@torch.no_grad()
def test_a_foreign_models_convolutions_decline_tf32_and_its_products_widen(monkeypatch):
    model, images = content_model().eval(), torch.rand(2, 3, 224, 224)
    expected, allowed, widened = model(images), [], []
    convolution, in_float64 = torch._convolution, float32._in_float64

    def convolving(*args, **kwargs):
        allowed.append(kwargs["allow_tf32"])
        return convolution(*args, **kwargs)

    def widening(operation, *args):
        widened.append(operation)
        return in_float64(operation, *args)

    monkeypatch.setattr(torch, "_convolution", convolving)
    monkeypatch.setattr(float32, "_in_float64", widening)
    monkeypatch.setattr(float32, "_would_round", lambda factor: True)
    with float32.true_float32(CUDA):
        torch.testing.assert_close(model(images), expected)
    assert allowed == [False, False]
    assert len(widened) >= 2


@needs_cuda
def test_the_network_keeps_float32_whatever_the_user_chose(views, users_choice):
    assert error(reader(CUDA)(views)[0], reader(CPU)(views)[0]) < 5e-6


@needs_cuda
def test_the_content_model_keeps_float32_and_the_user_their_choice(prepared, users_choice):
    model, seen = content_model(), set()
    expected = Embedder(model, CPU)(prepared)
    model.register_forward_pre_hook(
        lambda *_: seen.add((torch.backends.cudnn.allow_tf32, torch.get_float32_matmul_precision()))
    )
    assert error(Embedder(model, CUDA)(prepared), expected) < 2e-5
    assert seen == {(True, users_choice)}
