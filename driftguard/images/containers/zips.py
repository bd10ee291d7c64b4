"""Reading a zip file within the limits."""

import zipfile
from typing import IO, BinaryIO, NamedTuple, cast

from driftguard.images.containers.container import (
    Refused,
    check_member_count,
    check_unpacked_size,
)
from driftguard.images.item import UnreadableImage
from driftguard.images.limits import check_file_size

MAX_DIRECTORY_BYTES = 128 * 2**20
_DIRECTORY_ENTRY = b"PK\x01\x02"
_ENCRYPTED = 0x1
# Of the other methods, Python unpacks whatever a few bytes expand to, in one go.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class Entry(NamedTuple):
    name: str
    info: zipfile.ZipInfo
    size: int
    modified: float = 0  # a zip file's times have no zone


class Zip:
    damage = None  # without its directory, which comes last, none of it is read

    def __init__(self, stream: BinaryIO) -> None:
        size, guarded = stream.seek(0, 2), _Guarded(stream)
        self._archive = zipfile.ZipFile(cast(IO[bytes], guarded))
        guarded.is_listed = True
        infos = self._archive.infolist()
        self.entries = [Entry(i.filename, i, i.file_size) for i in infos if i.filename[-1:] != "/"]
        check_unpacked_size(sum(info.file_size for info in infos), size)

    def open(self, position: int) -> IO[bytes]:
        info = self.entries[position].info
        if info.flag_bits & _ENCRYPTED:
            raise UnreadableImage("it is encrypted: unpack the archive first")
        if info.compress_type not in _BOUNDED_METHODS:
            raise UnreadableImage("it is packed by another method than deflate: unpack it first")
        return self._archive.open(info)

    def read(self, position: int) -> bytes:
        check_file_size(size := self.entries[position].size)
        with self.open(position) as member:
            return member.read(size + 1)  # with no size, it would unpack all that a liar holds

    def close(self) -> None:
        self._archive.close()


class _Guarded:
    """`zipfile` reads the whole directory at once, and makes an object of each entry."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.is_listed = stream, False
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable

    def read(self, size: int = -1) -> bytes:
        if self.is_listed:
            return self._stream.read(size)
        if size > MAX_DIRECTORY_BYTES:
            raise Refused(
                f"its list of members is past the limit of {MAX_DIRECTORY_BYTES >> 20} MiB"
            )
        content = self._stream.read(size)
        check_member_count(content.count(_DIRECTORY_ENTRY))
        return content
