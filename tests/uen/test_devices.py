import numpy as np
import pytest
import torch

import driftguard
from driftguard.uen.training import Recipe, train
from driftguard.uen.training_views import TrainingViews
from tests.pictures import blurred, scenes
from tests.uen.cards import CPU, CUDA, needs_cuda, on_flat_ground, reader


def test_an_absent_device_is_an_error():
    with pytest.raises(driftguard.DriftguardError, match="'cuda:99' is not available"):
        driftguard.score(scenes(1, seed=0), driftguard.Settings(device="cuda:99"))


def test_the_path_of_accelerators_agrees_with_the_quick_one_of_cpus(views):
    as_on_a_gpu = reader(CPU)
    as_on_a_gpu._bits = as_on_a_gpu._bits_at_once
    np.testing.assert_allclose(as_on_a_gpu(views)[0], reader(CPU)(views)[0], atol=1e-3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_moves_the_score_little(views, dtype):
    np.testing.assert_allclose(
        reader(CPU, dtype)(views)[0][:, 0], reader(CPU)(views)[0][:, 0], atol=0.05
    )


def test_a_reference_scores_batches_in_its_own_precision(tmp_path):
    good, batch = scenes(100, seed=0), scenes(6, seed=1)
    coarse = driftguard.Settings(precision="bfloat16")
    driftguard.Reference.build(good, settings=coarse).save(tmp_path / "coarse.ref")
    nll = driftguard.Reference.load(tmp_path / "coarse.ref").check(batch).to_pandas().nll
    assert nll.equals(driftguard.score(batch, coarse).to_pandas().nll)
    assert not nll.equals(driftguard.score(batch).to_pandas().nll)


@needs_cuda
@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-3), (torch.float16, 0.03)])
def test_cuda_agrees_with_the_cpu_across_overlapped_batches(views, dtype, error):
    on_gpu = reader(CUDA, dtype)
    on_gpu.batch_size.limit = 16
    np.testing.assert_allclose(on_gpu(views)[0], reader(CPU)(views)[0], atol=error, rtol=error / 3)


@needs_cuda
def test_a_reference_from_the_cpu_is_valid_on_cuda(tmp_path):
    built = driftguard.Reference.build(scenes(1000, 0), settings=driftguard.Settings(device="cpu"))
    built.save(tmp_path / "cpu.ref")
    loaded = driftguard.Reference.load(tmp_path / "cpu.ref", device="cuda")
    batch = scenes(1000, seed=1)
    assert loaded.check(batch).effect == pytest.approx(built.check(batch).effect, abs=0.01)
    assert loaded.check([blurred(image) for image in batch[:20]]).status == "drift"


@needs_cuda
@pytest.mark.parametrize("ground", [0, 128, 255])
def test_cuda_shows_no_drift_where_most_measures_are_constant(ground):
    on_cpu, on_gpu = (driftguard.Settings(device=name) for name in ("cpu", "cuda"))
    reference = driftguard.Reference.build(on_flat_ground(1000, 0, ground), settings=on_cpu)
    batch = on_flat_ground(1000, 1, ground)
    expected, found = (reference.check(driftguard.score(batch, on)) for on in (on_cpu, on_gpu))
    assert found.status == expected.status == "ok"
    assert [test.p_value for test in found.tests] == pytest.approx(
        [test.p_value for test in expected.tests], abs=0.05
    )


@needs_cuda
def test_the_host_queues_a_batch_without_waiting_for_the_card(views):
    on_gpu, pixels = reader(CUDA), torch.from_numpy(views).to(CUDA)
    expected = on_gpu(views)[0]
    torch.cuda.set_sync_debug_mode("error")
    try:
        rows = on_gpu._read(pixels)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    np.testing.assert_allclose(rows[:, 0].cpu(), expected[:, 0], atol=1e-5)


@needs_cuda
def test_training_runs_on_cuda(tmp_path):
    cut = TrainingViews.cut(scenes(30, seed=0), seed=0)
    run = train(cut, Recipe(30, batch_size=16), tmp_path / "w", CUDA, checkpoint_every=5)
    bits = [step.validation_bits for step in run if step.validation_bits is not None]
    assert bits[-1] < bits[0]
