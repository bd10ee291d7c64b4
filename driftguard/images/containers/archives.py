"""Tar and zip files, WebDataset shards among them."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from glob import has_magic
from itertools import takewhile

from driftguard.images.containers.container import Container, Member, Reader
from driftguard.images.containers.readers import read_now
from driftguard.images.containers.tars import TAR_SUFFIXES, Tar
from driftguard.images.containers.zips import Zip
from driftguard.images.item import UnreadableImage
from driftguard.images.masks import MaskFolders, without_masks_of_samples
from driftguard.images.suffixes import DICOM_SUFFIXES, PLAIN_SUFFIXES, counted_by_suffix
from driftguard.storage.errors import NoSuchFile
from driftguard.storage.globs import Glob
from driftguard.storage.listing import is_visible_path, natural_order
from driftguard.storage.names import public_name

_REAL_TIMES = range(631_152_000, 2**33)  # from 1990; reproducible archives say 1970 or 1980


class Archive(Container):
    """Its images are those that the same folder would give, in the same order."""

    kind = "archives"
    suffixes = (*TAR_SUFFIXES, ".zip")

    def _list(self) -> None:
        is_zip = self._stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
        self._stream.seek(0)
        self._packed = packed = Zip(self._stream) if is_zip else Tar(self._stream, _may_be_read)
        self.damage, self.finished = packed.damage, not packed.damage
        names = [entry.name for entry in packed.entries]
        paths = self._within(dict(enumerate(map(_plain, names))))
        paths = {at: path for at, path in paths.items() if is_visible_path(path)}
        images = {at: path for at, path in paths.items() if path.lower().endswith(PLAIN_SUFFIXES)}
        images = images or {at: path for at, path in paths.items() if _may_be_read(path)}
        if paths and not images and not self.damage:
            raise UnreadableImage(f"it holds no images, only {counted_by_suffix(paths.values())}")
        in_order = sorted(images, key=lambda at: [*map(natural_order, images[at].split("/"))])
        kept = self._without_masks([images[at] for at in in_order])
        self.members = [
            Member(f"/{images[at]}", at, written=_time(packed.entries[at].modified))
            for at in in_order
            if images[at] in kept
        ]

    def read(self, members: Sequence[Member]) -> Iterator[Reader]:
        return (read_now(partial(self._packed.read, member.position)) for member in members)

    def close(self) -> None:
        self._packed.close()
        super().close()

    def version(self, member: Member) -> str:
        """Stored in ledgers' keys."""
        entry = self._packed.entries[member.position]
        return f"{round(float(entry.modified), 6)}-{entry.size}"

    def _within(self, paths: dict[int, str]) -> dict[int, str]:
        """Relative to the folder that is asked for, or to a glob's last fixed one."""
        if not (asked := _plain(self._options.within)):
            return paths
        is_folder = any(path.startswith(f"{asked}/") for path in paths.values())
        if not (is_folder or has_magic(asked) or self.damage):
            raise NoSuchFile(f"The archive has no folder {asked}. Is it spelled right?")
        steps = asked.split("/")
        fixed = steps if is_folder else [*takewhile(lambda step: not has_magic(step), steps)]
        root, glob = "".join(f"{step}/" for step in fixed), Glob(steps[len(fixed) :] or ["**"])
        below = {at: path[len(root) :] for at, path in paths.items() if path.startswith(root)}
        return {at: path for at, path in below.items() if glob.matches(path)}

    def _without_masks(self, paths: Sequence[str]) -> set[str]:
        folders = MaskFolders.among(paths, self._options.within)
        kept = without_masks_of_samples([*filter(folders.keeps, paths)], self.notes)
        self.notes += folders.notes()
        return kept


def _plain(name: str) -> str:
    steps = public_name(name).replace("\\", "/").split("/")
    return "/".join(step for step in steps if step not in ("", ".", ".."))


def _may_be_read(name: str) -> bool:
    return name.lower().endswith((*PLAIN_SUFFIXES, *DICOM_SUFFIXES))


def _time(seconds: float) -> datetime | None:
    is_real = _REAL_TIMES.start <= seconds < _REAL_TIMES.stop
    return datetime.fromtimestamp(seconds, UTC) if is_real else None
