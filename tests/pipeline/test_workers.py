import os
import runpy
import shutil
import signal
import subprocess
import sys

import torch
from distributed import Client, LocalCluster

from driftguard.monitoring.run import run_monitor
from driftguard.monitoring.sources import shards
from driftguard.pipeline import workers
from tests.pipeline.shared_server import FLOWS

pytest_plugins = ["tests.pipeline.shared_server"]


def test_two_dask_workers_give_the_same_verdicts_though_one_is_killed(
    prefect_api, make_site, monkeypatch, tmp_path
):
    monkeypatch.setattr(shards, "IMAGES_PER_SHARD", 10)
    site = make_site()
    site.add(40)
    site.add(40, blur=True)
    run_monitor(site.config, site.name)
    alone = verdicts(site)
    shutil.rmtree(site.state)
    killed = tmp_path / "killed"

    def die_in_the_first_shard():
        """Runs on each worker; whichever comes first is killed with a shard in its hands."""
        import contextlib

        from driftguard.pipeline import workers

        score_shard = workers.score_shard

        def score_or_die(shard):
            with contextlib.suppress(FileExistsError):
                killed.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
            return score_shard(shard)

        workers.score_shard = score_or_die

    def reference_loads():
        from driftguard.monitoring.references.copies import load_reference

        return load_reference.cache_info()._asdict()

    options = {"n_workers": 2, "threads_per_worker": 2, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.run(die_in_the_first_shard)
        monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", cluster.scheduler_address)
        runpy.run_path(str(FLOWS / "on_dask.py"))["watch"](site.path)
        loads = client.run(reference_loads).values()

    assert killed.exists()
    assert [status for status, *_ in alone] == ["ok", "ok", "drift", "drift"]
    assert verdicts(site) == alone
    assert len(site.judged_names()) == len(set(site.judged_names())) == 80
    assert max(load["misses"] for load in loads) == 1
    assert sum(load["hits"] + load["misses"] for load in loads) >= 8


def verdicts(site):
    return [(w["status"], w["p_value"], w["kl"], w["effect"]) for w in site.history()]


def test_a_worker_takes_the_first_free_gpu_and_a_dead_workers_is_free(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(workers, "gettempdir", lambda: tmp_path)
    program = "from driftguard.pipeline import workers; print(workers._worker_number()[0]); input()"

    def as_a_new_worker(configured):
        workers._worker_number.cache_clear()
        return workers.device_of_this_worker(configured)

    with subprocess.Popen(
        [sys.executable, "-u", "-c", program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as first:
        assert int(first.stdout.readline()) == 0
        assert as_a_new_worker("auto") == workers.device_of_this_worker("cuda") == "cuda:1"
        first.kill()
    assert as_a_new_worker("auto") == "cuda:0"
    assert [as_a_new_worker(name) for name in ("cpu", "cuda:1")] == ["cpu", "cuda:1"]
