"""Telling kinds of file by their names."""

import re
from collections import Counter
from collections.abc import Iterable

from driftguard.images.decoding.formats import IMAGE_SUFFIXES

DICOM_SUFFIXES = (".dcm", ".dicom")
PLAIN_SUFFIXES = tuple(suffix for suffix in IMAGE_SUFFIXES if suffix not in DICOM_SUFFIXES)

_SUFFIX = re.compile(r"\.(?!\d+\Z)[^\W_]{1,10}\Z")  # the ".17" of a DICOM UID is none


def suffix_of(path: str) -> str:
    return found[0].lower() if (found := _SUFFIX.search(path)) else ""


def counted_by_suffix(paths: Iterable[str]) -> str:
    """The commonest few, as in "12 .raw files, 1 .txt file"."""
    return ", ".join(
        f"{count:,} {suffix or 'suffixless'} file{'s' * (count != 1)}"
        for suffix, count in Counter(map(suffix_of, paths)).most_common(3)
    )
