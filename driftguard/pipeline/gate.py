"""A task that stops a user's own flow when its images have drifted."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import driftguard
from driftguard.errors import DriftguardError
from driftguard.pipeline.artifacts import create_gate_artifact
from driftguard.pipeline.events import emit_gate_event
from driftguard.pipeline.failures import retried_task, without_secrets


class GateClosed(DriftguardError):
    """The images have drifted, hurt the model, or are too few to tell. `result` is the verdict."""

    def __init__(self, result: driftguard.Result) -> None:
        super().__init__(result)  # so that it survives pickling
        self.result = result

    def __str__(self) -> str:
        return self.result.summary


@retried_task
def drift_gate(
    images: Any, reference: str | Path | driftguard.Reference, **options: Any
) -> driftguard.Result:
    """Return the result if it is ok and harmless, and raise GateClosed if not.

    `images` and `options` are those of `Reference.check`.
    """
    # A second try at a generator would judge only what the first had left of it.
    with without_secrets(retry=not isinstance(images, Iterator)):
        if isinstance(reference, str | Path):
            from driftguard.reference.opening import open_reference

            reference = open_reference(reference, ordered=bool(options.get("consecutive")))
        result = reference.check(images, **options)
    closed = result.status != "ok" or result.harmful
    emit_gate_event(result)
    create_gate_artifact(result, closed=closed)
    if closed:
        raise GateClosed(result)
    return result
