"""Recorders in processes of their own, which fork, exit, are killed, or serve HTTP."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import psutil
from PIL import Image
from sklearn.datasets import load_digits

import driftguard
from tests import services
from tests.images.reading import encoded

ROOT = Path(__file__).parents[2]
PROGRAMS = [sys.executable, "-m", "tests.recording.programs"]


def test_forked_and_spawned_processes_write_all_to_s3_as_they_exit(minio):
    # By name, since looking one up takes a thread pool, and those shut down early.
    endpoint = {"AWS_ENDPOINT_URL": minio.endpoint.replace(services.HOST, "localhost")}
    done = subprocess.run(
        [*PROGRAMS, "family", f"{minio.url}/spool"],
        cwd=ROOT,
        env=os.environ | endpoint,
        capture_output=True,
        text=True,
        timeout=300,
    )

    assert (done.returncode, "Recorder for" in done.stderr) == (0, False), done.stderr
    everyone = ("before", "preloaded", "fork", "spawn", "after")
    expected = sorted(f"{who}-{number}" for who in everyone for number in range(10))
    assert sorted(driftguard.score(f"{minio.url}/spool").names) == expected


def test_a_kill_leaves_a_sound_spool_and_no_scoring_process(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*PROGRAMS, "doomed", tmp_path], cwd=ROOT, **pipes) as service:
        try:
            written = int(service.stdout.readline())
            children = psutil.Process(service.pid).children()
            (scoring,) = (child for child in children if "worker" in child.cmdline()[-1])
        finally:
            service.kill()
        _, alive = psutil.wait_procs([scoring], timeout=5)
        assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    (part,) = tmp_path.rglob("*.parquet")
    part.with_name(f".{'0' * 32}.partial").write_bytes(part.read_bytes()[:1000])  # cut short

    assert driftguard.score(tmp_path).names == [*map(str, range(written))]


def test_the_example_service_records_until_it_is_stopped(tmp_path):
    port, digits = services.free_port(), load_digits()
    url = f"http://{services.HOST}:{port}"
    command = [sys.executable, ROOT / "examples/service.py", str(port)]
    uploads = [
        encoded(Image.fromarray((digit * 15).astype(np.uint8)), "PNG")
        for digit in digits.images[:10]
    ]
    with (
        services.running(
            command,
            lambda: services.answers(f"{url}/docs"),
            stop=signal.SIGTERM,
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
        ),
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        answers = [client.post("/classify?firmware=2.1", content=each).json() for each in uploads]
        assert client.post("/classify", content=b"<html>").status_code == 400

    scores = driftguard.score(tmp_path / "spool")
    rows = scores.to_pandas()
    assert rows["id"].tolist() == [answer["id"] for answer in answers]
    assert rows["predicted"].tolist() == [str(answer["digit"]) for answer in answers]
    assert (set(rows["firmware"]), len(scores.skipped)) == ({"2.1"}, 1)
