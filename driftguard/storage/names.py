"""Locations as text: which are URLs, and how to show them without their credentials."""

import re

_URL = re.compile(r"(?:\w+::)*[A-Za-z][\w+.-]+://")
# A password may hold "/" or "@", while "host:9000/a@2x.png" holds none.
_PASSWORD = re.compile(r"(?<=://)[^/:\s\[]*:(?!\d+/|[/\\]|:\w+://)[^@\s]*@(?:[^/@\s]*@)*")
_WEB_TOKEN = re.compile(r"(https?://)[^/@\s]*@")
_WEB_QUERY = re.compile(r"(https?://[^?]*)\?\S*")


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def public_name(location: str) -> str:
    """A path or URL fit to show and store: valid Unicode, with no password or signed query."""
    if "://" in location:
        location = _WEB_QUERY.sub(r"\1", _WEB_TOKEN.sub(r"\1", _PASSWORD.sub("", location)))
    return location.encode(errors="surrogateescape").decode(errors="backslashreplace")


def has_password(location: str) -> bool:
    return _PASSWORD.search(location) is not None
