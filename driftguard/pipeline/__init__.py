"""driftguard for Prefect. The names in `__all__` are public; its modules are not."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from driftguard import telemetry

if TYPE_CHECKING:
    from driftguard.pipeline.blocks import MonitorBlock
    from driftguard.pipeline.flow import monitor_flow
    from driftguard.pipeline.gate import GateClosed, drift_gate

__all__ = ["GateClosed", "MonitorBlock", "drift_gate", "monitor_flow"]

telemetry.opt_out()

# Loaded at first use: every Prefect server and worker imports this package, for the block alone.
_MODULES = {
    "GateClosed": "gate",
    "MonitorBlock": "blocks",
    "drift_gate": "gate",
    "monitor_flow": "flow",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
