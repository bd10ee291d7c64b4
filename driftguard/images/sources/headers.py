"""Finding a table's column by its name."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from driftguard.errors import DriftguardError


def find_column(headers: Iterable[Any], names: Iterable[str]) -> Any:
    """The header for the first of the names that is there, whatever its case and spacing."""
    spelled = [(plain(header), header) for header in headers]
    for name in map(plain, names):
        found = [header for spelling, header in spelled if spelling == name]
        if len(found) > 1:
            raise DriftguardError(f"{len(found)} columns are called {found[0]!r}: keep one.")
        if found:
            return found[0]
    return None


def plain(header: Any) -> str:
    return re.sub(r"[\s_-]", "", str(header)).casefold()


def listed(headers: Sequence[Any]) -> str:
    return ", ".join(map(str, headers[:20])) or "none"
