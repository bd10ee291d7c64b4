"""Retraining that starts by itself when a monitor finds the model hurt.

    PREFECT_API_URL=http://127.0.0.1:4200/api python retrain_on_harm.py MONITOR

Leave it running beside `driftguard serve`, or any other schedule of `monitor_flow`.
"""

import sys

from prefect import flow
from prefect.events import DeploymentEventTrigger


@flow(log_prints=True)
def retrain(monitor: str, window: int, accuracy: float, summary: str) -> None:
    print(f"Retraining for {monitor}, whose accuracy is about {accuracy:.0%} in window {window}.")
    print(summary)
    # Your own steps go here: have the window's images labelled, train, and build a new reference.


def on_harm(monitor: str) -> DeploymentEventTrigger:
    """Fires once for each episode of harm in each segment, however many windows it lasts."""
    return DeploymentEventTrigger(
        expect={"driftguard.harm.began"},
        match={
            "prefect.resource.id": f"driftguard.monitor.{monitor}",
            "driftguard.muted": "false",  # neither on trial nor snoozed
        },
        parameters={
            "monitor": "{{ event.payload.monitor }}",
            "window": "{{ event.payload.window }}",
            "accuracy": "{{ event.payload.impact.accuracy }}",
            "summary": "{{ event.payload.summary }}",
        },
    )


if __name__ == "__main__":
    (monitor,) = sys.argv[1:]
    retrain.serve(name=monitor, triggers=[on_harm(monitor)], limit=1)
