"""Listing the files in a folder, under a URL or matching a glob."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.storage.errors import NoSuchFile, disk_fault, is_denial, reaching
from driftguard.storage.globs import Glob
from driftguard.storage.ignored import is_visible
from driftguard.storage.links import named_otherwise
from driftguard.storage.names import public_name
from driftguard.storage.places import Place

Filter = Callable[[str], bool]

_TIME_KEYS = ("LastModified", "last_modified", "mtime", "updated", "created")
_WILDCARD = re.compile(r"[*?[]")
_YEAR_9000 = 221_845_392_000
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

    @property
    def is_dated(self) -> bool:
        """A web server need not say when a file was written."""
        return not self.place.remote or self.modified.timestamp() != 0

    def with_stamp(self) -> "ListedFile":
        """On FTP and HTTP a version alone may stay the same while the file changes."""
        return replace(self, version=f"{self.version} {self.modified.timestamp()} {self.size}")


@dataclass(frozen=True, slots=True)
class Gap:
    """A folder, or a file that stands for many images, which a listing had to leave out."""

    name: str
    relative: str  # a folder's ends with a slash
    reason: str

    @property
    def topmost(self) -> str:
        """The first step of its relative path."""
        return "".join(self.relative.partition("/")[:2])

    def __str__(self) -> str:
        return f"{self.name} was left out: {self.reason.rstrip('.')}."


OnGap = Callable[[Gap], None]


def list_files(
    location: str | Path,
    suffixes: tuple[str, ...],
    enter: Filter | None = None,
    *,
    on_gap: OnGap | None = None,
    once: bool = False,
) -> Iterator[ListedFile]:
    """A fresh recursive listing in natural order. `enter(relative_folder)` prunes subfolders.

    A file that the location names outright is listed whatever its suffix. A subfolder that cannot
    be listed goes to `on_gap`, or else is an error. With `once`, a link is left out if what it
    leads to is listed under its own name.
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

    walk = _Walk(root, wanted, worth_entering, on_gap, once)
    if not root.remote:
        return walk.on_disk("", None, {})
    if enter is None and glob is None and not root.has_real_folders:
        return _list_store_at_once(root, wanted)
    return walk.in_store("")


def as_it_is_now(file: ListedFile) -> ListedFile | None:
    """None if it has been moved away."""
    details = file.place.details()
    is_file = details is not None and details["type"] != "directory"
    return _describe(file.place, file.relative, details) if details and is_file else None


def root_of(location: str) -> Place:
    """The folder that the paths of its listing are relative to."""
    place = Place.at(location)
    if not (details := place.details()):
        return _split_glob(place)[0]
    return place if details["type"] == "directory" else place.parent


def _split_glob(place: Place) -> tuple[Place, Glob]:
    """The deepest folder that exists as written, such as "run [2]", and the pattern below it."""
    root, parts = place, list[str]()
    while _WILDCARD.search(root.name):
        parts.insert(0, root.path.rpartition("/")[2])
        root = root.parent
        if root.details():
            if "*" in parts[0] or "?" in parts[0] or _has_match(root, parts[0]):
                return root, Glob(parts)
            root /= parts[0]  # brackets that match nothing are a mistyped name
            break
    if root.remote:
        raise NoSuchFile(f"Nothing is stored at {root.name}. Is it spelled right?")
    raise NoSuchFile(f"{root.name} does not exist.")


def _has_match(folder: Place, pattern: str) -> bool:
    with reaching(folder.name):
        children = _by_relative_path(folder, folder.filesystem.ls(folder.path, detail=True))
    return any(fnmatchcase(name, pattern) for name in children)


