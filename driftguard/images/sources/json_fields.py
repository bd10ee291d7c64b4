"""A JSON record as a row: nested fields become columns such as request.image."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.base64_images import from_base64, is_base64_image
from driftguard.images.decoding.formats import IMAGE_SUFFIXES
from driftguard.images.sources import columns
from driftguard.images.sources.headers import listed, plain

_MAX_DEPTH = 16
_HOLDS_JSON = re.compile(r"\s*[{\[]")
_HOLDS_JSON_IN_BASE64 = re.compile(r"e[wy]|W[w-z0-3]")  # { and [
_IMAGE_NAMES = (
    *columns.PIXEL_HEADERS,
    *columns.BASE64_HEADERS,
    *columns.PATH_HEADERS,
    *columns.RARER_PATH_HEADERS,
)
_OF_AN_OUTPUT = re.compile(r"output|response|result|predict|mask|overlay|heatmap|thumb", re.I)
# At any depth. A nested "time" is more often how long the model took.
_TIME_NAMES = (
    *("inferencetime", "timestamp", "@timestamp", "eventtime", "requesttime", "loggingtime"),
    *("capturedat", "createdat", "ts"),
)


def opened(value: Any, depth: int = 0) -> Any:
    """With the JSON inside its strings parsed, as a capture holds a request's body."""
    if depth == _MAX_DEPTH:
        return None
    if isinstance(value, str) and _HOLDS_JSON.match(value):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, list) and value and not isinstance(value[0], int | float):
        return [opened(each, depth + 1) for each in value]
    if not isinstance(value, dict):
        return value
    body = value.get("data") if value.get("encoding") == "BASE64" else None
    if isinstance(body, str) and _HOLDS_JSON_IN_BASE64.match(body):
        with suppress(ValueError):
            value = value | {"data": from_base64(body).decode()}
    return {name: opened(each, depth + 1) for name, each in value.items()}


def images_in(record: Mapping[str, Any], named: str | None, where: str) -> list[str]:
    """The paths, or the base64, in the one field that gives the record's images."""
    fields: dict[str, list[str]] = {}
    for field, text in _texts(record, ""):
        fields.setdefault(field, []).append(text)
    if named:
        wanted = [field for field in fields if _is_named(field, named)]
    else:
        # A log's "path" is as often "/predict", so what a field holds counts before its name.
        wanted = [field for field in fields if any(map(is_base64_image, fields[field]))]
        inputs = [field for field in wanted if not _OF_AN_OUTPUT.search(field)]
        wanted = inputs or _naming_a_file(fields)
    if len(wanted) > 1:
        wanted = _most_usual(wanted) or wanted
    if len(wanted) > 1:
        raise DriftguardError(
            f"{where} has images in several fields: {listed(wanted)}. "
            "Name one with --column image=NAME, or as `image` among a monitor's columns."
        )
    return fields[wanted[0]] if wanted else []


def cells_of(record: Mapping[str, Any], image: int, images: int) -> dict[str, Any]:
    """For one of a request's images. A list with an entry for each of them gives its own."""
    cells: dict[str, Any] = {}
    for name, value in record.items():
        own = value[image] if isinstance(value, list) and len(value) == images else value
        cells[name] = own if images > 1 else value  # one box is still a list of boxes
        if isinstance(own, dict):
            inner = cells_of(own, image, images)
            cells |= {f"{name}.{field}": cell for field, cell in inner.items()}
    return cells


def time_field(fields: Sequence[str]) -> str | None:
    usual = (field for name in columns.TIME_HEADERS for field in fields if plain(field) == name)
    nested = (field for name in _TIME_NAMES for field in fields if _last_name(field) == name)
    return next(usual, None) or next(nested, None)


def _texts(value: Any, field: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and value.strip():
        yield field, value
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from _texts(each, f"{field}.{name}" if field else name)
    elif isinstance(value, list) and value and not isinstance(value[0], int | float):
        for each in value:
            yield from _texts(each, field)


def _is_named(field: str, name: str) -> bool:
    return fnmatchcase(plain(field), plain(name)) or plain(field) in (
        f"{plain(name)}.{inner}" for inner in ("bytes", "b64", "path", "url")
    )


def _naming_a_file(fields: Mapping[str, list[str]]) -> list[str]:
    """By its suffix, or else by a name that can mean nothing else."""
    inputs = [field for field in fields if not _OF_AN_OUTPUT.search(field)]
    by_suffix = [
        field
        for field in inputs
        if fields[field][0].partition("?")[0].lower().endswith(IMAGE_SUFFIXES)
    ]
    usual = (field for field in inputs if plain(field) in _IMAGE_NAMES)
    return by_suffix or [field for field in usual if plain(field) not in ("path", "url", "uri")]


def _most_usual(fields: Sequence[str]) -> list[str]:
    by_name = ([f for f in fields if _last_name(f) == name] for name in _IMAGE_NAMES)
    return next(filter(None, by_name), [])


@lru_cache(maxsize=1024)
def _last_name(field: str) -> str:
    return plain(field.rpartition(".")[2])
