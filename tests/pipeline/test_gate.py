import pickle

import numpy as np
import pytest
from prefect import flow, task

from driftguard import DriftguardError, score
from driftguard.pipeline import GateClosed, drift_gate
from tests.classifier import classified
from tests.logged_site import labelled_reference
from tests.monitored_site import healthy_reference
from tests.pictures import blurred, save_all, scenes

pytest_plugins = ["tests.pipeline.shared_server"]
pytestmark = pytest.mark.usefixtures("prefect_api", "quick_retries")

FLOOR = 0.6  # keeps chance out of the verdicts


def test_later_tasks_run_only_on_healthy_images(prefect_api, tmp_path):
    reference, trained = healthy_reference(), []
    reference.save(tmp_path / "good.ref")
    save_all(scenes(20, seed=2), tmp_path / "good")
    save_all([blurred(image) for image in scenes(20, seed=3)], tmp_path / "blurred")

    @task
    def train(folder):
        trained.append(folder.name)

    @flow
    def training(name):
        gate = drift_gate.submit(tmp_path / name, tmp_path / "good.ref", min_effect=FLOOR)
        train.submit(tmp_path / name, wait_for=[gate]).wait()
        return gate.result()

    assert training("good").min_effect == FLOOR
    with pytest.raises(GateClosed, match="Drift in these 20 images") as closed:
        training("blurred")

    assert trained == ["good"]
    assert pickle.loads(pickle.dumps(closed.value)).result == closed.value.result
    events = prefect_api.events(f"driftguard.reference.{reference.info.id}", 2)
    assert {"driftguard.gate.ok", "driftguard.gate.drift"} <= {event["event"] for event in events}
    artifacts = prefect_api.artifacts(f"driftguard-gate-{reference.info.id}")
    assert any("Most novel" in artifact["data"] for artifact in artifacts)


def test_harm_closes_the_gate_without_drift_and_no_event_says_ok(prefect_api):
    reference, scores = labelled_reference(), score(scenes(100, seed=2))

    @flow
    def gated():
        drift_gate(classified(scores), reference, min_effect=5)
        drift_gate(classified(scores, margin=1), reference, min_effect=5)

    with pytest.raises(GateClosed, match="The model is hurt") as closed:
        gated()

    assert closed.value.result.status == "ok"
    events = prefect_api.events(f"driftguard.reference.{reference.info.id}", 2)
    assert [(each["event"], each["resource"]["driftguard.harmful"]) for each in events] == [
        ("driftguard.gate.ok", "false"),
        ("driftguard.gate.harm", "true"),
    ]
    assert events[1]["payload"]["impact"] == closed.value.result.to_dict()["impact"]
    artifacts = prefect_api.artifacts(f"driftguard-gate-{reference.info.id}")
    (shut,) = (each["data"] for each in artifacts if "The gate is closed" in each["data"])
    assert shut.startswith("## The model is losing accuracy") and "estimated at" in shut


@pytest.mark.parametrize("held_as", [list, iter, np.stack])
def test_images_in_memory_pass_through_prefect_whole(held_as):
    result = drift_gate(held_as(scenes(20, seed=2)), healthy_reference(), min_effect=FLOOR)
    assert result.n_images == 20


def test_an_empty_folder_closes_the_gate(tmp_path):
    with pytest.raises(GateClosed, match="no images") as closed:
        drift_gate(tmp_path, healthy_reference())
    assert closed.value.result.status == "insufficient_data"


def test_a_generator_that_breaks_is_not_judged_by_its_remainder():
    def frames():
        yield from scenes(10, seed=2)
        raise ConnectionResetError("the stream ended")

    with pytest.raises(DriftguardError, match="the stream ended"):
        drift_gate(frames(), healthy_reference())
