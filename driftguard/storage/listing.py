"""Listing the files in a folder, under a URL or matching a glob."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from fsspec.utils import glob_translate

from driftguard.errors import DriftguardError
from driftguard.storage.errors import NoSuchFile, reaching
from driftguard.storage.names import public_name
from driftguard.storage.places import Place

Filter = Callable[[str], bool]

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_TIME_KEYS = ("LastModified", "last_modified", "mtime", "updated", "created")
_WILDCARD = re.compile(r"[*?[]")
_DIGITS = re.compile(r"([0-9]+)")


@dataclass(frozen=True, slots=True)
class ListedFile:
    place: Place = field(repr=False)
    relative: str  # to the folder listed, or to a glob's last fixed folder
    size: int
    modified: datetime
    version: str  # changes when the file is overwritten

    @property
    def name(self) -> str:
        return self.place.name


def list_files(
    location: str | Path, suffixes: tuple[str, ...], enter: Filter | None = None
) -> Iterator[ListedFile]:
    """A fresh recursive listing in natural order. `enter(relative_folder)` prunes subfolders.

    A file that the location names outright is listed whatever its suffix.
    """
    if not str(location).strip():
        raise DriftguardError("The location of the images is blank.")
    place = Place.at(location)
    details = place.details()
    if details and details["type"] != "directory":
        return iter([_describe(place, place.name.rpartition("/")[2], details)])
    root, glob = (place, None) if details else _split_glob(place)

    def wanted(relative: str) -> bool:
        return relative.lower().endswith(suffixes) and (glob is None or glob.matches(relative))

    def worth_entering(folder: str) -> bool:
        return (glob is None or glob.may_hold(folder)) and (enter is None or enter(folder))

    if not root.remote:
        return _walk_disk(root, "", wanted, worth_entering, frozenset())
    if enter is None and glob is None:
        return _list_store_at_once(root, wanted)
    return _walk_store(root, "", wanted, worth_entering)


class _Glob:
    def __init__(self, parts: list[str]) -> None:
        self._parts = parts
        *folders, name = parts
        stem, dot, suffix = name.rpartition(".")
        if dot and suffix.isalnum():  # so that *.jpg finds A.JPG
            name = f"{stem}.{''.join(f'[{c.lower()}{c.upper()}]' for c in suffix)}"
        try:
            self._regex = re.compile(glob_translate("/".join([*folders, name])))
        except ValueError as error:
            raise DriftguardError(f"{'/'.join(parts)}: {error}") from None

    def matches(self, relative: str) -> bool:
        """A folder that matches brings everything below it."""
        folders = map(str, PurePosixPath(relative).parents[:-1])
        return any(self._regex.match(path) for path in (relative, *folders))

    def may_hold(self, folder: str) -> bool:
        for name, part in zip(folder.split("/"), self._parts, strict=False):
            if part == "**":
                break
            if not fnmatchcase(name.lower(), part.lower()):
                return False
        return True


def _split_glob(place: Place) -> tuple[Place, _Glob]:
    """The deepest folder that exists as written, such as "run [2]", and the pattern below it."""
    root, parts = place, list[str]()
    while _WILDCARD.search(root.name):
        parts.insert(0, root.path.rpartition("/")[2])
        root = root.parent
        if root.details():
            if "*" in parts[0] or "?" in parts[0] or _has_match(root, parts[0]):
                return root, _Glob(parts)
            root /= parts[0]  # brackets that match nothing are a mistyped name
            break
    if root.remote:
        raise NoSuchFile(f"Nothing is stored at {root.name}. Is it spelled right?")
    raise NoSuchFile(f"{root.name} does not exist.")


def _has_match(folder: Place, pattern: str) -> bool:
    with reaching(folder.name):
        children = _by_relative_path(folder, folder.filesystem.ls(folder.path, detail=True))
    return any(fnmatchcase(name, pattern) for name in children)


def _walk_disk(
    root: Place, prefix: str, wanted: Filter, enter: Filter, ancestors: frozenset[str]
) -> Iterator[ListedFile]:
    folder = root / prefix
    real_path = os.path.realpath(folder.path)
    if real_path in ancestors:
        return  # a link back to a folder above
    with reaching(folder.name):
        try:
            with os.scandir(folder.path) as entries:
                children = {entry.name: _is_folder(entry) for entry in entries}
        except FileNotFoundError:
            return  # removed since its parent was listed
    for name in sorted(filter(_is_visible, children), key=natural_order):
        relative = prefix + name
        if children[name]:
            if enter(relative):
                yield from _walk_disk(root, f"{relative}/", wanted, enter, ancestors | {real_path})
        elif wanted(relative) and (file := _describe_on_disk(root / relative, relative)):
            yield file


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return Path(entry).is_dir() if entry.is_symlink() else entry.is_dir()


def _describe_on_disk(place: Place, relative: str) -> ListedFile | None:
    with reaching(place.name):
        try:
            # A broken link is listed too, so that reading it reports it.
            status = os.stat(place.path, follow_symlinks=os.path.exists(place.path))  # noqa: PTH110, PTH116
        except FileNotFoundError:
            return None
    modified = datetime.fromtimestamp(status.st_mtime, UTC)
    version = f"{status.st_mtime_ns}-{status.st_size}"
    return ListedFile(place, public_name(relative), status.st_size, modified, version)


def _list_store_at_once(root: Place, wanted: Filter) -> Iterator[ListedFile]:
    """An object store lists a whole tree in as few requests as one folder."""
    with reaching(root.name):
        found = _by_relative_path(root, root.filesystem.find(root.path, detail=True).values())
    for relative in sorted(found, key=lambda path: [*map(natural_order, path.split("/"))]):
        if wanted(relative) and all(map(_is_visible, relative.split("/"))):
            yield _describe(root / relative, relative, found[relative])


def _walk_store(root: Place, prefix: str, wanted: Filter, enter: Filter) -> Iterator[ListedFile]:
    folder = root / prefix
    with reaching(folder.name):
        try:
            children = _by_relative_path(folder, root.filesystem.ls(folder.path, detail=True))
        except FileNotFoundError:
            return
    for name in sorted(filter(_is_visible, children), key=natural_order):
        relative = prefix + name
        if children[name]["type"] == "directory":
            if enter(relative):
                yield from _walk_store(root, f"{relative}/", wanted, enter)
        elif wanted(relative):
            yield _describe(root / relative, relative, children[name])


def _by_relative_path(folder: Place, entries: Any) -> dict[str, dict[str, Any]]:
    prefix = folder.path.rstrip("/") + "/"  # any further slash is part of an object's key
    names = ((f"{entry['name'].rstrip('/')}/".removeprefix(prefix), entry) for entry in entries)
    return {name.removesuffix("/"): entry for name, entry in names if name}


def _describe(place: Place, relative: str, details: dict[str, Any]) -> ListedFile:
    if not place.remote and (file := _describe_on_disk(place, relative)):
        return file
    stamp = next((details[key] for key in _TIME_KEYS if details.get(key)), 0)
    if isinstance(stamp, str):
        stamp = datetime.fromisoformat(stamp)
    modified = stamp if isinstance(stamp, datetime) else datetime.fromtimestamp(stamp, UTC)
    modified = modified.replace(tzinfo=modified.tzinfo or UTC)
    size = details.get("size") or 0
    etag = details.get("ETag") or details.get("etag")
    version = etag.strip('"') if etag else f"{modified.timestamp()}-{size}"
    return ListedFile(place, relative, size, modified, version)


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS


def natural_order(name: str) -> tuple[list[str | int], str]:
    """frame-2 comes before frame-10."""
    parts = _DIGITS.split(name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
