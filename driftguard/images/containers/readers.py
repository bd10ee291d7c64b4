"""Readers that need no open file, and can be sent to another process."""

from collections.abc import Callable
from dataclasses import dataclass, field

from driftguard.images.containers.container import Reader, as_damage
from driftguard.images.item import Content, UnreadableImage


@dataclass(frozen=True, slots=True)
class Held:
    content: Content = field(repr=False)

    def __call__(self) -> Content:
        return self.content


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: str

    def __call__(self) -> Content:
        raise UnreadableImage(self.reason)


def read_now(read: Callable[[], Content]) -> Held | Refusal:
    try:
        with as_damage():
            return Held(read())
    except UnreadableImage as reason:
        return Refusal(str(reason))


def held_bytes(read: Reader) -> int:
    content = read.content if isinstance(read, Held) else b""
    return len(content) if isinstance(content, bytes) else getattr(content, "nbytes", 0)
