"""The monitor flow with its scoring spread over Dask workers. Needs driftguard's `dask` extra."""

import os

from prefect_dask import DaskTaskRunner

from driftguard.pipeline import monitor_flow

if address := os.environ.get("DASK_SCHEDULER_ADDRESS"):
    runner = DaskTaskRunner(address=address)
else:  # on this machine; where it has several GPUs, make it one worker for each
    runner = DaskTaskRunner(
        cluster_kwargs={"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    )

watch = monitor_flow.with_options(name="watch-images-on-dask", task_runner=runner)
