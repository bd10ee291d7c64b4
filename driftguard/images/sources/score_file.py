"""The images in one file of scores, whether a user saved it or a Recorder wrote it."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.scored import NO_PIXELS, ScoredRow, ScoredRows
from driftguard.images.sources.source import Listed, Opened, key_of
from driftguard.images.values import unreadable_item
from driftguard.storage.errors import UnusableFile, reaching
from driftguard.storage.listing import ListedFile
from driftguard.storage.places import Place

HEADER, FORMAT_VERSION = b"driftguard", 1
SEGMENT = "segment"
SKIPPED_HEADER = b"driftguard.skipped"  # of a spool's part: each skipped image's time and segment

_ROWS_TOGETHER = 256  # an item keeps these in memory, and takes them along to other processes
_PLAIN_COLUMNS = {"name", "nll", "width", "height", "time", "group", "digest", "preview"}
_FINGERPRINT = {
    *("signature", "weights", "weights_sha256", "tiles", "ignore", "value_range", "content"),
}
_ONLY_IF_SET = {"bands", "content_revision"}


class LaterFormat(UnusableFile):
    """An upgrade makes it readable."""


def holds_scores(place: Place) -> bool | None:
    """From the file's footer; None if it has none."""
    import pyarrow.parquet

    with suppress(DriftguardError), reaching(place.name):
        options = {"cache_type": "none"} if place.remote else {}
        with place.filesystem.open(place.path, "rb", **options) as file:
            return HEADER in (pyarrow.parquet.read_metadata(file).metadata or ())
    return None


def images_in(file: ListedFile, content: bytes) -> list[Opened]:
    import pyarrow
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(
            pyarrow.BufferReader(content), page_checksum_verification=True
        )
        headers = parquet.metadata.metadata
        header = json.loads(headers[HEADER])
        require_known_format(header["format"], FORMAT_VERSION)
        table = parquet.read(use_threads=False).replace_schema_metadata()
        is_known = set(header["fingerprint"]) - _ONLY_IF_SET == _FINGERPRINT
        if is_known and {*table.column_names} >= _PLAIN_COLUMNS:
            labels = json.loads(headers.get(SKIPPED_HEADER, "null"))
            return [*_scored(file, header, table), *_skipped(file, header, labels)]
    except (pyarrow.ArrowException, OSError, AttributeError, KeyError, TypeError, ValueError):
        pass
    raise UnusableFile("it is damaged, or holds no driftguard scores")


def require_known_format(version: int, known: int) -> None:
    if version > known:
        raise LaterFormat(
            f"it has format {version}, and this driftguard reads format {known}. Upgrade driftguard"
        )


def _scored(file: ListedFile, header: dict[str, Any], table: Any) -> Iterator[Opened]:
    columns = [name for name in (SEGMENT, f"metadata.{SEGMENT}") if name in table.column_names]
    segments = table[columns[0]].to_pylist() if columns else [None] * len(table)
    table = table.drop_columns([SEGMENT]) if SEGMENT in columns else table
    copies: Counter[bytes] = Counter()
    for start in range(0, len(table), _ROWS_TOGETHER):
        some = table.take([*range(start, min(start + _ROWS_TOGETHER, len(table)))])
        rows = ScoredRows(file.name, header | {"skipped": []}, some)
        held = some.nbytes // len(some)
        for row, cells in enumerate(some.select(["name", "time", "group", "digest"]).to_pylist()):
            segment = segments[start + row]
            cells[SEGMENT] = None if segment is None else str(segment)
            yield _opened(file, ScoredRow(rows, row), cells, NO_PIXELS, copies, held)


def _skipped(file: ListedFile, header: dict[str, Any], labels: Any) -> Iterator[Opened]:
    scored = ScoredRow(ScoredRows(file.name, header | {"skipped": []}, None), None)
    copies: Counter[bytes] = Counter()
    for index, image in enumerate(header["skipped"]):
        cells = {"name": image["name"], **(labels[index] if labels else {})}
        cells["time"] = datetime.fromisoformat(cells["time"]) if labels else None
        yield _opened(file, scored, cells, image["reason"], copies, 0)


def _opened(
    file: ListedFile,
    scored: ScoredRow,
    cells: dict[str, Any],
    why_unreadable: str,
    copies: Counter[bytes],
    held_bytes: int,
) -> Opened:
    name, time, segment, group = (cells.get(each) for each in ("name", "time", SEGMENT, "group"))
    # Not by row, so that a file which is saved again with more rows adds only those.
    image = key_of(file.relative, name, cells.get("digest"), time and time.timestamp())
    copies[image] += 1
    relative = cells["name"].removeprefix(f"{file.name.rpartition('/')[0]}/")
    labels = {"group": group, "segment": segment, "relative": relative}
    item = unreadable_item(cells["name"], why_unreadable)
    item = replace(item, time=time, scored=scored, **labels)
    key = key_of(image.hex(), copies[image])
    return Opened(Listed(key, item.name, captured=time, part=file, **labels), item, held_bytes)
