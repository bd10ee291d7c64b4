"""Reading the time at which an image was taken from its EXIF, without decoding its pixels."""

import re
from datetime import UTC, datetime, tzinfo

from PIL import ExifTags, Image

from driftguard.images.decoding.formats import open_image
from driftguard.images.file_reader import FileReader
from driftguard.images.item import Content, Item, UnreadableImage

HEAD_BYTES = 128 * 1024  # a JPEG's EXIF comes first, and is 64 KB at most

_MARKERS = {b"\xff\xd8": b"Exif\0\0", b"\x89P": b"eXIf"}  # by how a JPEG and a PNG begin
_EXIF_ANYWHERE = (".tif", ".tiff", ".webp", ".avif", ".heic", ".heif", ".hif")
_TAG = ExifTags.Base
# A time, its sub-seconds and its offset. Plain DateTime is last, as editors overwrite it.
_TAGS = (
    (_TAG.DateTimeOriginal, _TAG.SubsecTimeOriginal, _TAG.OffsetTimeOriginal),
    (_TAG.DateTimeDigitized, _TAG.SubsecTimeDigitized, _TAG.OffsetTimeDigitized),
    (_TAG.DateTime, _TAG.SubsecTime, _TAG.OffsetTime),
)
_EARLIEST_YEAR = 1990  # a clock that was never set says 1970 or 1980


def time_in_exif(item: Item, zone: tzinfo = UTC) -> datetime | None:
    """`zone` is that of a time without an offset."""
    try:
        if isinstance(item.read, FileReader) and not item.name.lower().endswith(_EXIF_ANYWHERE):
            tags = _tags(item.read.head(HEAD_BYTES))
        else:
            tags = _tags(item.read())
    except UnreadableImage:
        return None
    for wanted in _TAGS:
        if time := _parse(*(str(tags.get(tag, "")).strip("\0 ") for tag in wanted)):
            return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC)
    return None


def _tags(content: Content) -> dict[int, object]:
    try:
        exif = Image.Exif()
        if isinstance(content, Image.Image):
            exif = content.getexif()
        elif isinstance(content, bytes) and (marker := _MARKERS.get(content[:2])):
            exif.load(content.partition(marker)[2])
        elif isinstance(content, bytes):
            exif = open_image(content).getexif()
        return {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    except Exception:  # Pillow raises nearly every type on damaged data
        return {}


def _parse(text: str, fraction: str, offset: str) -> datetime | None:
    if not (match := re.match(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d:\d\d:\d\d)", text)):
        return None
    fraction = fraction if fraction.isdecimal() else "0"
    offset = offset if re.fullmatch(r"[+-][01]\d:[0-5]\d", offset) else ""
    try:
        time = datetime.fromisoformat(
            "{}-{}-{}T{}".format(*match.groups()) + f".{fraction}{offset}"
        )
    except ValueError:
        return None
    return time if _EARLIEST_YEAR <= time.year <= 9000 else None
