"""URLs into an archive, such as zip://images::a.zip. fsspec's own reader is for one thread."""

from contextlib import suppress
from dataclasses import replace
from glob import has_magic

from driftguard.errors import DriftguardError
from driftguard.images.containers.archives import Archive
from driftguard.images.containers.container import Container, Member, Options, Reader
from driftguard.images.sources.containers import CHAINED, Containers, format_of
from driftguard.images.sources.source import key_of
from driftguard.images.suffixes import suffix_of
from driftguard.storage.listing import ListedFile
from driftguard.storage.names import public_name
from driftguard.storage.places import Place


class Chained(Containers):
    def __init__(self, location: str) -> None:
        found = CHAINED.fullmatch(location)
        assert found
        super().__init__(found[2], Archive)
        self._name, self._within = public_name(location).removesuffix("/"), found[1]

    @staticmethod
    def accepts(location: str) -> bool:
        """Not one file in the archive, which may be a reference."""
        found = CHAINED.fullmatch(location)
        if not found or format_of(location):
            return False
        if "*" in found[1] or not suffix_of(found[1]):
            return True
        with suppress(DriftguardError):  # reading it says what is wrong
            details = Place.at(location).details()
            return details["type"] == "directory" if details else has_magic(found[1])
        return False

    def options_for_files(self) -> Options:
        return replace(self.options, within=self._within)

    def name_of(self, file: ListedFile) -> str:
        return self._name if self.is_alone(file) else file.name

    def key(self, file: ListedFile, container: Container, member: Member, read: Reader) -> bytes:
        """As for a file, which is what ledgers hold."""
        assert isinstance(container, Archive)
        path = member.path[1:] if self.is_alone(file) else file.relative + member.path
        return key_of(path, container.version(member))
