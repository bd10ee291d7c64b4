"""The flows/ folder, deployed and run as its prefect.yaml says."""

import os
import runpy
import shutil
import subprocess

from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.deployments import run_deployment

from driftguard.pipeline import MonitorBlock
from tests.pipeline.shared_server import FLOWS, PREFECT

pytest_plugins = ["tests.pipeline.shared_server"]


def test_a_worker_runs_the_deployment(prefect_api, make_site, webhook, tmp_path):
    site = make_site(alerts=[webhook.url])
    site.add(20, blur=True)
    folder = shutil.copytree(FLOWS, tmp_path / "flows")
    with get_client(sync_client=True) as client:
        client.create_work_pool(WorkPoolCreate(name="driftguard", type="process"))
        environment = os.environ | {"DRIFTGUARD_CONFIG": str(site.path), "PWD": str(folder)}
        deploy = [*PREFECT, "--no-prompt", "deploy", "--all"]
        subprocess.run(deploy, cwd=folder, env=environment, check=True)

        deployments = prefect_api.find("deployments", work_pools={"name": {"any_": ["driftguard"]}})
        assert {each["name"] for each in deployments} == {
            "watch",
            "watch-and-react",
            "watch-on-dask",
        }
        for each in deployments:
            assert each["schedules"][0]["schedule"]["cron"] == "*/5 * * * *"
            assert each["concurrency_options"]["collision_strategy"] == "CANCEL_NEW"
            client.pause_deployment(each["id"])  # so that only the run below is due

    run = run_deployment("watch-images/watch", timeout=0)
    worker = [*PREFECT, "worker", "start", "--pool", "driftguard", "--run-once"]
    subprocess.run(worker, cwd=tmp_path, check=True, timeout=600)

    assert prefect_api.get(f"flow_runs/{run.id}")["state_type"] == "COMPLETED"
    assert [window["status"] for window in site.history()] == ["drift"]
    assert len(webhook.posts) == 1


def test_the_reacting_flow_sees_the_verdicts(prefect_api, make_site, caplog):
    site = make_site()
    site.add(20, blur=True)
    MonitorBlock(config=str(site.path)).save(site.name)

    (window,) = runpy.run_path(str(FLOWS / "monitors.py"))["watch_and_react"](site.name)

    assert f"Window 1 needs a look: {window['report']}" in caplog.text
