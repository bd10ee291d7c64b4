"""Tells you when production images stop looking like the ones your model was built on, and why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from driftguard.errors import DriftguardError, DriftguardWarning

if TYPE_CHECKING:
    from driftguard.features.scores import Scores
    from driftguard.features.scoring import score
    from driftguard.features.settings import Settings
    from driftguard.images.logged.table import read_table
    from driftguard.images.reading_video import read_video
    from driftguard.recording.recorder import Recorder
    from driftguard.reference.reference import Reference
    from driftguard.reference.result import Result

__all__ = [
    "DriftguardError",
    "DriftguardWarning",
    "Recorder",
    "Reference",
    "Result",
    "Scores",
    "Settings",
    "read_table",
    "read_video",
    "score",
]

# Loaded at first use: torch takes seconds to import, and `--help` and Prefect's servers need none.
_MODULES = {
    "Recorder": "recording.recorder",
    "Reference": "reference.reference",
    "Result": "reference.result",
    "Scores": "features.scores",
    "Settings": "features.settings",
    "read_table": "images.logged.table",
    "read_video": "images.reading_video",
    "score": "features.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'driftguard' has no attribute {name!r}")
    return getattr(import_module(f"driftguard.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
