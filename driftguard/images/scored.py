"""An image that was scored elsewhere. `features` knows what the columns mean."""

from dataclasses import dataclass, field, replace
from typing import Any

NO_PIXELS = "only its scores were kept, not its pixels"
OTHER_SETTINGS = "scored with other settings"


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Some rows of a file of scores, shared by their items."""

    file: str
    header: dict[str, Any] = field(repr=False)
    table: Any = field(repr=False)  # of Arrow


@dataclass(frozen=True, slots=True)
class ScoredRow:
    rows: ScoredRows
    row: int | None  # None for an image that was skipped; reading its item says why
    optional: bool = False  # if it was scored with other settings, skip it and go on

    def alone(self) -> "ScoredRow":
        """A copy that does not keep its neighbours in memory."""
        if self.row is None:
            return self
        table = self.rows.table.take([self.row])
        return replace(self, rows=replace(self.rows, table=table), row=0)
