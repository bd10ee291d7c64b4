"""The table behind `Scores`: a row for each image, and a column of vectors for each block."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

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


@dataclass(frozen=True)
class ScoreTable:
    arrow: pa.Table

    @classmethod
    def of(
        cls, rows: Sequence[Mapping[str, Any]], blocks: Mapping[str, NDArray[Any]]
    ) -> "ScoreTable":
        table = cls(pa.Table.from_pylist(rows, schema=PLAIN_COLUMNS))
        for column, matrix in blocks.items():
            table = table.with_block(column, matrix)
        return table

    @classmethod
    def concat(cls, tables: Sequence["ScoreTable"]) -> "ScoreTable":
        """With the blocks that they all hold. A table without rows holds none, and has no say."""
        filled = [table for table in tables if len(table)]
        if not filled:
            return cls.of([], {})
        common = [name for name in filled[0].arrow.column_names if all(name in t for t in filled)]
        return cls(pa.concat_tables([table.arrow.select(common) for table in filled]))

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
        return ScoreTable(self.without_block(column).arrow.append_column(column, vectors))

    def without_block(self, column: str) -> "ScoreTable":
        return ScoreTable(self.arrow.drop_columns(column)) if column in self else self
