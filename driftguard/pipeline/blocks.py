"""The block that Prefect finds through the `prefect.collections` entry point."""

from typing import Any

from prefect.blocks.core import Block
from pydantic import Field


class MonitorBlock(Block):
    """A driftguard monitor, for flows to run by name wherever its configuration file lies.

    Example:
        ```python
        from driftguard.pipeline import MonitorBlock

        windows = MonitorBlock.load("BLOCK_NAME").run()
        ```
    """

    _block_type_name = "Driftguard Monitor"
    _block_type_slug = "driftguard-monitor"

    config: str = Field(description="The path of the TOML file, on the machine that runs the flow.")
    monitor: str | None = Field(None, description="One monitor of that file; by default, all.")

    def run(self) -> list[dict[str, Any]]:
        """Make one pass, as `monitor_flow` does. Inside a flow, it is a subflow."""
        from driftguard.pipeline.flow import monitor_flow

        return monitor_flow(self.config, self.monitor)
