"""Markdown for Prefect's UI, in which users' text stays text."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote


def text(words: str) -> str:
    """Markdown that shows exactly this, on one line."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(words.split()))


def link(words: str, url: str | None) -> str:
    """`words` are ours and not a user's, since the UI undoes no escapes inside a link.

    A browser follows no link from a page to a file or to a bucket, so those stay words.
    """
    return f"[{words}]({quote(url, safe='/:%?=&#+')})" if url and is_web(url) else words


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def table(columns: Sequence[Sequence[str]]) -> str:
    """Each column is its title and then its cells."""
    ruled = ([title, "---", *cells] for title, *cells in columns)
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*ruled, strict=True))


def filled_table(columns: Mapping[str, Sequence[str]]) -> str:
    """Without the columns that are empty."""
    return table([[title, *cells] for title, cells in columns.items() if any(cells)])
