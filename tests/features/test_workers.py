"""Worker processes: when they start, what they give, and that they leave nothing behind."""

import subprocess
import sys

import psutil
import pytest

import driftguard
from driftguard.features import dispatch
from driftguard.features.processes import Workers
from tests.pictures import scenes

UNGUARDED = """
import multiprocessing, os, sys
import driftguard
from driftguard.features import dispatch

print("began", flush=True)
multiprocessing.current_process().daemon = True  # as in a Dask worker
dispatch.REPAYING_SECONDS, dispatch.worker_count = 0, lambda: 2
dispatch.cut = None  # only a worker can decode
print(len(driftguard.score(sys.argv[1])), flush=True)
input()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for index, image in enumerate(scenes(20, seed=0, size=(200, 150))):
        image.save(folder / f"{index:02}.jpg")
    (folder / "07.jpg").write_bytes(b"")
    return folder


@pytest.fixture
def started(monkeypatch):
    """The pools that a new dispatcher starts."""
    pools, fresh = [], dispatch.Dispatcher()
    monkeypatch.setattr(dispatch, "_dispatcher", lambda _: fresh)
    monkeypatch.setattr(dispatch, "worker_count", lambda: 2)
    monkeypatch.setattr(dispatch, "Workers", lambda n: pools.append(Workers(n)) or pools[-1])
    yield pools
    for pool in pools:
        pool.shutdown()


def test_small_jobs_start_no_worker_until_they_add_up_and_then_score_alike(
    folder, started, monkeypatch
):
    monkeypatch.setattr(dispatch, "REPAYING_SECONDS", 60)
    on_threads = driftguard.score(folder)
    assert started == []

    monkeypatch.setattr(dispatch, "REPAYING_SECONDS", 0.001)
    for _ in range(2):
        in_workers = driftguard.score(folder)
        assert (in_workers.table, in_workers.skipped) == (on_threads.table, on_threads.skipped)
    assert len(started) == 1


def test_a_script_needs_no_main_guard_and_its_workers_die_with_it(folder, tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with psutil.Popen([sys.executable, script, folder], **pipes) as parent:
        try:
            assert [parent.stdout.readline() for _ in range(2)] == ["began\n", "19\n"]
            children = parent.children(recursive=True)
        finally:
            parent.kill()
        assert len(children) >= 2
        assert parent.communicate(timeout=60)[0] == ""  # they share its output, until they end
