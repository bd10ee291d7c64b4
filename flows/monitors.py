"""Entry points for prefect.yaml. Copy this folder into your project and adapt it."""

from typing import Any

from prefect import flow

from driftguard.pipeline import MonitorBlock, monitor_flow

watch = monitor_flow.with_options(name="watch-images", timeout_seconds=3600)


@flow(name="watch-images-and-react", log_prints=True)
def watch_and_react(block: str) -> list[dict[str, Any]]:
    """Run the monitor that a block names, then act on its verdicts."""
    windows = MonitorBlock.load(block).run()
    for window in windows:
        if window["alerting"]:
            # Your own step goes here, such as sending these images for labelling.
            print(f"Window {window['window']} needs a look: {window['report']}")
    return windows
