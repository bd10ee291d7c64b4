"""Locations as text: which are URLs, and how to show them without their credentials."""

import os
import re

from driftguard.errors import DriftguardError
from driftguard.storage.logins import login_in

_URL = re.compile(r"(?:\w+::)*[A-Za-z][\w+.-]+://")
_WEB_TOKEN = re.compile(r"(https?://)[^/@\s]*@")
_WEB_QUERY = re.compile(r"(https?://[^?]*)\?\S*")


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def public_name(location: str) -> str:
    """A path or URL fit to show and store: valid Unicode, with no password or signed query."""
    if "://" in location:
        location = _WEB_QUERY.sub(r"\1", _WEB_TOKEN.sub(r"\1", _without_logins(location)))
    return location.encode(errors="surrogateescape").decode(errors="backslashreplace")


def has_password(location: str) -> bool:
    return _without_logins(location) != location


def with_home(path: str) -> str:
    """With the folder that a leading ~ or ~user stands for."""
    expanded = os.path.expanduser(path)  # noqa: PTH111
    first, slash, _ = expanded.partition("/")
    if first.startswith("~") and slash and not os.path.lexists(first):
        raise DriftguardError(
            f"{public_name(path)}: there is no user {first[1:]!r}. "
            f"For a folder in your own home, write ~/{public_name(path[1:])}."
        )
    return expanded


def _without_logins(text: str) -> str:
    start = 0
    while "@" in text and (start := text.find("://", start) + 3) > 2:
        if login := login_in(text, start):
            text = text[:start] + text[login.end :]
    return text
