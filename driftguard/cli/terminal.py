"""Terminal output. Results go to standard output, and everything else to standard error."""

import re

from rich.console import Console

# Markup is off, so that brackets in a file's name stay as they are.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

STATUS_STYLES = {"ok": "bold green", "drift": "bold red", "insufficient_data": "bold yellow"}


def printable(text: str) -> str:
    """A file's name may hold escape codes, which a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)
