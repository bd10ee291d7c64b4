"""Tables that name an image once for each of its boxes or labels."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any, Literal

from driftguard.errors import warn
from driftguard.images.item import Item
from driftguard.images.sources.headers import plain

Annotation = Literal["shapes", "labels"]

_SHAPE = re.compile(
    r"(b?box(es)?|boundingbox|roi|rect)(\d|[xywh]\w*|left|top)?|xyxy|xywhn?|(key)?points?|polygon"
    r"|segmentation|encodedpixels|rle|regionshapeattributes|annotationid"
)
_ACROSS = re.compile(r"x(min|[01]|c|cent(er|re)|left|tl)?|(min|c|cent(er|re)|start)x|left")
_DOWN = re.compile(r"y(min|[01]|c|cent(er|re)|top|tl)?|(min|c|cent(er|re)|start)y|top")
_LABEL = re.compile(r"(label|class|category|tag|annotator)(id|name)?")
_OF_A_LOG = re.compile(
    r"id|uuid|ts|.*(time|timestamp|date)|(request|event|inference|predict|trace).*"
)


def annotation_in(headers: Iterable[Any]) -> Annotation | None:
    """Labels alone may also be a log's, which its times or ids tell."""
    names = [plain(header).replace(".", "") for header in headers]

    def has(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, names))

    if has(_SHAPE) or (has(_ACROSS) and has(_DOWN)):
        return "shapes"
    return "labels" if has(_LABEL) and not has(_OF_A_LOG) else None


class Repeats:
    """Of rows that give the same image at the same time."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()
        self._kept, self._example = 0, ""

    def is_new(self, *identity: object) -> bool:
        digest = hashlib.blake2b(repr(identity).encode(), digest_size=12).digest()
        new = digest not in self._seen
        self._seen.add(digest)
        return new

    def keep(self, item: Item) -> None:
        self._kept, self._example = self._kept + 1, item.name

    def warn_of_those_kept(self) -> None:
        if self._kept:
            warn(
                f"Files are named again by {self._kept:,} of the rows, such as {self._example}, "
                "and count each time. If each should count once, drop the repeats."
            )
