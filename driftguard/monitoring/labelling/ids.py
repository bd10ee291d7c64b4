"""The ways in which a table of labels names an image."""

import os
import re

from driftguard.storage.names import public_name

KEY_COLUMN = "image_key"

_IMAGE_KEY = re.compile(r"w(\d{1,9})-[0-9a-f]{16}")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def image_key(window: int, key: bytes) -> str:
    """Unlike an id or a path, it is unique, and no spreadsheet takes it for a number or a date."""
    return f"w{window}-{key[:8].hex()}"


def window_of(image_key: str) -> int | None:
    return int(found[1]) if (found := _IMAGE_KEY.fullmatch(image_key)) else None


def as_text(cell: str) -> str:
    """So that a spreadsheet does not run it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def plain_path(path: str) -> str:
    return public_name(path).replace("\\", "/").removeprefix("./")


def endings(name: str, below: str | None = None) -> list[str]:
    """The path, and what is left without its first folders: of those, only the ones in `below`."""
    parts = plain_path(name).split("/")
    shared = parts if below is None else os.path.commonprefix([parts, below.split("/")])  # noqa: RUF071
    return ["/".join(parts[start:]) for start in range(min(len(shared) + 1, len(parts)))]
