"""The reference files that a monitor's configuration names: one, or one a segment."""

import re
from urllib.parse import unquote

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.file import Monitor
from driftguard.storage.listing import ListedFile, list_files
from driftguard.storage.names import public_name
from driftguard.storage.places import Place

SEGMENT = "{segment}"
_ANY_SUFFIX = ("",)
_UNFIT_FOR_A_NAME = re.compile(r'^\.|[%/\\:*?"<>|\x00-\x1f]')


def has_one_per_segment(monitor: Monitor) -> bool:
    return SEGMENT in monitor.reference


def reference_location(monitor: Monitor, segment: str) -> str:
    """Characters that could lead out of the folder are percent-encoded."""
    name = _UNFIT_FOR_A_NAME.sub(lambda match: f"%{ord(match[0]):02X}", segment)
    return monitor.reference.replace(SEGMENT, name)


def find_reference_files(monitor: Monitor) -> dict[str, ListedFile]:
    """By segment; a file that all segments share is under ""."""
    if has_one_per_segment(monitor):
        found = _files_by_segment(monitor.reference)
    else:
        details = Place.at(monitor.reference).details()
        if details and details["type"] == "directory":
            raise DriftguardError(
                f"`reference` names the folder {public_name(monitor.reference)}; name a file, "
                "and make it from that folder with `driftguard versions build CONFIG FOLDER`"
            )
        found = {"": next(list_files(monitor.reference, _ANY_SUFFIX))} if details else {}
    if not found:
        raise DriftguardError(
            f"there is no reference at {public_name(monitor.reference)}; "
            "make it with `driftguard versions build CONFIG HEALTHY_IMAGES`"
        )
    return found


def _files_by_segment(template: str) -> dict[str, ListedFile]:
    folder = template.partition(SEGMENT)[0].rpartition("/")[0]
    below = template.removeprefix(f"{folder}/")
    first, *others = map(re.escape, below.split(SEGMENT))
    layout = re.compile(first + "([^/]+)" + r"(?:\1)".join(others))
    if Place.at(folder).details() is None:
        return {}
    files = list_files(folder, _ANY_SUFFIX, lambda inner: inner.count("/") < below.count("/"))
    return {unquote(match[1]): file for file in files if (match := layout.fullmatch(file.relative))}
