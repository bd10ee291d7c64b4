"""The keys by which a ledger knows a table's rows. How they are derived can never change."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import time

from driftguard.images.sources.rows import Entry
from driftguard.images.sources.source import Listed, Opened, key_of
from driftguard.images.sources.table_files import is_parquet
from driftguard.storage.listing import ListedFile


@dataclass(frozen=True, slots=True, kw_only=True)
class ListedRow(Listed):
    table: ListedFile
    row: bytes  # its key if its table were the only one
    shares_count: bool  # with copies of its image in other files
    key_by_path: bytes | None  # of base64 beside a path, which release 1.0 read from the path


class RowKeys:
    """Row numbers shift when a table is rewritten, and a frozen camera repeats its bytes.

    So a row that holds its image is known by that, and by which copy of it it is. Parquet files
    are merged and split, so the copies are counted through all of them.
    """

    def __init__(self, *, as_parts: bool) -> None:
        self._as_parts = as_parts
        self._copies: Counter[bytes] = Counter()

    def identified(
        self, file: ListedFile, entries: Iterable[Entry], scope: tuple[str, ...]
    ) -> Iterator[Opened]:
        """`scope` sets the file's rows apart from equal ones elsewhere."""
        in_file: Counter[bytes] = Counter()
        in_parquet = is_parquet(file.place)
        for entry in entries:
            item, written, held = entry
            labels = (written.time.timestamp() if written.time else None, written.segment, *scope)
            key = row = by_path = key_of(written.relative, *labels)
            if held:
                # A log's time of day lets it be rotated; without one, only its name tells it.
                is_told = in_parquet or (written.time and written.time.time() != time())
                image = key_of(entry.digest, *labels, *(() if is_told else [file.relative]))
                in_file[image] += 1
                key = row = key_of(image.hex(), in_file[image])
                if in_parquet:
                    self._copies[image] += 1
                    key = key_of(image.hex(), self._copies[image])
            listed = ListedRow(
                *(key, item.name, item.relative, item.time, item.segment, item.group),
                part=file if self._as_parts else None,
                only_named=not held,
                table=file,
                row=row,
                shares_count=bool(held) and in_parquet,
                key_by_path=by_path if held and written.read is not item.read else None,
            )
            yield Opened(listed, item, len(held))
