"""A message, before it is shaped for a service."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Level = Literal["info", "success", "warning", "failure"]


@dataclass(frozen=True)
class Summary:
    """What a short message keeps of one segment's news."""

    segment: str
    text: str


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    level: Level

    # For a service with little room.
    summaries: tuple[Summary, ...] = ()
    cause: str = ""
    link: str | None = None

    fields: Mapping[str, Any] = field(default_factory=dict)  # for a program
    pictures: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # JPEGs by file name

    # For an on-call service.
    incident_key: str | None = None
    others_open: bool = False  # of the incidents that the channel has been told of

    @property
    def is_test(self) -> bool:
        return self.fields.get("event") == "test"


def lines(*parts: str | None) -> str:
    return "\n".join(filter(None, parts))
