"""Tells you when production images stop looking like the ones your model was built on, and why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from driftguard.errors import DriftguardError, DriftguardWarning

if TYPE_CHECKING:
    from driftguard.detection.reference import Reference
    from driftguard.detection.result import Result
    from driftguard.detection.scores import Scores
    from driftguard.detection.scoring import score
    from driftguard.detection.settings import Settings

__all__ = [
    "DriftguardError",
    "DriftguardWarning",
    "Reference",
    "Result",
    "Scores",
    "Settings",
    "score",
]

# Loaded at first use: torch takes seconds to import, and `--help` and Prefect's servers need none.
_MODULES = {
    "Reference": "reference",
    "Result": "result",
    "Scores": "scores",
    "Settings": "settings",
    "score": "scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'driftguard' has no attribute {name!r}")
    return getattr(import_module(f"driftguard.detection.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
