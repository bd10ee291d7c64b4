import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
import torch

from driftguard import DriftguardError
from driftguard.features.embedder import Embedder
from driftguard.uen import accelerator
from driftguard.uen.accelerator import BatchSize, on_device
from driftguard.uen.inference import GPU_BATCH, SignatureReader
from tests.uen.cards import CPU, CUDA, content_model, needs_cuda, on_each_device, reader

MPS = torch.device("mps")


def room_for(most, error=torch.OutOfMemoryError):
    def run(size):
        if size > most:
            raise error
        return size

    return run


@contextmanager
def spare_memory(megabytes):
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + (megabytes << 20)
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_one_thread_speaks_to_an_accelerator_and_the_caller_to_a_cpu():
    with ThreadPoolExecutor(8) as pool:
        threads = set(pool.map(lambda _: on_device(MPS, threading.current_thread), range(64)))
    assert threads == {on_device(MPS, threading.current_thread)}
    assert on_device(CPU, threading.current_thread) is threading.current_thread()


def test_both_models_load_and_run_on_the_devices_thread(views, prepared, monkeypatch):
    threads, to = set(), torch.Tensor.to

    def staying_on_the_cpu(tensor, *args, **kwargs):
        if args[:1] == (MPS,):
            threads.add(threading.current_thread())
            args = (CPU, *args[1:])
        return to(tensor, *args, **kwargs)

    monkeypatch.setattr(torch.Tensor, "to", staying_on_the_cpu)
    reader(MPS)(views[:2])
    Embedder(content_model(), MPS)(prepared[:2])
    assert threads == {on_device(MPS, threading.current_thread)}


def test_a_second_card_is_made_current_before_any_work_and_not_for_the_caller(monkeypatch):
    current, second = threading.local(), torch.device("cuda", 1)
    monkeypatch.setattr(torch.cuda, "set_device", lambda card: setattr(current, "card", card))
    assert on_device(second, lambda: current.card) == second
    assert not hasattr(current, "card")


def test_a_forked_process_does_not_wait_for_its_parents_thread(monkeypatch):
    parents = on_device(MPS, threading.current_thread)
    monkeypatch.setattr(accelerator.os, "getpid", lambda: -1)
    assert on_device(MPS, threading.current_thread) is not parents


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError(),
        RuntimeError("MPS backend out of memory (MPS allocated: 8.9 GB, max allowed: 9.1 GB)."),
        RuntimeError("Invalid buffer size: 12.00 GB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_every_way_of_lacking_memory_halves_the_batch(error):
    size = BatchSize(4096, MPS)
    assert size.fit(room_for(30, error), count=100) == size.limit == 25


def test_other_errors_are_not_retried():
    with pytest.raises(RuntimeError, match="shapes"):
        BatchSize(8, CPU).fit(room_for(4, RuntimeError("shapes cannot be multiplied")), count=8)


def test_a_full_card_is_an_error_that_leaves_later_batches_whole():
    size = BatchSize(64, CUDA)
    with pytest.raises(DriftguardError, match="no memory on cuda:0"):
        size.fit(room_for(0), count=100)
    assert size.fit(room_for(64), count=100) == 64


@on_each_device
def test_the_networks_batch_shrinks_and_gives_the_same_scores(views, device, monkeypatch):
    cramped, read = reader(device), SignatureReader._read
    expected = cramped(views)[0]

    def read_few(self, pixels):
        room_for(20)(len(pixels))
        return read(self, pixels)

    monkeypatch.setattr(SignatureReader, "_read", read_few)
    np.testing.assert_allclose(cramped(views)[0], expected, atol=1e-3)
    assert cramped.batch_size.limit == 12


@on_each_device
def test_the_content_models_batch_shrinks_and_gives_the_same_embeddings(prepared, device):
    model = content_model()
    expected = Embedder(model, device)(prepared)
    model.register_forward_pre_hook(lambda _, images: room_for(12)(len(images[0])) and None)
    cramped = Embedder(model, device)
    np.testing.assert_allclose(cramped(prepared), expected, atol=1e-4)
    assert cramped.batch_size.limit == 10


@needs_cuda
def test_both_models_finish_on_a_card_that_is_nearly_full(views, prepared):
    network, embedder = reader(CUDA), Embedder(content_model(), CUDA)
    signatures, embeddings = network(views)[0], embedder(prepared)
    with spare_memory(100):
        many = network(np.tile(views, (50, 1, 1, 1)))[0]
    np.testing.assert_allclose(many, np.tile(signatures, (50, 1)), atol=1e-3)
    with spare_memory(100):
        np.testing.assert_allclose(embedder(prepared * 4), np.tile(embeddings, (4, 1)), atol=1e-4)
    assert network.batch_size.limit < GPU_BATCH
    assert embedder.batch_size.limit < 128


@needs_cuda
def test_many_calls_from_many_threads_hold_no_more_memory_than_one(views):
    on_gpu, many = reader(CUDA), np.tile(views, (15, 1, 1, 1))
    torch.cuda.empty_cache()
    expected = on_gpu(many)[0]
    after_one = torch.cuda.memory_reserved()
    with ThreadPoolExecutor(8) as pool:
        for signatures, _ in pool.map(on_gpu, [many] * 40):
            np.testing.assert_array_equal(signatures, expected)
    assert torch.cuda.memory_reserved() < 1.25 * after_one
