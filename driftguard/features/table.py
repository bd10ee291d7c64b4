"""The table behind `Scores`: a row for each image, and a column of vectors for each block."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from driftguard.features import logged
from driftguard.features.close_ups import CloseUp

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
# They hold for one reference alone, and stand only in the file of a monitor's window.
NOVELTY_COLUMNS = ("novelty", "novelty_p_value")
CLOSE_UP_COLUMNS = ("picture", "crops")  # filled in few rows, and absent if in none


@dataclass(frozen=True)
class ScoreTable:
    arrow: pa.Table

    @classmethod
    def of(cls, plain: Mapping[str, Any], blocks: Mapping[str, NDArray[Any]]) -> "ScoreTable":
        """`plain` has the values of each of `PLAIN_COLUMNS`."""
        table = cls(pa.Table.from_pydict(plain, schema=PLAIN_COLUMNS))
        for column, matrix in blocks.items():
            table = table.with_block(column, matrix)
        return table

    @classmethod
    def empty(cls) -> "ScoreTable":
        return cls(PLAIN_COLUMNS.empty_table())

    @classmethod
    def concat(cls, tables: Sequence["ScoreTable"]) -> "ScoreTable":
        """With the blocks that they all hold, and the close-ups and whatever was logged in any.

        A table without rows holds no block, and has no say.
        """
        filled = [table for table in tables if len(table)]
        if not filled:
            return cls.empty()
        common = set.intersection(*(set(table.arrow.column_names) for table in filled))
        common.update(CLOSE_UP_COLUMNS)
        parts = [
            t.arrow.select([n for n in t.arrow.column_names if n in common or logged.is_logged(n)])
            for t in filled
        ]
        return cls(pa.concat_tables(logged.of_common_types(parts), promote_options="default"))

    def __len__(self) -> int:
        return len(self.arrow)

    def __contains__(self, column: str) -> bool:
        return column in self.arrow.column_names

    def take(self, rows: NDArray[np.intp]) -> "ScoreTable":
        return ScoreTable(self.arrow.take(rows))

    def compacted(self) -> "ScoreTable":
        return ScoreTable(self.arrow.combine_chunks())

    def column(self, name: str) -> NDArray[Any]:
        values: NDArray[Any] = self.arrow[name].to_numpy()
        return values

    def values(self, name: str) -> list[Any]:
        return list(self.arrow[name].to_pylist())

    def filled(self, name: str) -> NDArray[np.bool_]:
        valid: NDArray[np.bool_] = self.arrow[name].is_valid().to_numpy()
        return valid

    def block(self, column: str) -> NDArray[Any]:
        """(images, measures)."""
        values: NDArray[Any] = self.arrow[column].combine_chunks().flatten().to_numpy()
        return values.reshape(len(self), -1)

    def with_column(self, name: str, values: Sequence[Any]) -> "ScoreTable":
        column = pa.array(values, PLAIN_COLUMNS.field(name).type)
        return ScoreTable(self.arrow.set_column(self.arrow.column_names.index(name), name, column))

    def with_block(self, column: str, matrix: NDArray[Any]) -> "ScoreTable":
        vectors = pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
        return self.with_arrays({column: vectors})

    def with_arrays(self, columns: logged.Columns) -> "ScoreTable":
        arrow = self.without(*columns).arrow
        for name, cells in columns.items():
            arrow = arrow.append_column(name, cells)
        return ScoreTable(arrow)

    def without(self, *columns: str) -> "ScoreTable":
        return ScoreTable(self.arrow.drop_columns([name for name in columns if name in self]))

    def without_pixels(self) -> "ScoreTable":
        return self.without(*CLOSE_UP_COLUMNS).with_column("preview", [None] * len(self))

    def has_close_up(self) -> NDArray[np.bool_]:
        return self.filled("crops") if "crops" in self else np.zeros(len(self), bool)

    def close_ups(self) -> dict[int, CloseUp]:
        """By row."""
        return {
            row: CloseUp(*(self.arrow[name][row].as_py() for name in CLOSE_UP_COLUMNS))
            for row in np.flatnonzero(self.has_close_up()).tolist()
        }

    def with_close_ups(self, close_ups: Mapping[int, CloseUp]) -> "ScoreTable":
        """These, and no others."""
        if not close_ups:
            return self.without(*CLOSE_UP_COLUMNS)
        rows = (close_ups.get(row, (None, None)) for row in range(len(self)))
        columns = (pa.array(cells, pa.binary()) for cells in zip(*rows, strict=True))
        return self.with_arrays(dict(zip(CLOSE_UP_COLUMNS, columns, strict=True)))

    def metadata(self) -> dict[str, list[Any]]:
        names = (name for name in self.arrow.column_names if name.startswith(logged.METADATA))
        return {name.removeprefix(logged.METADATA): self.values(name) for name in names}
