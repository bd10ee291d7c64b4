"""Spools written straight from scores, which spares a test the start of a Recorder."""

import json
import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from driftguard.images.item import Skipped
from driftguard.images.sources import spool_layout as layout
from driftguard.recording.part_file import Labels, part_bytes
from driftguard.storage.files import write_atomically

SECOND = timedelta(seconds=1)


def write_part(spool, scores, at=None, segment=None, skipped=0, step=SECOND / 50):
    """Returns the part's location, and the images' new names."""
    at, writer = at or datetime.now(UTC) - len(scores) * step, uuid.uuid4().hex[:12]
    count = len(scores) + skipped
    names = [str(uuid.uuid4()) for _ in range(count)]
    times = [at + row * step for row in range(count)]
    scores = replace(
        scores.with_column("name", names[: len(scores)]).with_column("time", times[: len(scores)]),
        skipped=tuple(Skipped(name, "not an image") for name in names[len(scores) :]),
        skipped_at=tuple(range(len(scores), count)),
    )
    content = part_bytes(scores, [Labels(time, segment) for time in times])
    return _write(spool, layout.PartName(at, writer, 0, count, layout.SCORES), content), names


def write_drops(spool, count):
    name = layout.PartName(datetime.now(UTC), uuid.uuid4().hex[:12], 0, count, layout.DROPS)
    note = {"format": 1, "dropped": {"the queue was full": count}}
    return _write(spool, name, json.dumps(note).encode())


def _write(spool, name, content):
    write_atomically(f"{spool}/{layout.MARKER}", b'{"format": 1}')
    write_atomically(location := f"{spool}/{name.relative}", content)
    return location
