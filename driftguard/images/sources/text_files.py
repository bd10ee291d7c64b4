"""Reading a table that is text, compressed or not, within limits."""

import gzip
import io
import string
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from driftguard.errors import DriftguardError
from driftguard.storage.errors import reaching
from driftguard.storage.places import Place

MAX_LINE_CHARACTERS = 2**25
# Commas, brackets and quotes each cost an object, where base64 costs only its length.
_MAX_PUNCTUATION = 2**20
_BASE64 = (string.ascii_letters + string.digits + "+/=-_").encode()


def format_suffix(name: str) -> str:
    return "." + name.lower().removesuffix(".gz").rpartition(".")[2]


@contextmanager
def open_text(place: Place) -> Iterator[TextIO]:
    with reaching(place.name), place.filesystem.open(place.path, "rb") as file:
        unpacked = gzip.open(file) if place.name.lower().endswith(".gz") else file  # noqa: SIM115
        try:
            yield io.TextIOWrapper(unpacked, encoding="utf-8-sig")
        except UnicodeDecodeError:
            form = "'CSV UTF-8'" if format_suffix(place.name) in (".csv", ".tsv") else "UTF-8"
            raise DriftguardError(f"{place.name} is not UTF-8: save it as {form}.") from None
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise DriftguardError(f"{place.name} is cut short, damaged or not gzip.") from None


def lines_of(place: Place) -> Iterator[str]:
    with open_text(place) as text:
        while line := text.readline(MAX_LINE_CHARACTERS):
            if len(line) > _MAX_PUNCTUATION:
                _check_length(line, place)
            yield line


def _check_length(line: str, place: Place) -> None:
    if len(line.encode().translate(None, _BASE64)) > _MAX_PUNCTUATION:
        limit = f"{_MAX_PUNCTUATION:,} characters that are not base64"
    elif len(line) == MAX_LINE_CHARACTERS:
        limit = f"{MAX_LINE_CHARACTERS:,} characters"
    else:
        return
    raise DriftguardError(f"{place.name} has a line of over {limit}.")