@dataclass(frozen=True)
class _Walk:
    root: Place
    wanted: Filter
    enter: Filter
    on_gap: OnGap | None
    once: bool

    def on_disk(
        self, prefix: str, own_prefix: str | None, above: Mapping[str, str]
    ) -> Iterator[ListedFile]:
        """`own_prefix`: where the walk also finds this folder, if a link has led here."""
        folder = self.root / prefix
        real_path = os.path.realpath(folder.path)
        if real_path in above:
            return  # a link back to a folder above
        above = {**above, real_path: own_prefix or prefix}
        with reaching(folder.name):
            try:
                with os.scandir(folder.path) as found:
                    entries = {entry.name: entry for entry in found if is_visible(entry.name)}
                for name in sorted(entries, key=natural_order):
                    yield from self._entry(entries[name], prefix, own_prefix, above)
            except FileNotFoundError:
                pass  # removed since its parent was listed
            except OSError as error:
                if not self._left_out(prefix, disk_fault(error)):
                    raise

    def in_store(self, prefix: str) -> Iterator[ListedFile]:
        folder = self.root / prefix
        with reaching(folder.name):
            try:
                found = self.root.filesystem.ls(folder.path, detail=True)
            except FileNotFoundError:
                return
            except PermissionError as error:
                if not self._left_out(prefix, "Permission denied" if is_denial(error) else None):
                    raise
                return
        children = _by_relative_path(folder, found)
        for name in sorted(filter(is_visible, children), key=natural_order):
            relative = prefix + name
            if children[name]["type"] == "directory":
                if self.enter(relative):
                    yield from self.in_store(f"{relative}/")
            elif self.wanted(relative):
                yield _describe(self.root / relative, relative, children[name])

    def _entry(
        self, entry: os.DirEntry[str], prefix: str, own_prefix: str | None, above: Mapping[str, str]
    ) -> Iterator[ListedFile]:
        relative, own = prefix + entry.name, own_prefix and own_prefix + entry.name
        is_folder = entry.is_dir(follow_symlinks=False)
        if entry.is_symlink():
            target = named_otherwise(entry.path, above) if self.once else None
            try:
                is_folder = stat.S_ISDIR(entry.stat().st_mode)
                own = target or own
            except OSError as error:
                # It may be a camera's folder on a mount that is away.
                if not (target or "." in entry.name) and self.enter(relative):
                    self._left_out(f"{relative}/", f"its link is broken: {error.strerror}")
        if own and not is_visible_path(own):
            own = None
        if is_folder:
            if self.enter(relative):
                yield from self.on_disk(f"{relative}/", own and f"{own}/", above)
        elif self.wanted(relative) and not (own and self.wanted(own)):
            try:
                yield from filter(None, [_describe_on_disk(self.root / relative, relative)])
            except OSError as error:
                # Permission to look at a file is its folder's to give.
                if is_denial(error) or not self._left_out(relative, disk_fault(error)):
                    raise

    def _left_out(self, relative: str, cause: str | None) -> bool:
        """False if the listing cannot go on without it."""
        if not (self.on_gap and relative and cause):
            return False
        name = (self.root / relative).name.removesuffix("/")
        self.on_gap(Gap(name, public_name(relative), f"it cannot be listed ({cause})"))
        return True


def _describe_on_disk(place: Place, relative: str) -> ListedFile | None:
    try:
        # A broken link is listed too, so that reading it reports it.
        status = os.stat(place.path, follow_symlinks=os.path.exists(place.path))  # noqa: PTH110, PTH116
    except FileNotFoundError:
        return None
    modified = datetime.fromtimestamp(min(max(status.st_mtime, 0), _YEAR_9000), UTC)
    version = f"{status.st_mtime_ns}-{status.st_size}"
    return ListedFile(place, public_name(relative), status.st_size, modified, version)


def _list_store_at_once(root: Place, wanted: Filter) -> Iterator[ListedFile]:
    """An object store lists a whole tree in as few requests as one folder."""
    with reaching(root.name):
        found = _by_relative_path(root, root.filesystem.find(root.path, detail=True).values())
    for relative in sorted(found, key=lambda path: [*map(natural_order, path.split("/"))]):
        if wanted(relative) and is_visible_path(relative):
            yield _describe(root / relative, relative, found[relative])


def _by_relative_path(folder: Place, entries: Any) -> dict[str, dict[str, Any]]:
    prefix = folder.path.rstrip("/") + "/"  # any further slash is part of an object's key
    names = ((f"{entry['name'].rstrip('/')}/".removeprefix(prefix), entry) for entry in entries)
    return {name.removesuffix("/"): entry for name, entry in names if name}


def _describe(place: Place, relative: str, details: dict[str, Any]) -> ListedFile:
    if not place.remote:
        with reaching(place.name):
            if file := _describe_on_disk(place, relative):
                return file
    stamp = next((details[key] for key in _TIME_KEYS if details.get(key)), 0)
    if isinstance(stamp, str):
        stamp = datetime.fromisoformat(stamp)
    modified = stamp if isinstance(stamp, datetime) else datetime.fromtimestamp(stamp, UTC)
    modified = modified.replace(tzinfo=modified.tzinfo or UTC)
    size = details.get("size") or 0
    etag = details.get("ETag") or details.get("etag")
    version = etag.strip('"') if etag else f"{modified.timestamp()}-{size}"
    return ListedFile(place, public_name(relative), size, modified, details.get("version", version))


def natural_order(name: str) -> tuple[list[str | int], str]:
    """frame-2 comes before frame-10."""
    parts = _DIGITS.split(name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def is_visible_path(relative: str) -> bool:
    return all(map(is_visible, relative.split("/")))
