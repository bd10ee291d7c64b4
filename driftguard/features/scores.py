"""Scored images: all that any later step needs of them."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike, NDArray

from driftguard.errors import DriftguardError
from driftguard.features.fingerprint import Fingerprint
from driftguard.features.measures import DETAIL, TONE
from driftguard.images.values import is_array, to_numpy
from driftguard.reference.result import Skipped
from driftguard.storage.files import read_bytes, write_atomically

if TYPE_CHECKING:
    from driftguard.features.settings import Settings

FORMAT_VERSION = 1
_HEADER = b"driftguard"

PLAIN_COLUMNS = pa.schema(
    [
        ("name", pa.string()),
        ("nll", pa.float32()),
        ("width", pa.int32()),
        ("height", pa.int32()),
        ("time", pa.timestamp("us", tz="UTC")),
        ("group", pa.string()),
        ("digest", pa.int64()),
        ("preview", pa.binary()),
    ]
)
_SHOWN_MEASURES = {
    "tone": (list(TONE), ["brightness", "log_contrast", "saturation"]),
    "detail": (list(DETAIL), ["sharpness", "noise_floor", "blockiness"]),
}


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """Made by `driftguard.score` or `Reference.score`, and accepted wherever images are."""

    _table: pa.Table
    fingerprint: Fingerprint
    skipped: tuple[Skipped, ...] = ()
    # These two do not outlive the process: where the skipped images stood in the input, and
    # the settings, which may hold a user's module or the location of their weights.
    _skipped_at: tuple[int, ...] = ()
    _settings: "Settings | None" = field(default=None)

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        return f"<Scores of {len(self)} images, {len(self.skipped)} skipped>"

    def __getitem__(self, rows: slice | ArrayLike) -> "Scores":
        chosen = np.atleast_1d(np.arange(len(self))[_as_index(rows)])
        return replace(self, _table=self._table.take(chosen), skipped=(), _skipped_at=())

    def __reduce__(self) -> tuple[Any, ...]:
        return Scores, (self._table, self.fingerprint, self.skipped, self._skipped_at)

    @property
    def names(self) -> list[str]:
        return self._values("name")

    def to_pandas(self) -> pd.DataFrame:
        """One row an image. `nll` is the thumbnail's L_e, in bits a sub-pixel."""
        columns = {name: self._column(name) for name in ("name", "nll", "width", "height")}
        if len(self):
            columns["tile_nll"] = self._block("tiles")[:, 0]
            for block, (names, shown) in _SHOWN_MEASURES.items():
                values = self._block(block)
                columns |= {name: values[:, names.index(name)] for name in shown}
        return pd.DataFrame(columns)

    def with_embeddings(self, embeddings: ArrayLike) -> "Scores":
        """These scores with your own embeddings, one row an image, as their content view."""
        matrix = np.asarray(
            to_numpy(embeddings) if is_array(embeddings) else embeddings, np.float32
        )
        if matrix.ndim != 2 or not matrix.shape[1]:
            raise DriftguardError(f"Embeddings must be (images, features), not {matrix.shape}.")
        matrix = matrix[self._rows_among(len(matrix), "embeddings")]
        if not np.isfinite(matrix).all():
            raise DriftguardError("The embeddings hold NaN or infinity.")
        kept = self._table.select([name for name in self._table.column_names if name != "content"])
        return replace(
            self,
            _table=kept.append_column("content", as_column(matrix)),
            fingerprint=replace(self.fingerprint, content=f"precomputed:{matrix.shape[1]}"),
        )

    def without_pixels(self) -> "Scores":
        settings = self._settings and replace(self._settings, keep_pixels=False)
        return replace(self._with_column("preview", [None] * len(self)), _settings=settings)

    @staticmethod
    def concat(parts: Sequence["Scores"]) -> "Scores":
        if not parts:
            raise DriftguardError("There are no scores to join.")
        for part in parts[1:]:
            parts[0].fingerprint.require_same(part.fingerprint)
        return replace(
            parts[0],
            _table=join_tables([part._table for part in parts]),
            skipped=tuple(image for part in parts for image in part.skipped),
            _skipped_at=(),
        )

    def save(self, location: str | Path) -> None:
        """Write a Parquet file, which pandas can read by itself."""
        write_atomically(location, self.to_bytes())

    @staticmethod
    def load(location: str | Path) -> "Scores":
        return Scores.from_bytes(read_bytes(location))

    def to_bytes(self) -> bytes:
        header = {
            "format": FORMAT_VERSION,
            "fingerprint": asdict(self.fingerprint),
            "skipped": [asdict(image) for image in self.skipped],
        }
        table = self._table.replace_schema_metadata({_HEADER: json.dumps(header)})
        buffer = io.BytesIO()
        pq.write_table(table, buffer, use_dictionary=False, write_page_checksum=True)
        return buffer.getvalue()

    @staticmethod
    def from_bytes(content: bytes) -> "Scores":
        try:
            file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
            header = json.loads(file.metadata.metadata[_HEADER])
            if (version := header["format"]) == FORMAT_VERSION:
                return Scores(
                    file.read().replace_schema_metadata(),
                    Fingerprint.from_dict(header["fingerprint"]),
                    tuple(Skipped(**image) for image in header["skipped"]),
                )
        except (pa.ArrowException, OSError, KeyError, TypeError, ValueError):
            raise DriftguardError("The file is damaged, or holds no driftguard scores.") from None
        raise DriftguardError(
            f"The scores have format {version}, and this driftguard reads format "
            f"{FORMAT_VERSION}. Upgrade driftguard."
        )

    def _has(self, name: str) -> bool:
        return name in self._table.column_names

    def _column(self, name: str) -> NDArray[Any]:
        values: NDArray[Any] = self._table[name].to_numpy()
        return values

    def _values(self, name: str) -> list[Any]:
        return list(self._table[name].to_pylist())

    def _block(self, name: str) -> NDArray[np.float32]:
        """A column of vectors as (images, measures)."""
        values: NDArray[np.float32] = self._table[name].combine_chunks().flatten().to_numpy()
        return values.reshape(len(self), -1)

    def _with_column(self, name: str, values: Sequence[Any]) -> "Scores":
        column = pa.array(values, PLAIN_COLUMNS.field(name).type)
        index = self._table.column_names.index(name)
        return replace(self, _table=self._table.set_column(index, name, column))

    def _rows_among(self, count: int, what: str) -> NDArray[np.intp]:
        """Which of `count` values belong to scored images, whether or not skipped ones had one."""
        if count == len(self):
            return np.arange(count)
        if count == len(self) + len(self._skipped_at):
            return np.delete(np.arange(count), self._skipped_at)
        given = len(self) + len(self._skipped_at)
        raise DriftguardError(f"There are {count} {what} for {given} images; give one an image.")


def as_column(matrix: NDArray[np.float32]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])


def join_tables(tables: Sequence[pa.Table]) -> pa.Table:
    """Tables without rows are left out: they have no vector columns."""
    filled = [table for table in tables if len(table)]
    return pa.concat_tables(filled) if filled else PLAIN_COLUMNS.empty_table()


def _as_index(rows: slice | ArrayLike) -> slice | NDArray[Any]:
    if isinstance(rows, slice):
        return rows
    index = np.asarray(rows)
    return index if index.size else index.astype(np.intp)
