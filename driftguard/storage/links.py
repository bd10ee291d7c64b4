"""Telling that a link is only another name for something in the folder that is being listed."""

import os
from collections.abc import Mapping
from pathlib import Path


def named_otherwise(link: str, folders: Mapping[str, str]) -> str | None:
    """Its target's relative path. `folders` has the relative prefix of each real path above it."""
    try:
        target = Path(link).parent / Path(link).readlink()
    except OSError:
        return None  # replaced since its folder was read
    # First by one step, as `latest` may point at another link that leads out of the folder.
    one_step = Path(os.path.realpath(target.parent), target.name)
    for path in (Path(os.path.normpath(one_step)), Path(os.path.realpath(target))):
        for folder in path.parents:
            if (prefix := folders.get(str(folder))) is not None:
                return prefix + path.relative_to(folder).as_posix()
    return None
