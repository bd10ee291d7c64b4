"""Reading a tar file in one pass. If it is compressed, its images go to a temporary file."""

import bz2
import gzip
import lzma
import tarfile
from typing import IO, Any, BinaryIO, NamedTuple, Self, cast

from driftguard.images.containers.container import (
    Refused,
    as_damage,
    check_member_count,
    check_unpacked_size,
)
from driftguard.images.containers.scratch import Scratch
from driftguard.images.item import UnreadableImage
from driftguard.images.limits import MAX_FILE_BYTES, check_file_size
from driftguard.storage.listing import Filter

TAR_SUFFIXES = (
    *(".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst"),
    *(".tgz", ".tbz2", ".txz"),
)
MAX_HEADER_BYTES = 2**20
MAX_NAME_LENGTH = 1024
_MAX_PADDING_BYTES = 16 * 2**20
_CUT_SHORT = "it ends early"


class Entry(NamedTuple):
    name: str
    modified: float
    start: int
    size: int
    problem: str | None = None


class Tar:
    def __init__(self, stream: BinaryIO, is_wanted: Filter) -> None:
        self.entries: list[Entry] = []
        self.damage: str | None = None
        self._by_name: dict[str, Entry] = {}
        self._stream, self._size = stream, stream.seek(0, 2)
        unpacked = _decompressed(stream)
        self._scratch = None if unpacked is stream else Scratch()
        try:
            with as_damage():
                self._walk(_Guarded(unpacked), is_wanted)
        except UnreadableImage as reason:
            if isinstance(reason, Refused) or not self.entries:
                raise
            self.damage = str(reason)

    def read(self, position: int) -> bytes:
        entry = self.entries[position]
        if entry.problem:
            raise UnreadableImage(entry.problem)
        check_file_size(entry.size)
        if self._scratch:
            return self._scratch.at(entry.start, entry.size)
        self._stream.seek(entry.start)
        if len(content := self._stream.read(entry.size)) < entry.size:
            raise EOFError(_CUT_SHORT)
        return content

    def close(self) -> None:
        if self._scratch:
            self._scratch.close()

    def _walk(self, stream: "_Guarded", is_wanted: Filter) -> None:
        # With `ignore_zeros`, it goes on into further archives that were appended by `cat`.
        options: dict[str, Any] = {"tarinfo": _StrictHeader, "ignore_zeros": True}
        with tarfile.TarFile(fileobj=cast(IO[bytes], stream), **options) as archive:
            count = 0
            while header := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                check_member_count(count := count + 1)
                check_unpacked_size(archive.offset, self._size)
                if header.size < 0 or len(header.name) > MAX_NAME_LENGTH:
                    raise ValueError("a member has an impossible size or name")
                if not self._scratch and header.offset_data + header.size > self._size:
                    raise EOFError(_CUT_SHORT)
                if not header.isdir():
                    self.entries.append(entry := self._entry(header, stream, is_wanted))
                    self._by_name[entry.name] = entry
                stream.begin_header()
        if not stream.at_end_marker:
            raise EOFError(_CUT_SHORT)

    def _entry(self, header: tarfile.TarInfo, stream: "_Guarded", is_wanted: Filter) -> Entry:
        start, size, problem = header.offset_data, header.size, None
        if header.islnk() and is_wanted(header.linkname) and header.linkname in self._by_name:
            return self._by_name[header.linkname]._replace(name=header.name)
        if not header.isreg() or header.issparse():
            problem = "a link or a special file, which is not followed within an archive"
        elif self._scratch and is_wanted(header.name) and size <= MAX_FILE_BYTES:
            if len(content := stream.unguarded.read(size)) < size:
                raise EOFError(_CUT_SHORT)
            start = self._scratch.add(content)
        return Entry(header.name, header.mtime, start, size, problem)


class _StrictHeader(tarfile.TarInfo):
    """`tarfile` takes a damaged header for the end of the archive, and says nothing."""

    __slots__ = ()

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        try:
            return super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError as error:
            if any(buf):
                raise ValueError(error) from None
            raise


class _Guarded:
    """Bounds what `tarfile` reads for one member's header, whose size the file alone states."""

    def __init__(self, stream: BinaryIO) -> None:
        self.unguarded, self.seek, self.tell = stream, stream.seek, stream.tell
        self.at_end_marker = False
        self._header = self._padding = 0

    def begin_header(self) -> None:
        self._header, self.at_end_marker = 0, False

    def read(self, size: int) -> bytes:
        if not 0 <= size <= MAX_HEADER_BYTES - self._header:
            raise Refused(f"it has a header past the limit of {MAX_HEADER_BYTES >> 20} MiB")
        content = self.unguarded.read(size)
        if content == bytes(tarfile.BLOCKSIZE):
            self.at_end_marker, self._padding = True, self._padding + size
            if self._padding > _MAX_PADDING_BYTES:
                raise ValueError("it is filled with zeros")
        else:
            self._header += len(content)
        return content


def _decompressed(stream: BinaryIO) -> BinaryIO:
    stream.seek(0)
    signature = stream.read(10)
    stream.seek(0)
    if signature.startswith(b"\x1f\x8b"):
        return cast(BinaryIO, gzip.GzipFile(fileobj=stream, mode="rb"))
    if signature.startswith(b"BZh") and signature.endswith(b"1AY&SY"):
        return cast(BinaryIO, bz2.BZ2File(stream))
    if signature.startswith(b"\xfd7zXZ\0"):
        return cast(BinaryIO, lzma.LZMAFile(stream))
    if signature.startswith(b"\x28\xb5\x2f\xfd"):
        return cast(BinaryIO, _Zstandard(stream))
    return stream


class _Zstandard:
    """Python has none of its own before 3.14, and Arrow's stream cannot seek."""

    def __init__(self, stream: BinaryIO) -> None:
        import pyarrow

        self._unpacked, self._position = pyarrow.CompressedInputStream(stream, "zstd"), 0

    def read(self, size: int) -> bytes:
        content: bytes = self._unpacked.read(size)
        self._position += len(content)
        return content

    def seek(self, position: int) -> None:
        while position > self._position and self.read(min(position - self._position, 2**20)):
            pass

    def tell(self) -> int:
        return self._position
