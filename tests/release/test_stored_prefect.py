"""What the first release stored on a Prefect server still runs."""

import json
import subprocess
from importlib.metadata import entry_points

from prefect.blocks.core import Block
from prefect.client.orchestration import get_client

from driftguard.pipeline import MonitorBlock
from tests.pipeline.shared_server import PREFECT
from tests.release.commands import FIXTURES

pytest_plugins = ["tests.pipeline.shared_server"]

STORED = json.loads((FIXTURES / "prefect-1.json").read_text())
# Without the schedule, so that only the test's own run is due.
DEPLOYMENT_FIELDS = (
    *("name", "version", "description", "entrypoint", "path", "pull_steps", "job_variables"),
    *("parameters", "parameter_openapi_schema", "enforce_parameter_schema", "concurrency_options"),
)


def test_the_deployment_runs(prefect_api, make_plant):
    plant = make_plant(monitors=("line", "other"))
    plant.add()
    stored = STORED["deployment"]
    with get_client(sync_client=True) as client:
        deployment = client.create_deployment(
            flow_id=client.create_flow_from_name(STORED["flow"]["name"]),
            concurrency_limit=stored["global_concurrency_limit"]["limit"],
            **{field: stored[field] for field in DEPLOYMENT_FIELDS},
        )
    run = prefect_api.post(
        f"deployments/{deployment}/create_flow_run", parameters={"config": str(plant.config)}
    )

    execute = [*PREFECT, "flow-run", "execute", run["id"]]
    subprocess.run(execute, cwd=plant.folder, check=True, timeout=600)

    assert prefect_api.get(f"flow_runs/{run['id']}")["state_type"] == "COMPLETED"
    assert plant.column("monitor") == ["line"]


def test_the_block_loads_and_runs(prefect_api, make_plant):
    plant = make_plant(monitors=("line", "other"))
    plant.add()
    stored = STORED["block"]
    slug = stored["block_type"]["slug"]
    MonitorBlock.register_type_and_schema()
    type_id = prefect_api.get(f"block_types/slug/{slug}")["id"]
    schema = prefect_api.post(
        "block_schemas/", block_type_id=type_id, fields=stored["block_schema"]["fields"]
    )
    prefect_api.post(
        "block_documents/",
        name="first-release",
        data=stored["data"] | {"config": str(plant.config)},
        block_type_id=type_id,
        block_schema_id=schema["id"],
    )

    assert isinstance(Block.load(f"{slug}/first-release"), MonitorBlock)
    assert [record["monitor"] for record in MonitorBlock.load("first-release").run()] == ["line"]


def test_prefect_finds_the_block_where_the_manual_says():
    (collection,) = entry_points(group="prefect.collections", name="driftguard")
    assert collection.value == "driftguard.pipeline.blocks"
    assert collection.load().MonitorBlock is MonitorBlock
