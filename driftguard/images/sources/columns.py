"""What the columns of a table mean."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.base64_images import has_signature, is_base64_image
from driftguard.images.logged.roles import LoggedColumns, Roles
from driftguard.images.sources.annotations import Annotation, annotation_in
from driftguard.images.sources.headers import find_column, listed, plain

PIXEL_HEADERS = ("image", "img", "bytes", "imagebytes", "pixelvalues", "images")
PATH_HEADERS = ("path", "imagepath", "filepath", "url", "imageurl", "uri", "file", "filename")
TIME_HEADERS = ("time", "timestamp", "datetime")
# Each of these counts only where none of its kind above is present.
BASE64_HEADERS = ("imagebase64", "imageb64", "imgbase64", "imgb64", "base64image", "base64", "b64")
RARER_PATH_HEADERS = ("imagename", "imagefile", "imageuri", "imgpath", "imgname", "sourceref")
HOW_TO_NAME = "To name another: --column image=NAME, or `image` among a monitor's columns"

FirstRows = Callable[[], Iterable[Mapping[Any, Any]]]


def names_images(headers: Iterable[Any], image: str | None = None) -> bool:
    usual = PIXEL_HEADERS + PATH_HEADERS + BASE64_HEADERS + RARER_PATH_HEADERS
    return any(plain(header) in ([plain(image)] if image else usual) for header in headers)


def holds_image(cell: Any) -> bool:
    cell = cell.get("bytes") if isinstance(cell, Mapping) else cell
    return is_base64_image(cell) or (isinstance(cell, bytes) and has_signature(cell))


@dataclass(frozen=True)
class Named:
    """The columns that the user names."""

    group: str | None = None
    roles: Roles | None = None

    @property
    def image(self) -> str | None:
        return self.roles.image if self.roles else None


@dataclass(frozen=True)
class Columns:
    """The header that plays each part, or None."""

    pixels: Any
    path: Any
    date: Any
    time: Any
    segment: Any
    group: Any
    logged: LoggedColumns | None
    annotates: Annotation | None  # an image has a row for each of these

    @classmethod
    def among(
        cls,
        headers: Sequence[Any],
        table: str,
        named: Named,
        first_rows: FirstRows = tuple,
        partitions: Iterable[str] = (),
    ) -> "Columns":
        roles = named.roles
        pixels, path = _image_columns(headers, table, named.image, first_rows)
        date, time = find_column(headers, ["date"]), find_column(headers, TIME_HEADERS)
        every = with_partitions(headers, partitions)
        return cls(
            pixels=pixels,
            path=path,
            date=date,
            time=time,
            segment=find_column(headers, ["segment"]),
            group=group_column(every, table, named.group),
            logged=roles.among(every, table) if roles else None,
            annotates=annotation_in(headers),
        )

    @property
    def own(self) -> list[Any]:
        """Those that every table may have, without being asked for."""
        parts = self.pixels, self.path, self.date, self.time, self.segment, self.group
        return [header for header in parts if header is not None]

    @property
    def used(self) -> list[Any]:
        return list(dict.fromkeys([*self.own, *(self.logged.used if self.logged else ())]))


def with_partitions(headers: Sequence[Any], partitions: Iterable[str]) -> list[Any]:
    own = {*map(plain, headers)}
    return [*headers, *(name for name in partitions if plain(name) not in own)]


def group_column(headers: Sequence[Any], table: str, name: str | None) -> Any:
    return _required(headers, table, name) if name else find_column(headers, ["group"])


def _required(headers: Sequence[Any], table: str, name: str) -> Any:
    if (header := find_column(headers, [name])) is None:
        raise DriftguardError(f"{table} has no column {name!r}. Its columns: {listed(headers)}.")
    return header


def _image_columns(
    headers: Sequence[Any], table: str, named: str | None, first_rows: FirstRows
) -> tuple[Any, Any]:
    """That which holds the image, and that which names it."""
    if named:
        return _required(headers, table, named), None
    pixels, path = find_column(headers, PIXEL_HEADERS), find_column(headers, PATH_HEADERS)
    if pixels is not None:
        return pixels, path
    if (pixels := find_column(headers, BASE64_HEADERS)) is not None or path is not None:
        return pixels, path
    holding = {header: 0 for row in first_rows() for header in row if holds_image(row[header])}
    if len(holding) > 1:
        raise DriftguardError(
            f"{table} has images in several columns: {listed([*holding])}. "
            "Name one with --column image=NAME, or as `image` among a monitor's columns."
        )
    if (path := find_column(headers, RARER_PATH_HEADERS)) is None and not holding:
        raise DriftguardError(
            f"{table} needs a column called 'path' or 'image'. Its columns: {listed(headers)}. "
            f"{HOW_TO_NAME}."
        )
    return next(iter(holding), None), path
