"""Matching relative paths against a glob."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from fsspec.utils import glob_translate

from driftguard.errors import DriftguardError


class Glob:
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
