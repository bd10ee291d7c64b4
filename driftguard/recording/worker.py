"""The scoring process. It ends when its input does, and so never outlives its Recorder."""

import os
import pickle
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import IO, TYPE_CHECKING

from driftguard.errors import DriftguardError
from driftguard.images.item import Item
from driftguard.recording.messages import Recipe, Sealed, send

if TYPE_CHECKING:
    from driftguard.features.scoring import Scorer


def main() -> None:
    # A signal to the whole service must leave this process to score what is still queued.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # whatever a library prints
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        _serve(sys.stdin.buffer, answers)


def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    try:
        scorer = _scorer(pickle.load(requests))
        scorer.score([_blank()], progress=False)  # the first run is the slowest
    except DriftguardError as error:
        send(answers, str(error))
        return
    send(answers, None)
    while True:
        send(answers, _next_part(scorer, requests))


def _scorer(recipe: Recipe) -> "Scorer":
    from driftguard.features.scoring import Scorer
    from driftguard.reference.file import unpack
    from driftguard.reference.reference import Reference

    if recipe.settings:
        settings = pickle.loads(recipe.settings)
    else:
        stored = unpack(recipe.reference or b"", recipe.reference_name)
        settings = Reference(stored, recipe.device, None).settings
    keep_pixels = settings.keep_pixels and recipe.keep_pixels
    return Scorer(replace(settings, device=recipe.device, keep_pixels=keep_pixels))


def _next_part(scorer: "Scorer", requests: IO[bytes]) -> Sealed:
    from driftguard.recording.part_file import Labels, part_bytes

    labels = []

    def items() -> Iterator[Item]:
        while item := pickle.load(requests):
            labels.append(Labels(item.time, item.segment))
            yield item

    scores = scorer.score(items(), progress=False)
    reasons = [image.reason for image in scores.skipped]
    return Sealed(part_bytes(scores, labels), len(scores), reasons)


def _blank() -> object:
    from PIL import Image

    return Image.new("RGB", (64, 64))


if __name__ == "__main__":
    main()
